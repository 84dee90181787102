//! A listener's URI, which is the same in every dialect: `scheme://host:port?name=value&…`.

use std::time::Duration;

use ferrymq_http::HttpSettings;
use ferrymq_openwire::WireSettings;
use ferrymq_transport::ListenerSettings;
use ferrymq_udp::UdpSettings;
use ferrymq_uri::{Address, AddressError, Options, Side, Uri, vm_name, vm_url};

use crate::diagnostics::{Report, quote};
use crate::rules::Fate::{Applied, NotYet};
use crate::rules::{self, Rules};
use crate::setting::Setting;
use crate::{Carrier, Listener};

const DETECTION_TIME_LIMIT: Duration = Duration::from_secs(30);

type ReadOptions = fn(&mut Options, &mut ListenerSettings) -> (Carrier, WireSettings);

const SCHEMES: &Rules<ReadOptions> = &[
    ("tcp nio", Applied(read_tcp)),
    ("auto auto+nio", Applied(read_auto)),
    (
        "udp",
        Applied(|options, _| {
            let (settings, wire) = UdpSettings::read(options, Side::Listening);
            (Carrier::Udp(settings), wire)
        }),
    ),
    (
        "http",
        Applied(|options, _| {
            let (settings, wire) = HttpSettings::read(options, Side::Listening);
            (Carrier::Http(settings), wire)
        }),
    ),
    ("vm", Applied(|options, _| (Carrier::InProcess, WireSettings::read_in_process(options)))),
    (
        "ssl nio+ssl auto+ssl auto+nio+ssl amqp amqp+nio amqp+ssl amqp+nio+ssl
         stomp stomp+nio stomp+ssl stomp+nio+ssl mqtt mqtt+nio mqtt+ssl mqtt+nio+ssl
         ws wss https multicast",
        NotYet("remove this listener, or serve OpenWire with tcp:// or nio://"),
    ),
];

/// Reports each problem at its own place. `None` means that there is no address to listen on.
pub(crate) fn parse(uri: &Setting, report: &mut Report) -> Option<Listener> {
    let refuse = |report: &mut Report, cause: &dyn ToString| {
        report.refuse(uri.at, format!("`{}` is not valid: {}", uri.name, cause.to_string()));
    };
    let Uri { scheme, location, mut options } =
        Uri::parse(uri.text).inspect_err(|error| refuse(report, error)).ok()?;
    let thing = format!("the scheme {}", quote(&scheme));
    let read_options = rules::decide(SCHEMES, &scheme, &thing, uri.at, report)?;

    let location = location.trim_end_matches('/');
    if location.contains(['/', '&', ';', '=']) && !location.contains('@') {
        refuse(report, &"something follows the port; write tcp://HOST:PORT?OPTION=VALUE");
        return None;
    }
    let address = if scheme == "vm" {
        let host = vm_name(location).inspect_err(|error| refuse(report, error)).ok()?;
        if host.is_empty() {
            refuse(report, &"it has no name; write vm://NAME");
            return None;
        }
        Ok(Address { host, port: 0 })
    } else {
        location.parse().inspect_err(|error| refuse(report, error))
    };
    // What looks like options may be the rest of a password with a `?` in it.
    if address == Err(AddressError::User) || (address.is_err() && uri.text.contains('@')) {
        return None;
    }
    let mut socket = ListenerSettings::new("", 0);
    options.alias("transport.", "");
    options.set("maximumConnections", &mut socket.max_connections, |it| {
        it.integer(1..=i32::MAX as usize)
    });
    let (carrier, wire) = read_options(&mut options, &mut socket);
    options.take("allowLinkStealing", |it| it.require(false, "is not supported yet"));
    report_findings(uri, options, report);

    socket.address = address.ok()?;
    let name = match carrier {
        Carrier::InProcess => vm_url(&socket.address.host),
        _ => format!("{scheme}://{}", socket.address),
    };
    Some(Listener { name, scheme, socket, wire, carrier })
}

fn read_tcp(options: &mut Options, socket: &mut ListenerSettings) -> (Carrier, WireSettings) {
    socket.read_tcp(options);
    (Carrier::Tcp, WireSettings::read(options))
}

fn read_auto(options: &mut Options, socket: &mut ListenerSettings) -> (Carrier, WireSettings) {
    options.alias("wireFormat.default.", "wireFormat.");
    options.take("auto.protocols", |it| match it.text.trim() {
        "" | "default" => Ok(()),
        _ => {
            Err(it.invalid("names other protocols, and only OpenWire is supported; write default"))
        }
    });
    options.not_needed("maxConnectionThreadPoolSize", "detection takes no thread");
    let mut time_limit = Some(DETECTION_TIME_LIMIT);
    options.set("protocolDetectionTimeOut", &mut time_limit, |it| it.time_limit());
    (Carrier::Auto { time_limit }, read_tcp(options, socket).1)
}

pub(crate) fn report_findings(uri: &Setting, options: Options, report: &mut Report) {
    let mut searched_to = uri.spelling.find('?').unwrap_or(0);
    // An option that came from a placeholder is not in the file, and gets the URI's place.
    let place = |name: &str| {
        uri.spelling[searched_to..].find(name).filter(|_| !name.is_empty()).map_or(
            uri.at,
            |distance| {
                searched_to += distance + name.len();
                uri.at + searched_to - name.len()
            },
        )
    };
    let places: Vec<usize> = options.names().map(place).collect();
    for finding in options.finish() {
        if finding.is_refusal {
            report.refuse(places[finding.index], finding.message);
        } else {
            report.notice(places[finding.index], finding.message);
        }
    }
}
