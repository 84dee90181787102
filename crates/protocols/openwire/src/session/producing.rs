//! Sends. One that finds no room is parked, and its confirm or window is withheld meanwhile.
//!
//! Parked work keeps its order within a JMS session, and lets other sessions pass. Only a
//! producer that nothing else holds back can fill the parking space, which pauses the input.

use std::collections::VecDeque;

use ferrymq_broker::{BrokerError, Charge, Route};
use ferrymq_message::Message;
use foldhash::{HashMap, HashSet};

use super::conversation::{Answer, Conversation, Turn, ticket};
use super::refusal::{Failure, Refusal};
use super::{Fault, transacting, unsupported};
use crate::codec::{
    CommandHeader, ProducerAck, ProducerId, ProducerInfo, WireDestination, WireMessage,
};
use crate::envelope::{self, Sealer};

const MAX_PARKED_BYTES: usize = 16 << 20;
/// For sends that wait for neither a confirm nor a window.
const MAX_UNCHECKED_BYTES: usize = 256 << 10;
/// What a client counts against its window for a message, besides properties and content.
const MESSAGE_BASE_BYTES: usize = 1024;
const MAX_WINDOWED_PRODUCERS: usize = 100_000;
const MAX_ROUTES: usize = 1024;

struct Send {
    header: CommandHeader,
    route: Route,
    message: Message,
    transaction: Option<i64>,
    window_refund: Option<ProducerAck>,
    _intake: Option<Charge>,
}

impl Send {
    /// What it adds to all parked bytes, and to the unchecked ones.
    fn parked_bytes(&self) -> (usize, usize) {
        let is_checked = self.header.response_required || self.window_refund.is_some();
        let bytes = MESSAGE_BASE_BYTES + self.message.size_bytes();
        (bytes, if is_checked { 0 } else { bytes })
    }
}

enum Parked {
    Send(Box<Send>),
    Commit(CommandHeader, i64),
}

impl Parked {
    fn transaction(&self) -> Option<i64> {
        match self {
            Self::Send(send) => send.transaction,
            Self::Commit(_, transaction) => Some(*transaction),
        }
    }

    fn parked_bytes(&self) -> (usize, usize) {
        match self {
            Self::Send(send) => send.parked_bytes(),
            Self::Commit(..) => (MESSAGE_BASE_BYTES, MESSAGE_BASE_BYTES),
        }
    }
}

#[derive(Default)]
pub(super) struct Producers {
    /// By session and number.
    windowed: HashSet<(i64, i64)>,
    routes: HashMap<WireDestination, Route>,
    sealer: Sealer,
    /// By session. None is empty.
    lanes: HashMap<i64, VecDeque<Parked>>,
    parked_bytes: usize,
    unchecked_bytes: usize,
}

impl Producers {
    pub fn remove(&mut self, id: &ProducerId) {
        self.windowed.remove(&(id.session, id.value));
    }

    pub fn remove_session(&mut self, session: i64) {
        self.windowed.retain(|(parent, _)| *parent != session);
    }

    pub fn leave(&mut self) {
        self.windowed.clear();
    }

    pub fn has_parked(&self) -> bool {
        !self.lanes.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.parked_bytes > MAX_PARKED_BYTES || self.unchecked_bytes > MAX_UNCHECKED_BYTES
    }

    /// Parks the end of a transaction behind its sends, if any of them is parked.
    pub fn park_commit(&mut self, header: CommandHeader, transaction: i64) -> bool {
        let holds_it =
            |lane: &VecDeque<Parked>| lane.iter().any(|it| it.transaction() == Some(transaction));
        let Some((&session, _)) = self.lanes.iter().find(|(_, lane)| holds_it(lane)) else {
            return false;
        };
        self.park(session, Parked::Commit(header, transaction));
        true
    }

    fn park(&mut self, session: i64, parked: Parked) {
        let (bytes, unchecked_bytes) = parked.parked_bytes();
        self.parked_bytes += bytes;
        self.unchecked_bytes += unchecked_bytes;
        self.lanes.entry(session).or_default().push_back(parked);
    }

    fn count_unparked(&mut self, parked: &Parked) {
        let (bytes, unchecked_bytes) = parked.parked_bytes();
        self.parked_bytes -= bytes;
        self.unchecked_bytes -= unchecked_bytes;
    }

    fn unpark_where(&mut self, is_wanted: impl Fn(&Parked) -> bool) -> Vec<Parked> {
        let mut unparked = Vec::new();
        for (session, lane) in std::mem::take(&mut self.lanes) {
            for parked in lane {
                self.count_unparked(&parked);
                if is_wanted(&parked) { unparked.push(parked) } else { self.park(session, parked) }
            }
        }
        unparked
    }
}

impl Conversation {
    pub fn route(&mut self, wire: Option<&WireDestination>) -> Result<Route, Failure> {
        let wire = wire.ok_or(Refusal::Missing("destination"))?;
        let routes = &mut self.producers.routes;
        if let Some(route) = routes.get(wire) {
            return Ok(route.clone());
        }
        let route = self.client.route(&unsupported::plain_destination(wire)?)?;
        if routes.len() >= MAX_ROUTES {
            routes.clear();
        }
        routes.insert(wire.clone(), route.clone());
        Ok(route)
    }

    pub fn add_producer(&mut self, info: &ProducerInfo) -> Result<Answer, Failure> {
        let id = info.id.as_ref().ok_or(Refusal::Missing("producer id"))?;
        if info.destination.is_some() {
            self.route(info.destination.as_ref())?;
        }
        if info.window_bytes > 0 {
            if self.producers.windowed.len() >= MAX_WINDOWED_PRODUCERS {
                let limit = MAX_WINDOWED_PRODUCERS;
                return Err(BrokerError::TooMany { things: "producers", limit }.into());
            }
            self.producers.windowed.insert((id.session, id.value));
        }
        Ok(Answer::Now)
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
            let route = self.route(wire.destination.as_ref())?;
            let message = self.seal(&mut wire, turn)?;
            Ok((route, message, transaction, self.transactions.lane(transaction, session)))
        });
        let (route, message, transaction, session) = match checked {
            Ok(checked) => checked,
            Err(failure) => {
                let transaction = transaction.ok().flatten();
                return self.end_send(header, transaction, window_refund, Err(failure), turn);
            }
        };

        let _intake = self.intake.take();
        let send = Send { header, route, message, transaction, window_refund, _intake };
        if self.producers.lanes.contains_key(&session) || !self.has_room(&send)? {
            self.producers.park(session, Parked::Send(Box::new(send)));
            return Ok(Answer::Arranged);
        }
        self.submit(send, turn)
    }

    pub fn retry_parked(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        for (session, mut lane) in std::mem::take(&mut self.producers.lanes) {
            while let Some(parked) = lane.pop_front() {
                if let Parked::Send(send) = &parked
                    && !self.has_room(send).map_err(|_| Fault::Halted)?
                {
                    lane.push_front(parked);
                    self.producers.lanes.insert(session, lane);
                    break;
                }
                self.producers.count_unparked(&parked);
                let (header, result) = match parked {
                    Parked::Send(send) => (send.header, self.submit(*send, turn)),
                    Parked::Commit(header, transaction) => {
                        (header, self.commit(header, transaction))
                    }
                };
                self.conclude(header, result, turn)?;
            }
        }
        Ok(())
    }

    /// A rollback need not wait for room for messages that it would only throw away.
    pub fn discard_parked(
        &mut self,
        is_rolled_back: impl Fn(i64) -> bool,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        if !self.producers.has_parked() {
            return Ok(());
        }
        for parked in
            self.producers.unpark_where(|it| it.transaction().is_some_and(&is_rolled_back))
        {
            let (header, result) = match parked {
                Parked::Send(send) => {
                    let Send { header, window_refund, .. } = *send;
                    (header, self.end_send(header, None, window_refund, Ok(Answer::Now), turn))
                }
                Parked::Commit(header, transaction) => {
                    (header, Err(Refusal::UnknownTransaction(transaction).into()))
                }
            };
            self.conclude(header, result, turn)?;
        }
        self.retry_parked(turn)
    }

    /// The peer believes its asynchronous sends gone, so they pass the queue's limit. The others
    /// were never confirmed.
    pub fn hand_over_parked(&mut self) {
        let sends =
            self.producers.unpark_where(|_| true).into_iter().filter_map(|parked| match parked {
                Parked::Send(send)
                    if send.transaction.is_none() && !send.header.response_required =>
                {
                    Some(send)
                }
                _ => None,
            });
        self.client.send_last(sends.map(|send| (send.route, send.message)));
    }

    fn seal(&mut self, wire: &mut WireMessage, turn: &Turn<'_>) -> Result<Message, Refusal> {
        wire.broker_in_ms = turn.now.unix_ms as i64;
        let message = self.producers.sealer.seal(wire);
        // Cached ids are stored in full, which can take a message past the decoder's limits. It
        // would then close every consumer that it came to. Only these fields can grow that far.
        if wire.advice.is_some() || wire.broker_path.is_some() || wire.cluster.is_some() {
            envelope::open(&message, None).map_err(Refusal::TooComplex)?;
        }
        Ok(message)
    }

    fn has_room(&mut self, send: &Send) -> Result<bool, BrokerError> {
        self.client.has_room(&send.route, send.message.header.durable)
    }

    fn submit(&mut self, send: Send, turn: &mut Turn<'_>) -> Result<Answer, Failure> {
        let Send { header, route, message, transaction, window_refund, .. } = send;
        let result = match transaction {
            Some(number) => {
                self.transactions.broker_id(number).map_err(Failure::from).and_then(|id| {
                    Ok(self.client.send_in(id, &route, message).map(|()| Answer::Now)?)
                })
            }
            None => match self.client.send(&route, message, ticket(header)) {
                Ok(()) => Ok(Answer::Arranged),
                Err(error) => Err(error.into()),
            },
        };
        self.end_send(header, transaction, window_refund, result, turn)
    }

    /// The window is refunded whatever the result, or the shortfall would block the producer.
    fn end_send(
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
