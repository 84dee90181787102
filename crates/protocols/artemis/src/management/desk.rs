//! A request as a message of any protocol, and its reply. That is a Core message, which is converted
//! like any other for a consumer of another protocol.

use std::task::{Poll, Waker};

use ferrymq_broker::{Broker, BrokerError, Case, Client, Desk, Outgoing, Quoted};
use ferrymq_message::{Body, Format, Header, Message, Neutral, Operand, RoutingType, Value};
use serde_json::Value as Json;

use super::{Failure, Outcome, Request, now_ms, serve};
use crate::codec::{Wide, properties};
use crate::envelope::{Envelope, FORMAT, print_uuid, with_hashes};
use crate::{bodies, conversion, keys};

const RESOURCE: &str = "_AMQ_ResourceName";
const MAX_REQUEST_BYTES: usize = 1 << 20;
const TOO_LARGE: Failure = Failure::Bad("the request has more than 1 MiB; send a smaller one");
const NO_TEXT: Failure = Failure::Bad("the request's body is no text; send a JSON array as text");

pub(super) struct ArtemisDesk;

struct Pending {
    outcome: Result<Outcome, Failure>,
    /// With its scheme, if the sender has given one.
    reply_to: Option<String>,
    correlation_id: Value,
}

impl Desk for ArtemisDesk {
    /// To a client of Classic the address is a queue like any other.
    fn is_request(&self, format: &dyn Format, message: &Message) -> bool {
        message.format == FORMAT || format.property(message, RESOURCE) != Operand::Null
    }

    fn begin(&self, request: &Message, client: &mut Client) -> Box<dyn Case> {
        let head = client.broker().outline(request, None);
        let outcome = carry_out(request, &head, client);
        let Some(envelope) = (request.format == FORMAT).then(|| Envelope::of(request)).flatten()
        else {
            let id = head.correlation_id.as_deref().unwrap_or(head.shown_id()).to_owned();
            // Over STOMP, a reply-to without a prefix is only a property.
            let untyped = || text_of(&head, "reply-to").map(str::to_owned);
            let reply_to = head.reply_to.as_ref().map(|it| it.to_uri()).or_else(untyped);
            return Box::new(Pending { outcome, reply_to, correlation_id: Value::Text(id) });
        };
        let by_id = envelope.shows_id.then(|| Value::Text(print_uuid(envelope.id)));
        let own = properties::find(&request.properties, keys::CORRELATION_ID);
        Box::new(Pending {
            outcome,
            reply_to: conversion::text(request, keys::REPLY_TO),
            correlation_id: own.map(|it| it.to_value()).or(by_id).unwrap_or(Value::Null),
        })
    }
}

fn text_of<'a>(message: &'a Neutral, key: &str) -> Option<&'a str> {
    match message.properties.iter().find(|(name, _)| name == key) {
        Some((_, Value::Text(text))) => Some(text),
        _ => None,
    }
}

fn carry_out(request: &Message, head: &Neutral, client: &mut Client) -> Result<Outcome, Failure> {
    if request.whole_size_bytes() > MAX_REQUEST_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    let text = |key| text_of(head, key);
    let operation = text("_AMQ_OperationName");
    let arguments = operation.map(|_| arguments(request, client.broker())).transpose()?;
    let request = Request {
        resource: text(RESOURCE).unwrap_or_default(),
        name: operation.or(text("_AMQ_Attribute")).unwrap_or_default(),
        arguments: arguments.as_deref().map(|it| if it.trim().is_empty() { "[]" } else { it }),
    };
    let outcome = serve(&request, &client.shared_broker(), client);
    audit(&request, outcome.is_ok(), client);
    outcome
}

/// Of the arguments it shows only the name that an operation of the broker starts with. The
/// others may be passwords, filters and bodies.
fn audit(request: &Request<'_>, is_accepted: bool, client: &Client) {
    let of_broker = request.arguments.filter(|_| request.resource == "broker");
    let arguments: Json =
        of_broker.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let subject = arguments[0].as_str().filter(|_| is_accepted);
    client.audit_management(format_args!(
        "has {} {} of {}{}{}",
        if request.arguments.is_some() { "called" } else { "read" },
        Quoted(request.name),
        Quoted(request.resource),
        subject.map(|it| format!(" for {}", Quoted(it))).unwrap_or_default(),
        if is_accepted { "" } else { ", which failed" },
    ));
}

/// Artemis's helpers write a text into a Core message of any type.
fn arguments(request: &Message, broker: &Broker) -> Result<String, Failure> {
    let body = match request.format {
        FORMAT => bodies::read(bodies::TEXT, request, MAX_REQUEST_BYTES),
        _ => broker.neutral(request, None).map(|it| it.body),
    };
    let text = match body.map_err(|_| NO_TEXT)? {
        Body::Empty | Body::NoText => String::new(),
        Body::Text(text) => text,
        Body::Bytes(bytes) => String::from_utf8(bytes.into()).map_err(|_| NO_TEXT)?,
        _ => return Err(NO_TEXT),
    };
    if text.len() > MAX_REQUEST_BYTES { Err(TOO_LARGE) } else { Ok(text) }
}

impl Case for Pending {
    fn poll(&mut self, client: &mut Client, waker: &Waker) -> Poll<Result<(), String>> {
        let result = match self.outcome.as_mut().map(|it| it.poll(waker)) {
            // After a halt the outcome is unknown, and the connection is about to be closed.
            Ok(Ok(Poll::Pending) | Err(Failure::Broker(BrokerError::Halted)))
            | Err(Failure::Broker(BrokerError::Halted)) => return Poll::Pending,
            Ok(Ok(Poll::Ready(value))) => Ok(value),
            Ok(Err(failure)) => Err(failure.to_string()),
            Err(failure) => Err(failure.to_string()),
        };
        let failure = result.as_ref().err().cloned();
        let replied = match self.reply(result, client) {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err("its reply is dropped, since that queue is full; read the replies".into())
            }
            Err(cause) => Err(cause.to_string()),
        };
        Poll::Ready(failure.map_or(replied, Err))
    }
}

impl Pending {
    /// Returns false if there is no room for it.
    fn reply(
        &self,
        result: Result<Json, String>,
        client: &mut Client,
    ) -> Result<bool, BrokerError> {
        let Some(uri) = &self.reply_to else { return Ok(true) };
        let (routing, name) = match uri.split_once("://") {
            Some(("queue" | "temp-queue", name)) => (Some(RoutingType::Anycast), name),
            Some(("topic" | "temp-topic", name)) => (Some(RoutingType::Multicast), name),
            _ => (None, uri.as_str()),
        };
        // If a temporary one has gone, nobody waits for the reply.
        if uri.starts_with("temp-") && client.broker().address_info(name).is_none() {
            return Ok(true);
        }
        let (route, address) = (client.address_route(name, routing)?, Wide::encode(name));
        let properties = properties::encode([
            ("_AMQ_OperationSucceeded", &Value::Bool(result.is_ok())),
            (keys::CORRELATION_ID, &self.correlation_id),
        ]);
        let body = match result.unwrap_or_else(Json::String) {
            Json::Null => bodies::NO_TEXT,
            value => bodies::write_text(&Json::Array(vec![value]).to_string()),
        };
        let envelope = Envelope {
            body_type: bodies::TEXT,
            priority: 4,
            timestamp_ms: now_ms(),
            arrived_ms: now_ms(),
            id: fastrand::u128(..),
            ..Envelope::default()
        };
        let correlation_id = properties::find(&properties, keys::CORRELATION_ID);
        let header = with_hashes(Header::default(), None, correlation_id);
        let reply =
            envelope.addressed(route.target(), Wide(&address)).seal(header, &properties, &body);
        client.send_reply(Outgoing::new(route, reply))
    }
}
