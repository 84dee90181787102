//! A message to the management address is carried out, whatever becomes of its transaction, and
//! the result goes to its reply-to address.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use ferrymq_broker::{BrokerError, Outgoing};
use ferrymq_message::{Header, RoutingType, Value};
use ferrymq_protocol::Halted;
use ferrymq_transport::Now;
use serde_json::Value as Json;

use super::answers::Answer;
use super::link::Link;
use super::refusal::Refusal;
use crate::codec::properties::{self, Raw};
use crate::codec::{Reader, Wide, WireMessage};
use crate::envelope::{Envelope, print_uuid, with_hashes};
use crate::management::{self, Failure, Outcome, Request};
use crate::{bodies, keys};

/// With so many under way, the input waits.
pub(super) const MAX_REQUESTS: usize = 64;
const MAX_REQUEST_BYTES: usize = 1 << 20;

/// In the order in which they came, which is that of their replies.
pub(super) type Requests = VecDeque<(Result<Outcome, Failure>, Asker)>;

pub(super) struct Asker {
    reply_to: Option<String>,
    correlation_id: Value,
}

impl Link {
    pub fn is_management(&self, name: &str) -> bool {
        name == self.endpoint.settings.management_address
    }

    pub fn manage(&mut self, message: &WireMessage<'_>, now: Now) -> Result<Answer, Refusal> {
        if self.requests.len() >= MAX_REQUESTS {
            let things = "management requests under way";
            return Err(BrokerError::TooMany { things, limit: MAX_REQUESTS }.into());
        } else if message.body.len() + message.header.properties.len() > MAX_REQUEST_BYTES {
            return Err(BrokerError::BodyTooLarge { limit_bytes: MAX_REQUEST_BYTES as u64 }.into());
        }
        let header = &message.header;
        let text = |key| properties::find(header.properties, key).and_then(Raw::to_text);
        let (operation, resource) = (text("_AMQ_OperationName"), text("_AMQ_ResourceName"));
        let arguments = Reader::new(message.body).nullable(Reader::name).ok().flatten();
        let request = Request {
            resource: resource.as_deref().unwrap_or_default(),
            arguments: operation.is_some().then(|| arguments.as_deref().unwrap_or("[]")),
            name: &operation.or_else(|| text("_AMQ_Attribute")).unwrap_or_default(),
            now_ms: now.unix_ms as i64,
        };
        let outcome =
            self.client.as_manager(&self.endpoint.settings.management_address, |client| {
                management::serve(&request, &self.endpoint.broker, client)
            })?;
        let by_id = || header.user_id.map_or(Value::Null, |id| Value::Text(print_uuid(id)));
        let correlation_id = header.correlation_id.map_or_else(by_id, Raw::to_value);
        self.requests
            .push_back((outcome, Asker { reply_to: text(keys::REPLY_TO), correlation_id }));
        Ok(Answer::Now)
    }

    pub fn reply_to_requests(&mut self, waker: &Waker, now: Now) -> Result<(), Halted> {
        while let Some((outcome, _)) = self.requests.front_mut() {
            let polled = outcome.as_mut().map(|it| it.poll(waker));
            let result = match polled {
                Ok(Ok(Poll::Pending)) => break,
                Ok(Ok(Poll::Ready(value))) => Ok(value),
                Ok(Err(Failure::Broker(BrokerError::Halted)))
                | Err(Failure::Broker(BrokerError::Halted)) => return Err(Halted),
                Ok(Err(failure)) => Err(failure.to_string()),
                Err(failure) => Err(failure.to_string()),
            };
            if let Err(failure) = &result {
                self.refusals.note(self.peer, failure, now.instant);
            }
            let asker = self.requests.pop_front().map(|(_, asker)| asker);
            match asker.map(|asker| self.reply(asker, result, now)) {
                Some(Err(BrokerError::Halted)) => return Err(Halted),
                Some(Err(cause)) => self.refusals.note(self.peer, &cause, now.instant),
                _ => {}
            }
        }
        Ok(())
    }

    fn reply(
        &mut self,
        asker: Asker,
        result: Result<Json, String>,
        now: Now,
    ) -> Result<(), BrokerError> {
        let Some(uri) = asker.reply_to else { return Ok(()) };
        let (routing, name) = match uri.split_once("://") {
            Some(("queue" | "temp-queue", name)) => (Some(RoutingType::Anycast), name),
            Some(("topic" | "temp-topic", name)) => (Some(RoutingType::Multicast), name),
            _ => (None, uri.as_str()),
        };
        // If a temporary one has gone, nobody waits for the reply.
        if uri.starts_with("temp-") && self.client.broker().address_info(name).is_none() {
            return Ok(());
        }
        let (route, address) = (self.client.address_route(name, routing)?, Wide::encode(name));
        let properties = properties::encode([
            ("_AMQ_OperationSucceeded", &Value::Bool(result.is_ok())),
            (keys::CORRELATION_ID, &asker.correlation_id),
        ]);
        let body = match result.unwrap_or_else(Json::String) {
            Json::Null => bodies::NO_TEXT,
            value => bodies::write_text(&Json::Array(vec![value]).to_string()),
        };
        let (timestamp_ms, id) = (now.unix_ms as i64, self.next_id());
        let envelope = Envelope {
            body_type: bodies::TEXT,
            priority: 4,
            timestamp_ms,
            arrived_ms: timestamp_ms,
            id,
            ..Envelope::default()
        };
        let header = with_hashes(
            Header::default(),
            None,
            properties::find(&properties, keys::CORRELATION_ID),
        );
        let reply =
            envelope.addressed(route.target(), Wide(&address)).seal(header, &properties, &body);
        self.client.send_last([Outgoing::new(route, reply)].into_iter());
        Ok(())
    }
}
