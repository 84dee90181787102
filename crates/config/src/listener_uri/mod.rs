//! A listener's URI, which is the same in every dialect: `scheme://host:port?name=value&…`.

mod acceptor;
mod spelling;
mod tls;

use std::time::Duration;

use ferrymq_amqp::AmqpSettings;
use ferrymq_artemis::CoreSettings;
use ferrymq_http::HttpSettings;
use ferrymq_mqtt::MqttSettings;
use ferrymq_openwire::WireSettings;
use ferrymq_protocol::Prefixes;
use ferrymq_stomp::StompSettings;
use ferrymq_transport::ListenerSettings;
use ferrymq_udp::UdpSettings;
use ferrymq_uri::{Address, AddressError, Options, Side, Uri, vm_name, vm_url};
use ferrymq_websocket::WebSocketSettings;
pub(crate) use spelling::Spelling;

use crate::diagnostics::{NOT_NEEDED, Report, quote};
use crate::rules::Fate::{Applied, NotYet};
use crate::rules::{self, Rules};
use crate::setting::Setting;
use crate::{Carrier, Listener, Protocols};

const DETECTION_TIME_LIMIT: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "list CORE, OPENWIRE, AMQP, STOMP or MQTT";

pub(crate) type Spelled = (Listener, Spelling);

type ReadOptions = fn(&mut Options, &mut Listener);

const SCHEMES: &Rules<ReadOptions> = &[
    ("tcp nio ssl nio+ssl", Applied(read_acceptor)),
    (
        "stomp stomp+nio stomp+ssl stomp+nio+ssl",
        Applied(|options, to| read_tcp(options, to, &[STOMP])),
    ),
    ("mqtt mqtt+nio mqtt+ssl mqtt+nio+ssl", Applied(|options, to| read_tcp(options, to, &[MQTT]))),
    ("amqp amqp+nio amqp+ssl amqp+nio+ssl", Applied(|options, to| read_tcp(options, to, &[AMQP]))),
    ("ws wss", Applied(|options, to| read_tcp(options, to, &[STOMP, MQTT, AMQP, WEBSOCKET]))),
    ("auto auto+nio auto+ssl auto+nio+ssl", Applied(read_auto)),
    (
        "udp",
        Applied(|options, to| {
            let (settings, wire) = UdpSettings::read(options, Side::Listening);
            (to.carrier, to.wire) = (Carrier::Udp(settings), wire);
        }),
    ),
    (
        "http https",
        Applied(|options, to| {
            let (settings, wire) = HttpSettings::read(options, Side::Listening);
            (to.carrier, to.wire) = (Carrier::Http(settings), wire);
        }),
    ),
    (
        "vm",
        Applied(|options, to| {
            (to.carrier, to.wire) = (Carrier::InProcess, WireSettings::read_in_process(options));
        }),
    ),
    (
        "multicast",
        NotYet("remove this listener, or use tcp://, amqp://, stomp://, mqtt:// or ws://"),
    ),
];

/// Its name in `auto.protocols` and in `wireFormat.NAME.*`, and the reader of its options.
type Protocol = (&'static str, ReadOptions);

const OPENWIRE: Protocol = ("default", |options, to| {
    (to.wire, to.protocols.has_openwire) = (WireSettings::read(options), true);
    to.protocols.openwire_prefixes = Prefixes::read(options);
});
const CORE: Protocol =
    ("core", |options, to| to.protocols.core = Some(CoreSettings::read(options)));
const STOMP: Protocol =
    ("stomp", |options, to| to.protocols.stomp = Some(StompSettings::read(options)));
const MQTT: Protocol =
    ("mqtt", |options, to| to.protocols.mqtt = Some(MqttSettings::read(options)));
const AMQP: Protocol =
    ("amqp", |options, to| to.protocols.amqp = Some(AmqpSettings::read(options)));
const WEBSOCKET: Protocol =
    ("ws", |options, to| to.protocols.websocket = Some(WebSocketSettings::read(options)));

/// OpenWire and Core over TCP, with no options.
pub(crate) fn plain(scheme: &str, socket: ListenerSettings) -> Listener {
    let protocols = Protocols {
        has_openwire: true,
        core: Some(CoreSettings::default()),
        ..Protocols::default()
    };
    let (name, scheme, wire) = (String::new(), scheme.to_owned(), WireSettings::default());
    Listener { name, scheme, socket, wire, protocols, carrier: Carrier::Tcp }
}

/// A file's own names for options, and further options that it has.
pub(crate) trait Dialect {
    /// Before the scheme's options are read.
    fn prepare(&mut self, _scheme: &str, _: &mut Options) {}

    /// It gets those that are left.
    fn complete(&mut self, _: &mut Options, _: &mut Listener) {}
}

impl Dialect for () {}

/// Reports each problem at its own place. `None` means that there is no address to listen on.
pub(crate) fn parse(uri: &Setting, report: &mut Report) -> Option<Spelled> {
    parse_in(&mut (), uri, report)
}

pub(crate) fn parse_in(
    dialect: &mut impl Dialect,
    uri: &Setting,
    report: &mut Report,
) -> Option<Spelled> {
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
    let mut listener = plain(&scheme, ListenerSettings::new("", 0));
    dialect.prepare(&scheme, &mut options);
    let given = options.clone().take_rest();
    options.alias("transport.", "");
    // Some of Classic's stock files spelt it so.
    options.alias("wireformat.", "wireFormat.");
    options.set("maximumConnections", &mut listener.socket.max_connections, |it| {
        it.integer(1..=i32::MAX as usize)
    });
    listener.socket.allowance = crate::security::limits::read_allowance(&mut options);
    listener.protocols.core = None;
    listener.socket.tls = tls::read(&scheme, &mut options);
    read_options(&mut options, &mut listener);
    dialect.complete(&mut options, &mut listener);
    options.take("allowLinkStealing", |it| it.require(false, "is not supported yet"));
    let unneeded = report_findings(uri, options, report);
    let lists_hornetq = |(name, text): &(String, String)| {
        name.starts_with("protocol") && text.to_ascii_uppercase().contains("HORNETQ")
    };
    if given.iter().any(lists_hornetq) {
        report.warn(uri.at, "`protocols` names HORNETQ, whose clients are turned away");
    }
    let given = given.into_iter().enumerate().filter(|(index, _)| !unneeded.contains(index));
    listener.socket.address = address.ok()?;
    listener.name = plain_uri(&listener);
    Some((listener, given.map(|(_, option)| option).collect()))
}

/// Without options.
pub(crate) fn plain_uri(listener: &Listener) -> String {
    match listener.carrier {
        Carrier::InProcess => vm_url(&listener.socket.address.host),
        _ => format!("{}://{}", listener.scheme, listener.socket.address),
    }
}

/// Each protocol sees every option, so `wireFormat.maxFrameSize` is for them all.
fn read_tcp(options: &mut Options, listener: &mut Listener, protocols: &[Protocol]) {
    // Nothing else finds a half-open connection that has no heart-beats.
    let mut keep_alive = protocols.iter().any(|(name, _)| [STOMP.0, MQTT.0, AMQP.0].contains(name));
    options.set_switch("keepAlive socket.keepAlive", &mut keep_alive);
    listener.socket.read_tcp(options);
    listener.socket.socket.keep_alive = keep_alive;
    listener.protocols = Protocols::default();
    options.share(protocols, |options, (name, read)| {
        options.alias(&format!("wireFormat.{name}."), "wireFormat.");
        read(options, listener);
    });
}

fn read_acceptor(options: &mut Options, listener: &mut Listener) {
    acceptor::translate(options);
    read_listed_protocols(options, listener);
    acceptor::read(options, listener);
}

/// OpenWire and Core, unless `protocols` lists others, as it does for an acceptor of Artemis.
fn read_listed_protocols(options: &mut Options, listener: &mut Listener) {
    let listed = options.take("protocols protocol", |value| {
        let mut protocols: Vec<Protocol> = Vec::new();
        for name in value.text.split(',') {
            let named: &[Protocol] = match name.trim().to_ascii_uppercase().as_str() {
                "OPENWIRE" => &[OPENWIRE],
                "CORE" => &[CORE],
                "STOMP" => &[STOMP, WEBSOCKET],
                "MQTT" => &[MQTT, WEBSOCKET],
                "AMQP" => &[AMQP, WEBSOCKET],
                "HORNETQ" => &[],
                _ => return Err(value.invalid(format!("names another protocol; {ACCEPTED}"))),
            };
            protocols.retain(|(own, _)| named.iter().all(|(new, _)| new != own));
            protocols.extend(named);
        }
        if protocols.is_empty() {
            return Err(value.invalid(format!("names none that is supported; {ACCEPTED}")));
        }
        Ok(protocols)
    });
    let Some(protocols) = listed else {
        return read_tcp(options, listener, &[OPENWIRE, CORE]);
    };
    if !matches!(protocols[..], [(name, _)] if name == OPENWIRE.0) {
        listener.carrier = Carrier::Auto { time_limit: Some(DETECTION_TIME_LIMIT) };
    }
    read_tcp(options, listener, &protocols);
}

fn read_auto(options: &mut Options, listener: &mut Listener) {
    let mut protocols = vec![OPENWIRE, CORE, STOMP, MQTT, AMQP, WEBSOCKET];
    options.set("auto.protocols", &mut protocols, |value| {
        let known = [OPENWIRE, CORE, STOMP, MQTT, AMQP, WEBSOCKET];
        let find = |name: &str| known.into_iter().find(|(known, _)| *known == name.trim());
        let listed: Option<Vec<Protocol>> = match value.text.trim() {
            "" => Some(known.into()),
            names => names.split(',').map(find).collect(),
        };
        listed.ok_or_else(|| {
            value.invalid("names another protocol; list default, amqp, core, stomp, mqtt or ws")
        })
    });
    options.not_needed("maxConnectionThreadPoolSize", "detection takes no thread");
    let mut time_limit = Some(DETECTION_TIME_LIMIT);
    options.set("protocolDetectionTimeOut", &mut time_limit, |it| it.time_limit());
    listener.carrier = Carrier::Auto { time_limit };
    read_tcp(options, listener, &protocols);
}

/// Returns the indexes of the options that are not needed.
pub(crate) fn report_findings(uri: &Setting, options: Options, report: &mut Report) -> Vec<usize> {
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
    let mut unneeded = Vec::new();
    for finding in options.finish() {
        if finding.message.contains(NOT_NEEDED) {
            unneeded.push(finding.index);
        }
        if finding.is_refusal {
            report.refuse(places[finding.index], finding.message);
        } else {
            report.notice(places[finding.index], finding.message);
        }
    }
    unneeded
}
