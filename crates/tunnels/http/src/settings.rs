//! The options of an `http://` URI.

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_openwire::WireSettings;
use ferrymq_transport::SocketSettings;
use ferrymq_uri::{Address, Options, Side};

use crate::codec::{Command, CommandHeader, KeepAliveInfo};
use crate::xml::Exceptions;

const CLASSIC_CHECK_TIME: Duration = Duration::from_secs(30);
const CLASSIC_ANSWER_TIME: Duration = Duration::from_secs(90);
const DEFAULT_PROXY_PORT: u16 = 8080;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HttpSettings {
    pub(crate) socket: SocketSettings,
    /// A peer that is silent for this long has gone.
    pub(crate) silence_limit: Option<Duration>,
    /// For the first exchange of a channel, and the first request on a socket.
    pub(crate) opening_limit: Duration,
    sends_keep_alives: bool,
    keep_alive_needs_answer: bool,
    /// For a peer that is not FerryMQ.
    exceptions: Exceptions,
    pub(crate) listening: Listening,
    pub(crate) dialling: Dialling,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Listening {
    pub backlog: Option<u32>,
    /// For a socket that brings no whole request header, or takes no byte of an answer.
    pub idle_limit: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Dialling {
    /// Classic's broker sends no keep-alive for this long.
    pub initial_delay: Duration,
    pub answer_limit: Option<Duration>,
    /// Longer documents are compressed. `None` is none.
    pub compresses_above_bytes: Option<usize>,
    pub proxy: Option<Proxy>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Proxy {
    pub address: Address,
    /// The value of `Proxy-Authorization`.
    pub credentials: Option<String>,
    pub direct_hosts: Vec<String>,
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy").field("address", &self.address).finish_non_exhaustive()
    }
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            socket: SocketSettings::default(),
            silence_limit: Some(CLASSIC_CHECK_TIME),
            opening_limit: CLASSIC_CHECK_TIME,
            sends_keep_alives: true,
            keep_alive_needs_answer: false,
            exceptions: Exceptions::default(),
            listening: Listening { backlog: None, idle_limit: CLASSIC_ANSWER_TIME },
            dialling: Dialling {
                initial_delay: CLASSIC_CHECK_TIME,
                answer_limit: Some(CLASSIC_ANSWER_TIME),
                compresses_above_bytes: None,
                proxy: None,
            },
        }
    }
}

impl HttpSettings {
    /// Takes this transport's options, but for `maximumConnections`, and gives the wire settings.
    pub fn read(options: &mut Options, side: Side) -> (Self, WireSettings) {
        let (mut it, mut wire) = (Self::default(), WireSettings::default());
        options.alias("transport.", "");
        match side {
            Side::Listening => it.listening.read(options),
            Side::Dialling => it.dialling.read(options),
        }
        it.socket = SocketSettings::read(options, side);
        it.read_liveness(options);
        it.read_format(options);
        wire.read_frame_limit(options);
        wire.read_trace(options);
        // The tunnel alone judges silence. A session that has paused its input still needs to
        // write keep-alives, since only a failed write shows it that its channel has closed.
        wire.inactivity_initial_delay_ms = u64::MAX;
        wire.max_inactivity_ms = 3 * (it.keep_alive_interval().as_millis() as u64).max(1);
        (it, wire)
    }

    fn read_liveness(&mut self, options: &mut Options) {
        let limit = &mut self.silence_limit;
        options.set("readCheckTime wireFormat.maxInactivityDuration", limit, |it| it.time_limit());
        if options.take("useInactivityMonitor", |it| it.boolean()) == Some(false) {
            *limit = None;
        }
        options.set("connectAttemptTimeout", &mut self.opening_limit, positive_time);
        options.set_switch("useKeepAlive", &mut self.sends_keep_alives);
        options.set_switch("keepAliveResponseRequired", &mut self.keep_alive_needs_answer);
        options.not_needed("writeCheckTime", "it is a third of readCheckTime, as in ActiveMQ");
    }

    fn read_format(&mut self, options: &mut Options) {
        use Exceptions::*;
        options.set("wireFormat.exceptions", &mut self.exceptions, |it| {
            it.one_of([
                ("bare", Bare),
                ("message", Message),
                ("jakarta", Jakarta),
                ("javax", Javax),
            ])
        });
        options.take("wireFormat", |it| match it.text {
            "xstream" => Ok(()),
            _ => Err(it.invalid("the tunnel cannot carry; write xstream, or remove it")),
        });
        options.not_needed(
            "wireFormat.version wireFormat.tightEncodingEnabled wireFormat.cacheEnabled
             wireFormat.cacheSize wireFormat.stackTraceEnabled wireFormat.tcpNoDelayEnabled
             wireFormat.sizePrefixDisabled wireFormat.host",
            "the HTTP tunnel carries XML, and negotiates nothing",
        );
    }

    /// How long a side stays silent at most, while it has nothing to say.
    pub(crate) fn keep_alive_interval(&self) -> Duration {
        self.silence_limit.map_or(CLASSIC_CHECK_TIME, |limit| limit.min(CLASSIC_CHECK_TIME)) / 3
    }

    pub(crate) fn keep_alive(&self) -> Option<Command> {
        let header = CommandHeader { id: 0, response_required: self.keep_alive_needs_answer };
        self.sends_keep_alives.then_some(Command::KeepAliveInfo(KeepAliveInfo { header }))
    }

    /// `product` is the peer's `User-Agent` or `Server` header.
    pub(crate) fn exceptions_for(&self, product: Option<impl AsRef<[u8]>>) -> Exceptions {
        let is_ferrymq = product.is_some_and(|it| it.as_ref() == crate::PRODUCT.as_bytes());
        if is_ferrymq { Exceptions::Javax } else { self.exceptions }
    }
}

impl Listening {
    fn read(&mut self, options: &mut Options) {
        self.backlog =
            options.take("backlog acceptQueueSize", |it| it.integer(1..=i32::MAX as u32));
        options.set("idleTimeout", &mut self.idle_limit, positive_time);
        options.take("http.enableTrace", |it| it.require(false, "would echo requests"));
        options.take("jetty.config", |it| {
            Err::<(), _>(it.invalid("configures Jetty, and FerryMQ has none; remove it"))
        });
        options.not_needed("wireFormat.sendStackTrace", "no answer has a stack trace");
        options.not_needed(
            "initialDelayTime wireFormat.maxInactivityDurationInitalDelay",
            "a client's polls show from the start that it is there",
        );
    }
}

impl Dialling {
    fn read(&mut self, options: &mut Options) {
        options.set(
            "initialDelayTime wireFormat.maxInactivityDurationInitalDelay",
            &mut self.initial_delay,
            |it| it.milliseconds().map(Duration::from_millis),
        );
        options.set("soTimeout", &mut self.answer_limit, |it| it.time_limit());
        if options.take("useCompression", |it| it.boolean()) == Some(true) {
            let least = options.take("minSendAsCompressedSize", |it| it.size(0..=i32::MAX as u64));
            self.compresses_above_bytes = Some(least.unwrap_or(0) as usize);
        }
        options.not_needed("minSendAsCompressedSize", "useCompression is off");
        self.proxy = Proxy::read(options);
        options
            .not_needed("proxyPort proxyUser proxyPassword nonProxyHosts", "there is no proxyHost");
    }
}

impl Proxy {
    fn read(options: &mut Options) -> Option<Self> {
        let text = |options: &mut Options, name| options.take(name, |it| Ok(it.text.to_owned()));
        let host = text(options, "proxyHost")?;
        let port = options.take("proxyPort", |it| it.integer(1..=u16::MAX));
        let credentials = text(options, "proxyUser").map(|user| {
            let password = text(options, "proxyPassword").unwrap_or_default();
            format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
        });
        options.not_needed("proxyPassword", "there is no proxyUser");
        let direct_hosts = text(options, "nonProxyHosts").unwrap_or_default();
        Some(Self {
            address: Address { host, port: port.unwrap_or(DEFAULT_PROXY_PORT) },
            credentials,
            direct_hosts: direct_hosts.split('|').map(str::to_owned).collect(),
        })
    }
}

fn positive_time(value: &ferrymq_uri::Value<'_>) -> Result<Duration, String> {
    value.integer(1..=i32::MAX as u64).map(Duration::from_millis)
}
