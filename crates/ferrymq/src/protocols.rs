//! What one listener speaks, and which of that a connection has chosen.

use std::sync::Arc;
use std::time::Duration;

use ferrymq_broker::Broker;
use ferrymq_config::{Carrier, Listener};
use ferrymq_openwire::{OpenWireSession, Tracer, WireSettings};
use ferrymq_transport::{Allowance, AnySession, Detecting, Peer, Service, Tap, Visitor};
use ferrymq_uri::safe_text::{escape, quote};
use ferrymq_websocket::{Choice, WebSocket, WebSocketSettings};

/// The preferred first.
const STOMP_SUBPROTOCOLS: [&str; 4] = ["v12.stomp", "v11.stomp", "v10.stomp", "stomp"];
const MQTT_SUBPROTOCOLS: [&str; 2] = ["mqtt", "mqttv3.1"];
/// The others are from before the WebSocket binding was a standard, and rhea's.
const AMQP_SUBPROTOCOLS: [&str; 3] = ["amqp", "AMQPWSB10", "binary"];
const HTTP_STARTS: [&[u8; 4]; 7] = [b"GET ", b"POST", b"PUT ", b"HEAD", b"OPTI", b"DELE", b"PRI "];
const SHOWN_BYTES: usize = 16;
/// The clients of OpenWire and of Core speak first, but Classic lets one wait for its greeting.
const GREETING_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Protocols(Arc<Endpoints>);

#[derive(Default)]
struct Endpoints {
    openwire: Option<Arc<ferrymq_openwire::Endpoint>>,
    core: Option<Arc<ferrymq_artemis::Endpoint>>,
    stomp: Option<Arc<ferrymq_stomp::Endpoint>>,
    mqtt: Option<Arc<ferrymq_mqtt::Endpoint>>,
    amqp: Option<Arc<ferrymq_amqp::Endpoint>>,
    websocket: Option<Arc<WebSocketSettings>>,
    /// The time limit, if the client speaks first.
    detection: Option<Option<Duration>>,
    allowance: Allowance,
}

impl Protocols {
    pub fn of(listener: &Listener, broker: &Arc<Broker>, url: &str) -> Self {
        let Listener { protocols, wire, carrier, .. } = listener;
        let prefixes = protocols.openwire_prefixes.clone();
        Self(Arc::new(Endpoints {
            openwire: protocols.has_openwire.then(|| {
                Arc::new(ferrymq_openwire::Endpoint { prefixes, ..openwire(broker, wire, url) })
            }),
            core: protocols.core.as_ref().map(|it| ferrymq_artemis::Endpoint::new(broker, it)),
            stomp: protocols.stomp.as_ref().map(|it| ferrymq_stomp::Endpoint::new(broker, it)),
            mqtt: protocols.mqtt.as_ref().map(|it| ferrymq_mqtt::Endpoint::new(broker, it)),
            amqp: protocols.amqp.as_ref().map(|it| ferrymq_amqp::Endpoint::new(broker, it)),
            allowance: listener.socket.allowance,
            websocket: protocols.websocket.clone().map(Arc::new),
            detection: if let Carrier::Auto { time_limit } = carrier {
                Some(*time_limit)
            } else {
                None
            },
        }))
    }

    pub fn in_process(broker: &Arc<Broker>, url: &str) -> Self {
        let openwire = Some(Arc::new(openwire(broker, &WireSettings::in_process(), url)));
        Self(Arc::new(Endpoints { openwire, ..Endpoints::default() }))
    }

    /// In words, as in "STOMP, MQTT, WebSocket".
    pub fn names(&self) -> String {
        let Endpoints { openwire, core, stomp, mqtt, amqp, websocket, .. } = &*self.0;
        let names = [
            openwire.as_ref().map(|_| "OpenWire"),
            core.as_ref().map(|_| "Core"),
            stomp.as_ref().map(|_| "STOMP"),
            mqtt.as_ref().map(|_| "MQTT"),
            amqp.as_ref().map(|_| "AMQP"),
            websocket.as_ref().map(|_| "WebSocket"),
        ];
        names.into_iter().flatten().collect::<Vec<&str>>().join(", ")
    }

    fn openwire(&self, visitor: &Visitor) -> Option<AnySession> {
        Some(AnySession::new(OpenWireSession::new(self.0.openwire.clone()?, visitor.clone())))
    }

    fn core(&self, visitor: &Visitor) -> Option<AnySession> {
        Some(self.0.core.as_ref()?.new_session(visitor.clone()))
    }

    /// Whatever is not Core goes to OpenWire, which says what is wrong with it.
    fn core_or_openwire(&self, visitor: Visitor) -> Detecting<AnySession> {
        let protocols = self.clone();
        let open = move |is_core| {
            if is_core { protocols.core(&visitor) } else { protocols.openwire(&visitor) }
        };
        let fallback = open.clone();
        Detecting::new(Some(GREETING_DELAY), move |first| {
            Ok(ferrymq_artemis::Endpoint::recognizes(first).and_then(&open))
        })
        .if_silent(move || fallback(false))
    }

    fn stomp(&self, visitor: &Visitor) -> Option<AnySession> {
        Some(self.0.stomp.as_ref()?.new_session(visitor.clone()))
    }

    fn mqtt(&self, visitor: &Visitor) -> Option<AnySession> {
        Some(self.0.mqtt.as_ref()?.new_session(visitor.clone()))
    }

    fn amqp(&self, visitor: &Visitor) -> Option<AnySession> {
        Some(self.0.amqp.as_ref()?.new_session(visitor.clone()))
    }

    fn websocket(&self, visitor: &Visitor) -> Option<AnySession> {
        let (settings, protocols) = (self.0.websocket.clone()?, self.clone());
        let visitor = visitor.clone();
        Some(AnySession::new(WebSocket::new(settings, move |offered| {
            protocols.choose(offered, &visitor)
        })))
    }

    /// As in Classic, a client that offers no subprotocol gets STOMP.
    fn choose(&self, offered: &[String], visitor: &Visitor) -> Result<Choice, String> {
        let find = |known: &[&str]| {
            known.iter().find_map(|it| offered.iter().find(|own| own == it)).cloned()
        };
        let (mqtt, stomp) = (find(&MQTT_SUBPROTOCOLS), find(&STOMP_SUBPROTOCOLS));
        if let Some(session) = mqtt.as_ref().and_then(|_| self.mqtt(visitor)) {
            return Ok(Choice { subprotocol: mqtt, prefers_text: false, session });
        }
        let amqp = find(&AMQP_SUBPROTOCOLS);
        if let Some(session) = amqp.as_ref().and_then(|_| self.amqp(visitor)) {
            return Ok(Choice { subprotocol: amqp, prefers_text: false, session });
        }
        let session =
            (stomp.is_some() || offered.is_empty()).then(|| self.stomp(visitor)).flatten();
        session.map(|session| Choice { subprotocol: stomp, prefers_text: true, session }).ok_or_else(|| {
            let (offered, own) = (escape(&quote(&offered.join(", "))), self.names());
            format!("it offers the subprotocols {offered}, and this port speaks {own}; offer v12.stomp, mqtt or amqp")
        })
    }

    fn detect(&self, first: &[u8], visitor: &Visitor) -> Result<Option<AnySession>, String> {
        type Open = fn(&Protocols, &Visitor) -> Option<AnySession>;
        let openwire =
            OpenWireSession::recognizes(first).map_or(Some(false), |it| it.then_some(true));
        let starts = |known: &[&[u8; 4]]| first.first_chunk().map(|start| known.contains(&start));
        let candidates: [(&str, Option<bool>, Open); 6] = [
            ("OpenWire", openwire, Self::openwire),
            ("STOMP", ferrymq_stomp::Endpoint::recognizes(first), Self::stomp),
            ("MQTT", ferrymq_mqtt::Endpoint::recognizes(first), Self::mqtt),
            ("HTTP", starts(&HTTP_STARTS), Self::websocket),
            ("AMQP", ferrymq_amqp::Endpoint::recognizes(first), Self::amqp),
            ("Artemis Core", ferrymq_artemis::Endpoint::recognizes(first), Self::core),
        ];
        let spoken = match candidates.iter().find(|(_, is_it, _)| *is_it == Some(true)) {
            Some((name, _, open)) => match open(self, visitor) {
                Some(session) => return Ok(Some(session)),
                None => format!("it speaks {name}"),
            },
            None if candidates.iter().any(|(_, is_it, _)| is_it.is_none()) => return Ok(None),
            None => format!(
                "its first bytes are \"{}\"",
                first[..first.len().min(SHOWN_BYTES)].escape_ascii()
            ),
        };
        Err(format!(
            "{spoken}, and this port speaks {}; check the client's protocol and port",
            self.names()
        ))
    }
}

fn openwire(broker: &Arc<Broker>, wire: &WireSettings, url: &str) -> ferrymq_openwire::Endpoint {
    let (broker, settings, url) = (Arc::clone(broker), wire.clone(), url.to_owned());
    ferrymq_openwire::Endpoint { broker, settings, prefixes: Default::default(), url }
}

impl Service for Protocols {
    type Session = Detecting<AnySession>;

    fn new_session(&self, visitor: Visitor) -> Self::Session {
        let visitor = Visitor { allowance: self.0.allowance, ..visitor };
        if self.0.detection.is_none() && self.0.core.is_some() {
            return self.core_or_openwire(visitor);
        }
        let only: [fn(&Self, &Visitor) -> Option<AnySession>; 5] =
            [Self::websocket, Self::openwire, Self::stomp, Self::mqtt, Self::amqp];
        let known =
            self.0.detection.is_none().then(|| only.iter().find_map(|open| open(self, &visitor)));
        known.flatten().map(Detecting::known).unwrap_or_else(|| {
            let protocols = self.clone();
            Detecting::new(self.0.detection.flatten(), move |first| {
                protocols.detect(first, &visitor)
            })
        })
    }

    /// The other protocols trace their own frames.
    fn new_tap(&self, peer: Peer) -> Option<Box<dyn Tap>> {
        let settings = &self.0.openwire.as_ref()?.settings;
        settings.trace.then(|| Box::new(Tracer::new(peer.to_string(), settings)) as Box<dyn Tap>)
    }
}
