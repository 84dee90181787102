//! From a CONNECT to its CONNACK.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use ferrymq_broker::{Client, Label, SessionTerms};
use ferrymq_protocol::Liveness;
use ferrymq_transport::{Now, Output, Peer, Visitor};

use super::TRACE;
use super::aliases::Aliases;
use super::conversation::{Conversation, Stage};
use super::outbox::Outbox;
use super::publishing::{MAX_ALIASES, Publisher};
use crate::codec::properties::*;
use crate::codec::{Connect, Head, MAX_PACKET_BYTES, Version, Will, kind, read_version, writer};
use crate::envelope::Envelope;
use crate::fault::{Fault, Reason};
use crate::{Endpoint, FORMAT};

/// There is room for the largest will.
const MAX_CONNECT_BYTES: usize = 128 << 10;
const MAX_CLIENT_ID_BYTES: usize = 1024;

/// What is kept of a CONNECT until its session is free.
pub(super) struct Opening {
    terms: SessionTerms,
    /// For the CONNACK.
    properties: Vec<u8>,
}

/// In MQTT 5, the greatest number is for ever.
pub(super) fn expiry_ms(seconds: u32) -> u64 {
    if seconds == u32::MAX { u64::MAX } else { u64::from(seconds) * 1000 }
}

/// `None` until the first packet is whole, and while the client that it leaves in `waiting` is
/// logging in.
pub(super) fn accept(
    endpoint: &Arc<Endpoint>,
    (visitor, waiting): (&Visitor, &mut Option<Box<Client>>),
    now: Now,
    input: &mut BytesMut,
    output: &mut Output,
) -> Result<Option<Box<Conversation>>, Fault> {
    if let Some(first_byte) = input.first().filter(|it| **it != kind::CONNECT) {
        let cause = format_args!(
            "its first byte is {first_byte:#04x}, and MQTT starts with a CONNECT; check the \
             client's protocol and port"
        );
        return Err(Fault::new(Reason::ProtocolError, cause));
    }
    let Some(head) = Head::read(input)? else { return Ok(None) };
    let limit_bytes = MAX_CONNECT_BYTES.min(endpoint.settings.max_packet_bytes);
    let is_too_large = head.packet_bytes > limit_bytes;
    // The version is in the first 9 bytes, and is all that is needed to refuse.
    let start = input.get(head.head_bytes..head.head_bytes + 9).filter(|_| is_too_large);
    let Some(body) = start.or(head.body(input)) else { return Ok(None) };

    let mut outbox = Outbox::new(endpoint.settings.trace.then_some(visitor.peer));
    let opened = read_version(body).and_then(|(version, rest)| {
        outbox.version = version;
        if is_too_large {
            let cause = format_args!(
                "its MQTT CONNECT has {} bytes, and the limit is {limit_bytes}; shorten its will",
                head.packet_bytes
            );
            return Err(Fault::new(Reason::PacketTooLarge, cause));
        }
        let connect = Connect::read(version, rest)?;
        if endpoint.settings.trace {
            tracing::info!(target: TRACE, "{} > {connect:?}", visitor.peer);
        }
        let limit = connect.properties.number(MAXIMUM_PACKET_SIZE);
        outbox.takes_reasons = connect.version == Version::V5
            && connect.properties.number(REQUEST_PROBLEM_INFORMATION) != Some(0);
        outbox.max_packet_bytes =
            limit.map_or(MAX_PACKET_BYTES, |it| MAX_PACKET_BYTES.min(it as usize));
        check(&connect)?;
        let mut client = waiting
            .take()
            .unwrap_or_else(|| Box::new(ferrymq_protocol::admit(&endpoint.broker, visitor)));
        if !client.log_in(connect.user, connect.password.map(|it| it.0))? {
            *waiting = Some(client);
            return Ok(None);
        }
        Conversation::begin(endpoint, (visitor.peer, *client), &connect, &outbox, now).map(Some)
    });
    let opened = opened.inspect_err(|fault| outbox.say_farewell(kind::CONNACK, fault, output))?;
    Ok(opened.inspect(|_| input.advance(head.packet_bytes)))
}

fn check(connect: &Connect<'_>) -> Result<(), Fault> {
    let has = |id| connect.properties.get(id).is_some();
    if has(AUTHENTICATION_METHOD) {
        let cause = "it asks for enhanced authentication, which FerryMQ lacks; name no method";
        Err(Fault::new(Reason::BadAuthenticationMethod, cause))
    } else if has(AUTHENTICATION_DATA) {
        Err(Fault::breach("its CONNECT has authentication data and no method"))
    } else if connect.client_id.len() > MAX_CLIENT_ID_BYTES {
        let cause = format_args!("its client id has over {MAX_CLIENT_ID_BYTES} bytes; shorten it");
        Err(Fault::new(Reason::ClientIdNotValid, cause))
    } else if connect.client_id.is_empty() && !connect.is_clean && connect.version != Version::V5 {
        let cause = "it asks for a persistent MQTT session and has no client id; give it one";
        Err(Fault::new(Reason::ClientIdNotValid, cause))
    } else {
        Ok(())
    }
}

impl Conversation {
    fn begin(
        endpoint: &Arc<Endpoint>,
        (peer, mut client): (Peer, Client),
        connect: &Connect<'_>,
        outbox: &Outbox,
        now: Now,
    ) -> Result<Box<Self>, Fault> {
        let settings = &endpoint.settings;
        let connection = u128::from(now.unix_ms) << 64 | u128::from(fastrand::u64(..));
        let unique_name = format!("mqtt-{connection:x}");
        let mut properties = vec![TOPIC_ALIAS_MAXIMUM];
        properties.put_u16(MAX_ALIASES);
        properties.push(MAXIMUM_PACKET_SIZE);
        properties.put_u32(settings.max_packet_bytes as u32);
        let mut client_id = connect.client_id;
        if client_id.is_empty() {
            client_id = &unique_name;
            properties.push(ASSIGNED_CLIENT_ID);
            writer::put_binary(&mut properties, client_id);
        }
        let asked = Duration::from_secs(connect.keep_alive_seconds.into());
        let mut keep_alive = Some(asked).filter(|it| !it.is_zero());
        if let (None, Some(usual)) = (keep_alive, settings.default_keep_alive) {
            let seconds = usual.as_millis().div_ceil(1000).try_into().unwrap_or(u16::MAX);
            properties.push(SERVER_KEEP_ALIVE);
            properties.put_u16(seconds);
            let announced = Duration::from_secs(seconds.into());
            keep_alive = Some(if connect.version == Version::V5 { announced } else { usual });
        }

        client.speak(FORMAT);
        // The broker hands a client id over between connections of one name.
        let name = if settings.allows_takeover {
            format!("mqtt:{client_id}")
        } else {
            unique_name.clone()
        };
        client.identify(
            client_id,
            connect.user.map(str::to_owned),
            Label { name, detail: None },
        )?;
        client.list_session(0)?;

        let expiry_ms = match connect.version {
            Version::V5 => expiry_ms(connect.properties.number(SESSION_EXPIRY).unwrap_or(0)),
            _ if connect.is_clean => 0,
            _ => u64::MAX,
        };
        let receive_maximum = connect.properties.number(RECEIVE_MAXIMUM).unwrap_or(u32::MAX);
        let mut it = Box::new(Self {
            endpoint: Arc::clone(endpoint),
            peer,
            client,
            stage: Stage::Open,
            is_kept: expiry_ms > 0,
            liveness: Liveness::new(keep_alive.map(|it| it * 3 / 2), None, now.instant),
            refusals: Default::default(),
            aliases: Aliases::new(connect.properties.number(TOPIC_ALIAS_MAXIMUM).unwrap_or(0)),
            outbox: outbox.like(),
            intake: Default::default(),
            publisher: Publisher::new(connection),
            subscriptions: Default::default(),
            pending: Default::default(),
            in_flight: super::in_flight::Window::new(
                receive_maximum.min(settings.max_in_flight.into()),
            ),
        });
        let will = connect.will.as_ref().and_then(|will| it.seal_will(will, now));
        let terms = SessionTerms { is_fresh: connect.is_clean, expiry_ms, will };
        it.stage = Stage::Opening(Box::new(Opening { terms, properties }));
        Ok(it)
    }

    fn seal_will(&self, will: &Will<'_>, now: Now) -> Option<ferrymq_broker::Will> {
        let topic = self.full_topic(will.topic)?;
        let envelope = Envelope {
            qos: will.qos,
            is_retained: will.is_retained,
            arrived_ms: now.unix_ms,
            connection: self.publisher.connection,
            number: 0,
            topic: &topic,
            client_id: self.client.client_id()?.as_bytes(),
            amendments: &self.endpoint.spelling.amendments(),
        };
        let span_ms = |id| will.properties.number(id).map(|seconds| u64::from(seconds) * 1000);
        Some(ferrymq_broker::Will {
            topic: self.endpoint.spelling.destination(&topic),
            message: envelope.seal(will.properties, will.payload.0),
            is_retained: will.is_retained,
            delay_ms: span_ms(WILL_DELAY).unwrap_or(0),
            lifetime_ms: span_ms(MESSAGE_EXPIRY),
        })
    }

    /// Does nothing while the connection that this one takes over from is still leaving.
    pub(super) fn try_opening(&mut self, output: &mut Output) -> Result<(), Fault> {
        let Stage::Opening(opening) = &self.stage else { return Ok(()) };
        let Some(is_resumed) = self.client.open_session(opening.terms.clone())? else {
            return Ok(());
        };
        let version = self.outbox.version;
        let flags = u8::from(is_resumed && version != Version::V31);
        let connack = writer::packet(version, kind::CONNACK, &[flags, 0], &opening.properties, &[]);
        self.stage = if is_resumed { Stage::Resuming(self.restore()?) } else { Stage::Open };
        self.await_sync()?;
        self.outbox.answer(&connack, output);
        self.try_resuming(output);
        Ok(())
    }
}
