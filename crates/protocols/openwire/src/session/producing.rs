//! Producers and their sends.

use std::sync::Arc;

use bytes::{BufMut, Bytes};
use ferrymq_broker::{BrokerError, Charge, Label, Outgoing, Sequence, TransactionId};
use ferrymq_message::{Message, Target};
use foldhash::HashMap;

use super::connecting::Stage;
use super::conversation::{Answer, Conversation, Turn, ticket};
use super::destinations;
use super::directives::Directives;
use super::refusal::{Failure, Refusal};
use crate::codec::{CommandHeader, ProducerAck, ProducerId, ProducerInfo, Text, WireMessage};
use crate::envelope::{self, Sealer};
use crate::naming::printed_child;

/// What a client counts against its window for a message, besides properties and content.
pub(super) const MESSAGE_BASE_BYTES: usize = 1024;
const MAX_PRODUCERS: usize = 100_000;

pub(super) struct Send {
    pub header: CommandHeader,
    /// One for each part of its destination.
    pub copies: Vec<Outgoing>,
    pub transaction: Option<TransactionId>,
    pub window_refund: Option<ProducerAck>,
    _intake: Option<Charge>,
}

struct Producer {
    id: ferrymq_broker::ProducerId,
    has_window: bool,
}

/// By session and number.
#[derive(Default)]
pub(super) struct Producers {
    open: HashMap<(i64, i64), Producer>,
    /// What the broker knows each by, for each stream of its sends, if the client may repeat.
    sequenced: HashMap<(i64, i64), Vec<Bytes>>,
    sealer: Sealer,
}

impl Conversation {
    pub fn add_producer(&mut self, info: ProducerInfo) -> Result<Answer, Failure> {
        let id = info.id.as_ref().ok_or(Refusal::Missing("producer id"))?;
        let (key, has_window) = ((id.session, id.value), info.window_bytes > 0);
        if self.producers.open.contains_key(&key) {
            return Ok(Answer::Now);
        }
        self.client.check_session(id.session)?;
        let parts = info.destination.as_ref().map(|it| destinations::parts(it, &self.prefixes));
        let parts = parts.transpose()?.unwrap_or_default();
        // A client that has reconnected restores its producers before their destinations are back.
        let is_restoring = self.may_repeat();
        let mut routes = Vec::new();
        for part in &parts {
            match self.route(part) {
                Err(_) if is_restoring && destinations::is_temporary(part) => {}
                route => routes.push(route?),
            }
        }
        let name = printed_child(id.connection.as_ref(), id.session, id.value);
        let label = Label { name, detail: Some(Arc::new(info)) };
        let id =
            self.client.add_producer(parts.iter().map(Target::from).collect(), routes, label)?;
        self.producers.open.insert(key, Producer { id, has_window });
        Ok(Answer::Now)
    }

    pub fn remove_producer(&mut self, id: &ProducerId) {
        let key = (id.session, id.value);
        self.producers
            .open
            .remove(&key)
            .into_iter()
            .for_each(|it| self.client.remove_producer(it.id));
        let names = self.producers.sequenced.remove(&key);
        names.iter().flatten().for_each(|name| self.client.forget_sequence(name));
    }

    /// Only for a close. After a broken socket the producers come back, and may repeat themselves.
    pub fn remove_producers(&mut self, is_closing: impl Fn(i64) -> bool) {
        for (_, producer) in self.producers.open.extract_if(|(session, _), _| is_closing(*session))
        {
            self.client.remove_producer(producer.id);
        }
        for (_, names) in
            self.producers.sequenced.extract_if(|(session, _), _| is_closing(*session))
        {
            names.iter().for_each(|name| self.client.forget_sequence(name));
        }
    }

    pub fn send(
        &mut self,
        mut wire: Box<WireMessage>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let (header, window_refund) = (wire.header, self.window_refund(&wire));
        let uploading = self.uploading.take();
        let transaction = self.transactions.find(wire.transaction.as_ref());
        let checked = transaction.clone().map_err(Failure::from).and_then(|transaction| {
            let directives = Directives::of(&wire, self.client.broker().has_scheduler())?;
            let producer = wire.id.as_ref().and_then(|id| id.producer.as_ref());
            let producer = producer.ok_or(Refusal::Missing("message id"))?;
            let ProducerId { session, value, .. } = *wire.producer.as_ref().unwrap_or(producer);
            wire.broker_in_ms = turn.now.unix_ms as i64;
            let mut copies = self.copies(&mut wire, transaction.is_none())?;
            if let Some(uploading) = uploading {
                let blob = uploading.finish()?;
                copies.iter_mut().for_each(|copy| copy.message.blob = Some(blob.clone()));
            }
            copies.iter_mut().try_for_each(|copy| directives.apply(copy))?;
            Ok((copies, transaction, (session, value)))
        });
        let (copies, transaction, producer) = match checked {
            Ok(checked) => checked,
            Err(failure) => {
                let transaction = transaction.ok().flatten();
                return self.end_send(header, transaction, window_refund, Err(failure), turn);
            }
        };

        let lane = self.transactions.lane(transaction, producer.0);
        let send = Send { header, copies, transaction, window_refund, _intake: self.intake.take() };
        if !self.parking.is_waiting(lane) {
            if self.has_room(&send)? {
                return self.submit(send, turn);
            }
            let producer = self.producers.open.get(&producer).map(|it| it.id);
            send.copies.iter().for_each(|copy| self.client.report_blocked(copy, producer));
        }
        self.park_send(lane, send, turn)
    }

    /// A client repeats a transaction only as a whole, so only `is_plain` sends need a sequence.
    fn copies(&mut self, wire: &mut WireMessage, is_plain: bool) -> Result<Vec<Outgoing>, Failure> {
        let destination = wire.destination.as_ref().ok_or(Refusal::Missing("destination"))?;
        if !destinations::is_composite(destination) {
            let plain = destinations::unprefixed(destination, &self.prefixes);
            let route = self.route(plain.as_ref().unwrap_or(destination))?;
            if plain.is_some() {
                wire.destination = plain;
            }
            let sequence = self.sequence(wire, 0, is_plain);
            return Ok(vec![Outgoing { sequence, ..Outgoing::new(route, self.seal(wire)?) }]);
        }
        let parts = destinations::parts(destination, &self.prefixes)?;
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
            copies.push(Outgoing { sequence, ..Outgoing::new(route, message) });
        }
        self.client.check_sends(copies.iter().map(|copy| &copy.route))?;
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
        let name_of = |stream| self.client.sequence_name(&sequence_name(producer, stream));
        names.extend((names.len()..=stream).map(name_of));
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
        for copy in &send.copies {
            if !self.client.has_room(copy)? {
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
        transaction: Option<TransactionId>,
    ) -> Result<Answer, Failure> {
        let is_single = copies.len() == 1;
        let may_repeat = self.may_repeat();
        for copy in copies {
            match transaction {
                Some(id) => match self.client.send_in(id, copy) {
                    // It has reconnected, and repeats the work of a branch that has all of it.
                    Err(BrokerError::AlreadyPrepared) if may_repeat => {}
                    sent => sent?,
                },
                None => self.client.send(copy, ticket(header).filter(|_| is_single))?,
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
        transaction: Option<TransactionId>,
        window_refund: Option<ProducerAck>,
        result: Result<Answer, Failure>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        if let Some(refund) = window_refund {
            self.outbox.send(&refund, turn.output);
        }
        self.doom_if_unseen(header, transaction, &result);
        result
    }

    fn window_refund(&self, wire: &WireMessage) -> Option<ProducerAck> {
        let producer = wire.producer.as_ref().filter(|_| !wire.header.response_required)?;
        self.producers.open.get(&(producer.session, producer.value))?.has_window.then(|| {
            let parts = [&wire.properties, &wire.content].into_iter().flatten();
            let size_bytes = MESSAGE_BASE_BYTES
                + parts.map(|part| part.len()).sum::<usize>()
                + self.uploading.as_ref().map_or(0, |it| it.content_bytes());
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
