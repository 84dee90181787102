//! A listener's URI, which is the same in every dialect: `scheme://host:port?name=value&…`.

use ferrymq_openwire::WireSettings;
use ferrymq_transport::ListenerSettings;

use crate::diagnostics::{Report, quote, shorten};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{self, REMOVE_IT, Rules};
use crate::setting::{Apply, Setting, display_size};
use crate::{AddressError, Listener, address};

const MAX_URI_BYTES: usize = 8 << 10;
const MAX_FRAME_BYTES: u32 = *WireSettings::FRAME_SIZES.end();
/// Java's `Integer.MAX_VALUE`, which configurations use for "no limit".
const JAVA_INT_MAX: u32 = i32::MAX as u32;

const SCHEMES: &Rules<()> = &[
    ("tcp nio", Applied(())),
    (
        "ssl nio+ssl auto auto+nio auto+ssl auto+nio+ssl amqp amqp+nio amqp+ssl amqp+nio+ssl
         stomp stomp+nio stomp+ssl stomp+nio+ssl mqtt mqtt+nio mqtt+ssl mqtt+nio+ssl
         ws wss http https udp multicast vm",
        NotYet("remove this listener, or serve OpenWire with tcp:// or nio://"),
    ),
];

struct Options {
    socket: ListenerSettings,
    wire: WireSettings,
    /// Kept apart from the size, which may come later in the URI.
    limits_frames: bool,
}

const OPTIONS: &Rules<Apply<Options>> = &[
    (
        "maximumConnections",
        Applied(|to, s, _| {
            s.integer(1..=JAVA_INT_MAX as usize).map(|most| to.socket.max_connections = most)
        }),
    ),
    (
        "wireFormat.version",
        Applied(|to, s, _| s.integer(WireSettings::VERSIONS).map(|v| to.wire.version = v)),
    ),
    (
        "wireFormat.tightEncodingEnabled",
        Applied(|to, s, _| s.boolean().map(|on| to.wire.tight_encoding = on)),
    ),
    ("wireFormat.cacheEnabled", Applied(|to, s, _| s.boolean().map(|on| to.wire.cache = on))),
    ("wireFormat.cacheSize", Applied(cache_size)),
    (
        "wireFormat.stackTraceEnabled",
        Applied(|to, s, _| s.boolean().map(|on| to.wire.stack_traces = on)),
    ),
    (
        "wireFormat.tcpNoDelayEnabled",
        Applied(|to, s, _| s.boolean().map(|on| to.wire.tcp_no_delay = on)),
    ),
    ("wireFormat.maxFrameSize", Applied(max_frame_size)),
    ("wireFormat.maxFrameSizeEnabled", Applied(max_frame_size_enabled)),
    (
        "wireFormat.maxInactivityDuration",
        Applied(|to, s, _| milliseconds(s).map(|ms| to.wire.max_inactivity_ms = ms)),
    ),
    (
        // The misspelling is Classic's.
        "wireFormat.maxInactivityDurationInitalDelay",
        Applied(|to, s, _| milliseconds(s).map(|ms| to.wire.inactivity_initial_delay_ms = ms)),
    ),
    (
        "wireFormat.sizePrefixDisabled",
        Applied(|_, s, _| s.require(false, "would keep a frame's size from being checked first")),
    ),
    ("wireFormat.includePlatformDetails", NotNeeded("there is no JVM to describe")),
    (
        "useQueueForAccept transport.closeAsync transport.ioBufferSize",
        NotNeeded("it tunes the threads and streams of ActiveMQ's transport"),
    ),
    (
        "useInactivityMonitor transport.useInactivityMonitor transport.useKeepAlive
         maxInactivityDuration maxInactivityDurationInitalDelay",
        NotYet("use wireFormat.maxInactivityDuration, where 0 turns the check off"),
    ),
    (
        "wireFormat.host wireFormat.providerName wireFormat.providerVersion
         wireFormat.platformDetails allowLinkStealing backlog connectionTimeout daemon
         dynamicManagement jmxPort keepAlive logWriterName minmumWireFormatVersion
         socketBufferSize soLinger soTimeout soWriteTimeout startLogging tcpNoDelay trace
         transport.connectAttemptTimeout transport.connectionTimeout transport.diffServ
         transport.dynamicManagement transport.jmxPort transport.keepAlive
         transport.keepAliveResponseRequired transport.logWriterName transport.reuseAddress
         transport.socketBufferSize transport.soLinger transport.soTimeout
         transport.soWriteTimeout transport.startLogging transport.tcpNoDelay transport.trace
         transport.typeOfService transport.useLocalHost",
        NotYet(REMOVE_IT),
    ),
];

/// Reports each problem at its own place. `None` means that there is no address to listen on.
pub(crate) fn parse(uri: &Setting, report: &mut Report) -> Option<Listener> {
    let refuse = |report: &mut Report, cause: &dyn ToString| {
        report.refuse(uri.at, format!("`{}` is not valid: {}", uri.name, cause.to_string()));
    };
    if uri.text.len() > MAX_URI_BYTES {
        refuse(report, &format!("it is longer than {MAX_URI_BYTES} bytes; shorten it"));
        return None;
    }
    let (location, query) = uri.text.split_once('?').unwrap_or((uri.text, ""));
    let location = without_white_space(location);
    let Some((scheme, authority)) = location.split_once("://") else {
        refuse(report, &"it has no scheme; write tcp://HOST:PORT");
        return None;
    };
    let scheme = scheme.to_ascii_lowercase();
    let thing = format!("the scheme {}", quote(&scheme));
    rules::decide(SCHEMES, &scheme, &thing, uri.at, report)?;

    let authority = authority.trim_end_matches('/');
    if authority.contains(['/', '&', ';', '=']) && !authority.contains('@') {
        refuse(report, &"something follows the port; write tcp://HOST:PORT?OPTION=VALUE");
        return None;
    }
    let socket = address::parse(authority).inspect_err(|error| refuse(report, error));
    // What looks like options may be the rest of a password with a `?` in it.
    if socket == Err(AddressError::User) || (socket.is_err() && query.contains('@')) {
        return None;
    }
    let mut options = Options {
        socket: socket.clone().unwrap_or_else(|_| ListenerSettings::new("", 0)),
        wire: WireSettings::default(),
        limits_frames: true,
    };
    read_options(uri, query, &mut options, report);
    if !options.limits_frames {
        options.wire.max_frame_bytes = MAX_FRAME_BYTES;
    }
    let name = format!("{scheme}://{}", address::display(&socket.ok()?));
    Some(Listener { name, scheme, socket: options.socket, wire: options.wire })
}

fn read_options(uri: &Setting, query: &str, options: &mut Options, report: &mut Report) {
    let mut seen = Vec::new();
    let mut searched_to = uri.spelling.find('?').unwrap_or(0);
    // `&amp;` is left over when a URI is copied from XML into TOML.
    for option in query.replace("&amp;", "&").split(['&', ';']).map(str::trim) {
        if option.is_empty() {
            continue;
        }
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let name = without_white_space(name);
        // An option that came from a placeholder is not in the file, and gets the URI's place.
        let at = uri.spelling[searched_to..].find(&name).map_or(uri.at, |distance| {
            searched_to += distance + name.len();
            uri.at + searched_to - name.len()
        });
        if !option.contains('=') {
            report.refuse(at, "a URI option has no value; write OPTION=VALUE");
            continue;
        }
        let thing = format!("the URI option `{}`", shorten(&name));
        if seen.contains(&name) {
            report.refuse(at, format!("{thing} is given twice; keep one"));
        } else if let Some(apply) = rules::decide(OPTIONS, &name, &thing, at, report) {
            let setting = Setting { name: &name, text: value.trim(), at, spelling: value };
            setting.apply(apply, options, report);
        }
        seen.push(name);
    }
}

fn without_white_space(text: &str) -> String {
    text.split_whitespace().collect()
}

fn cache_size(to: &mut Options, setting: &Setting, _: &mut Report) -> Result<(), String> {
    to.wire.cache_size = match setting.text {
        "0" => *WireSettings::CACHE_SIZES.end(),
        _ => setting.integer(WireSettings::CACHE_SIZES)?,
    };
    Ok(())
}

fn max_frame_size(to: &mut Options, setting: &Setting, report: &mut Report) -> Result<(), String> {
    let bytes = setting.size(u64::from(*WireSettings::FRAME_SIZES.start())..=u64::MAX)?;
    if bytes > MAX_FRAME_BYTES.into() {
        let most = display_size(MAX_FRAME_BYTES.into());
        report.notice(setting.at, format!("`{}` is lowered to the maximum, {most}", setting.name));
    }
    to.wire.max_frame_bytes = bytes.min(MAX_FRAME_BYTES.into()) as u32;
    Ok(())
}

fn max_frame_size_enabled(
    to: &mut Options,
    setting: &Setting,
    report: &mut Report,
) -> Result<(), String> {
    to.limits_frames = setting.boolean()?;
    if !to.limits_frames {
        let (name, most) = (setting.name, display_size(MAX_FRAME_BYTES.into()));
        report.notice(setting.at, format!("`{name}` is false, but frames are limited to {most}"));
    }
    Ok(())
}

/// Classic treats a negative time as 0, and people write -1 for "off".
fn milliseconds(setting: &Setting) -> Result<u64, String> {
    match setting.text.parse::<i64>() {
        Ok(..0) => Ok(0),
        _ => setting.integer(0..=JAVA_INT_MAX.into()),
    }
}
