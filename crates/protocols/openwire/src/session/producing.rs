//! Producers and their sends.

use bytes::{BufMut, Bytes};
use ferrymq_broker::{BrokerError, Charge, Outgoing, Sequence};
use ferrymq_message::Message;
use foldhash::{HashMap, HashSet};

use super::connecting::Stage;
use super::conversation::{Answer, Conversation, Turn, ticket};
use super::refusal::{Failure, Refusal};
use super::{destinations, transacting, unsupported};
use crate::codec::{CommandHeader, ProducerAck, ProducerId, ProducerInfo, Text, WireMessage};
use crate::envelope::{self, Sealer};

/// What a client counts against its window for a message, besides properties and content.
pub(super) const MESSAGE_BASE_BYTES: usize = 1024;
const MAX_PRODUCERS: usize = 100_000;

pub(super) struct Send {
    pub header: CommandHeader,
    /// One for each part of its destination.
    pub copies: Vec<Outgoing>,
    pub transaction: Option<i64>,
    pub window_refund: Option<ProducerAck>,
    _intake: Option<Charge>,
}

/// By session and number.
#[derive(Default)]
pub(super) struct Producers {
    windowed: HashSet<(i64, i64)>,
    /// What the broker knows each by, for each stream of its sends, if the client may repeat.
    sequenced: HashMap<(i64, i64), Vec<Bytes>>,
    sealer: Sealer,
}

impl Conversation {
    pub fn add_producer(&mut self, info: &ProducerInfo) -> Result<Answer, Failure> {
        let id = info.id.as_ref().ok_or(Refusal::Missing("producer id"))?;
        let parts = info.destination.as_ref().map(destinations::parts).transpose()?;
        // A client that has reconnected restores its producers before their destinations are back.
        let is_restoring = matches!(self.stage, Stage::Connected { may_repeat: true, .. });
        for part in
            parts.iter().flatten().filter(|it| !(is_restoring && destinations::is_temporary(it)))
        {
            self.route(part)?;
        }
        if info.window_bytes > 0 {
            if self.producers.windowed.len() >= MAX_PRODUCERS {
                return Err(
                    BrokerError::TooMany { things: "producers", limit: MAX_PRODUCERS }.into()
                );
            }
            self.producers.windowed.insert((id.session, id.value));
        }
        Ok(Answer::Now)
    }

    pub fn remove_producer(&mut self, id: &ProducerId) {
        let key = (id.session, id.value);
        self.producers.windowed.remove(&key);
        let names = self.producers.sequenced.remove(&key);
        names.iter().flatten().for_each(|name| self.client.forget_producer(name));
    }

    /// Only for a close. After a broken socket the producers come back, and may repeat themselves.
    pub fn remove_producers(&mut self, is_closing: impl Fn(i64) -> bool) {
        self.producers.windowed.retain(|(session, _)| !is_closing(*session));
        for (_, names) in
            self.producers.sequenced.extract_if(|(session, _), _| is_closing(*session))
        {
            names.iter().for_each(|name| self.client.forget_producer(name));
        }
    }

    pub fn send(
        &mut self,
        mut wire: Box<WireMessage>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let (header, window_refund) = (wire.header, self.window_refund(&wire));
        let transaction = transacting::local_number(wire.transaction.as_ref());
        let checked = transaction.clone().map_err(Failure::from).and_then(|transaction| {
            unsupported::check_message(&wire)?;
            let producer = wire.id.as_ref().and_then(|id| id.producer.as_ref());
            let producer = producer.ok_or(Refusal::Missing("message id"))?;
            let session = wire.producer.as_ref().unwrap_or(producer).session;
            wire.broker_in_ms = turn.now.unix_ms as i64;
            let copies = self.copies(&mut wire, transaction.is_none())?;
            Ok((copies, transaction, self.transactions.lane(transaction, session)))
        });
        let (copies, transaction, session) = match checked {
            Ok(checked) => checked,
            Err(failure) => {
                let transaction = transaction.ok().flatten();
                return self.end_send(header, transaction, window_refund, Err(failure), turn);
            }
        };

        let send = Send { header, copies, transaction, window_refund, _intake: self.intake.take() };
        if self.parking.is_waiting(session) || !self.has_room(&send)? {
            self.parking.park_send(session, send);
            return Ok(Answer::Arranged);
        }
        self.submit(send, turn)
    }

    /// A client never repeats a transaction that may have committed, so only `is_plain` sends
    /// need a sequence.
    fn copies(&mut self, wire: &mut WireMessage, is_plain: bool) -> Result<Vec<Outgoing>, Failure> {
        let destination = wire.destination.as_ref().ok_or(Refusal::Missing("destination"))?;
        if !destinations::is_composite(destination) {
            let (route, sequence) = (self.route(destination)?, self.sequence(wire, 0, is_plain));
            return Ok(vec![Outgoing { route, message: self.seal(wire)?, sequence }]);
        }
        let parts = destinations::parts(destination)?;
        wire.original_destination = wire.destination.take();
        let mut copies: Vec<Outgoing> = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let (route, sequence) = (self.route(&part)?, self.sequence(wire, index, is_plain));
            wire.destination = Some(part);
            let mut message = self.seal(wire)?;
            // The first has taken these out of `wire`.
            if let Some(Outgoing { message: first, .. }) = copies.first() {
                (message.properties, message.body) = (first.properties.clone(), first.body.clone());
            }
            copies.push(Outgoing { route, message, sequence });
        }
        Ok(copies)
    }

    fn sequence(&mut self, wire: &WireMessage, part: usize, is_plain: bool) -> Option<Sequence> {
        let (Stage::Connected { id: connection, may_repeat: true }, true) = (&self.stage, is_plain)
        else {
            return None;
        };
        let id = wire.id.as_ref()?;
        let producer = id.producer.as_ref().filter(|it| it.connection == connection.value)?;
        if self.producers.sequenced.len() >= MAX_PRODUCERS {
            // The broker forgets idle producers by itself.
            self.producers.sequenced.clear();
        }
        let names = self.producers.sequenced.entry((producer.session, producer.value)).or_default();
        // A client replays its unanswered sends after its others, so the two keep no common order.
        let stream = 2 * part + usize::from(wire.header.response_required);
        names.extend((names.len()..=stream).map(|stream| sequence_name(producer, stream)));
        Some(Sequence {
            producer: names[stream].clone(),
            number: id.producer_sequence.try_into().ok()?,
        })
    }

    fn seal(&mut self, wire: &mut WireMessage) -> Result<Message, Refusal> {
        let message = self.producers.sealer.seal(wire);
        // Cached ids are stored in full, which can take a message past the decoder's limits. It
        // would then close every consumer that it came to. Only these fields can grow that far.
        if wire.advice.is_some() || wire.broker_path.is_some() || wire.cluster.is_some() {
            envelope::open(&message, None).map_err(Refusal::TooComplex)?;
        }
        Ok(message)
    }

    pub fn has_room(&mut self, send: &Send) -> Result<bool, BrokerError> {
        for Outgoing { route, message, .. } in &send.copies {
            if !self.client.has_room(route, message.header.durable)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn submit(&mut self, send: Send, turn: &mut Turn<'_>) -> Result<Answer, Failure> {
        let Send { header, copies, transaction, window_refund, .. } = send;
        let result = self.submit_copies(header, copies, transaction);
        self.end_send(header, transaction, window_refund, result, turn)
    }

    fn submit_copies(
        &mut self,
        header: CommandHeader,
        copies: Vec<Outgoing>,
        transaction: Option<i64>,
    ) -> Result<Answer, Failure> {
        let transaction =
            transaction.map(|number| self.transactions.broker_id(number)).transpose()?;
        let is_single = copies.len() == 1;
        for Outgoing { route, message, sequence } in copies {
            match transaction {
                Some(id) => self.client.send_in(id, &route, message)?,
                None => {
                    let ticket = ticket(header).filter(|_| is_single);
                    self.client.send(&route, message, sequence.as_ref(), ticket)?;
                }
            }
        }
        Ok(match transaction {
            Some(_) => Answer::Now,
            None if is_single => Answer::Arranged,
            None => Answer::WhenDurable,
        })
    }

    /// The window is refunded whatever the result, or the shortfall would block the producer.
    pub fn end_send(
        &mut self,
        header: CommandHeader,
        transaction: Option<i64>,
        window_refund: Option<ProducerAck>,
        result: Result<Answer, Failure>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        if let Some(refund) = window_refund {
            self.outbox.send(&refund, turn.output);
        }
        self.transactions.doom_if_unseen(header, transaction, &result);
        result
    }

    fn window_refund(&self, wire: &WireMessage) -> Option<ProducerAck> {
        let producer = wire.producer.as_ref().filter(|_| !wire.header.response_required)?;
        self.producers.windowed.contains(&(producer.session, producer.value)).then(|| {
            let parts = [&wire.properties, &wire.content].into_iter().flatten();
            let size_bytes = MESSAGE_BASE_BYTES + parts.map(|part| part.len()).sum::<usize>();
            let producer = Some(producer.clone());
            ProducerAck { producer, size_bytes: size_bytes as i32, ..ProducerAck::default() }
        })
    }
}

/// Stored: the session, the producer and the stream, big-endian, and then the connection's id.
fn sequence_name(producer: &ProducerId, stream: usize) -> Bytes {
    let mut name = Vec::new();
    name.put_i64(producer.session);
    name.put_i64(producer.value);
    name.put_u16(stream as u16);
    name.put_slice(producer.connection.as_ref().map_or(&[], Text::as_bytes));
    name.into()
}
