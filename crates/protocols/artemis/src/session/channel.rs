//! One session: takes each of its packets to the part that handles it, in order even when a send
//! has to wait for room.

use std::time::{Duration, Instant};

use ferrymq_broker::{ConsumerId, ProducerId};
use ferrymq_protocol::Waiting;
use ferrymq_transport::Now;
use foldhash::HashMap;

use super::answers::{Answer, Asked, Confirmations};
use super::fault::Fault;
use super::link::{Link, Turn};
use super::outlet::Outlets;
use super::producing::Send;
use super::refusal::Refusal;
use super::transacting::Work;
use super::uploading::Upload;
use crate::codec::{HEAD_BYTES, Request, SessionRequest, kind};

/// What a packet costs while it waits, beside its bytes.
const DEFERRED_BYTES: u64 = 96;

pub(super) struct Channel {
    pub id: i64,
    pub terms: SessionRequest,
    pub is_started: bool,
    pub is_closed: bool,
    pub consumers: HashMap<i64, ConsumerId>,
    pub producers: HashMap<i32, ProducerId>,
    pub outlets: Outlets,
    pub upload: Option<Box<Upload>>,
    pub work: Work,
    pub transaction_timeout: Duration,
    pub unique_metadata: Vec<(String, String)>,
    pub confirmations: Option<Confirmations>,
    /// When the packet at hand came, if it has waited behind another.
    pub deferred_since: Option<Instant>,
    stall: Option<(Box<Stall>, Asked)>,
    deferred: Waiting<Deferred>,
}

pub(super) enum Stall {
    Send {
        send: Box<Send>,
        since: Instant,
        deadline: Option<Instant>,
    },
    /// What the store has not taken of a chunk.
    Chunk {
        rest: Vec<u8>,
        plain_size: Option<i64>,
    },
}

impl Stall {
    /// A large message is more than its last packet.
    fn size_bytes(&self, asked: Asked) -> u64 {
        let uncharged_bytes = match self {
            Self::Send { send, .. } if send.intake.is_none() => send.outgoing.message.size_bytes(),
            _ => 0,
        };
        asked.size_bytes.max(uncharged_bytes) as u64
    }
}

enum Deferred {
    Packet(i8, Vec<u8>),
    /// It has gone ahead, and is yet to be counted in its place.
    Handled(Asked),
}

impl Channel {
    pub fn new(
        terms: SessionRequest,
        transaction_timeout: Duration,
        has_reconnected: bool,
    ) -> Self {
        Self {
            id: terms.channel,
            confirmations: Confirmations::new(terms.confirmation_window_bytes, has_reconnected),
            terms,
            is_started: false,
            is_closed: false,
            consumers: HashMap::default(),
            producers: HashMap::default(),
            outlets: Outlets::default(),
            upload: None,
            work: Work::None,
            transaction_timeout,
            unique_metadata: Vec::new(),
            deferred_since: None,
            stall: None,
            deferred: Waiting::default(),
        }
    }

    /// Whether room, or the passing of time, may change something for it.
    pub fn is_waiting(&self) -> bool {
        self.stall.is_some() || self.upload.is_some() || self.outlets.is_withholding
    }

    /// An upload that holds the broker's room must keep growing, which it cannot without credit.
    pub fn is_owed_credit(&self) -> bool {
        self.upload.as_ref().is_some_and(|upload| upload.holds_room())
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.stall.as_ref().map(|(stall, _)| &**stall) {
            Some(Stall::Send { deadline, .. }) => *deadline,
            _ => self.upload.as_ref().and_then(|upload| upload.deadline()),
        }
    }
}

impl Link {
    /// Returns whether the client may be waiting for an answer.
    pub fn take_packet(
        &mut self,
        channel: &mut Channel,
        kind: i8,
        body: &[u8],
        turn: &mut Turn<'_>,
    ) -> Result<bool, Fault> {
        // Nothing is kept for a client that reattaches, so nothing is to be let go.
        if kind == kind::CONFIRMED {
            return Ok(false);
        }
        let read = Request::read(kind, body, self.version());
        let (request, correlation) = read.map_err(|cause| Fault::Malformed { kind, cause })?;
        let asked = Asked { kind, size_bytes: HEAD_BYTES + body.len(), correlation };
        let is_awaited = correlation.is_some_and(i64::is_negative) || kind == kind::FORCE_DELIVERY;
        if channel.stall.is_none() {
            let result = self.handle(channel, request, correlation.is_some(), turn);
            return self.conclude(channel, asked, result, turn).map(|()| is_awaited);
        }
        // The session's consumers go on, since they may be the ones to make room.
        let goes_ahead = match request {
            Request::Credit { .. } | Request::Force { .. } | Request::Expire { .. } => true,
            Request::Acknowledge { .. } => {
                correlation.is_none() && channel.terms.commits_acknowledgements
            }
            _ => false,
        };
        if !goes_ahead {
            self.defer(channel, Deferred::Packet(kind, body.to_vec()), body.len(), turn);
        } else if let Err(refusal) = self.handle(channel, request, false, turn) {
            self.refuse(channel.id, &refusal, None, turn)?;
        }
        if goes_ahead && channel.confirmations.is_some() {
            self.defer(channel, Deferred::Handled(asked), 0, turn);
        }
        Ok(is_awaited)
    }

    fn handle(
        &mut self,
        channel: &mut Channel,
        request: Request<'_>,
        wants_answer: bool,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Refusal> {
        match request {
            Request::Send(message) => return self.send(channel, &message, wants_answer, turn.now),
            Request::SendLarge(header) => self.begin_upload(channel, &header, turn.now),
            Request::Chunk { bytes, plain_size } => {
                let answer = self.take_chunk(channel, bytes, plain_size, wants_answer, turn.now);
                if channel.is_owed_credit() {
                    self.grant_withheld(channel, turn)?;
                }
                return answer;
            }
            Request::AskCredit { bytes, address } => {
                self.ask_credit(channel, bytes, address, turn)?
            }
            Request::Credit { consumer, bytes } => {
                self.consumers
                    .on(channel, consumer)
                    .into_iter()
                    .for_each(|it| it.add_credit(bytes));
            }
            Request::Force { consumer, sequence } => {
                self.consumers.on(channel, consumer).into_iter().for_each(|it| it.force(sequence));
            }
            Request::Acknowledge { consumer, message, is_cumulative } => {
                return self.acknowledge(channel, consumer, message, is_cumulative);
            }
            Request::Expire { consumer, message } => self.expire(channel, consumer, message),
            Request::Commit => return self.commit(channel, wants_answer),
            Request::Rollback { counts_oldest } => {
                return Ok(self.roll_back(channel, counts_oldest));
            }
            Request::Xa(request) => return self.take_xa_step(channel, request, turn.now.instant),
            Request::Start => self.set_started(channel, true),
            Request::Stop => self.set_started(channel, false),
            Request::Close => return Ok(self.close_session(channel)),
            Request::Metadata { key, value, is_unique } => {
                self.add_metadata(channel, key, value, is_unique)?;
            }
            Request::AddressQuery(name) => return Ok(self.describe_address(channel.id, &name)),
            Request::QueueQuery(name) => return Ok(self.describe_queue(channel.id, &name)),
            Request::CreateAddress { name, routing, is_auto_created } => {
                return self.create_address(&name, &routing, is_auto_created);
            }
            Request::CreateQueue(queue) => return self.create_queue(*queue),
            Request::DeleteQueue(name) => return self.delete_queue(&name),
            Request::CreateConsumer(consumer) => return self.create_consumer(channel, consumer),
            Request::CloseConsumer(id) => return Ok(self.close_consumer(channel, id)),
            Request::CreateProducer { id, address } => self.add_producer(channel, id, address)?,
            Request::RemoveProducer(id) => {
                channel
                    .producers
                    .remove(&id)
                    .into_iter()
                    .for_each(|it| self.client.remove_producer(it));
            }
        }
        Ok(Answer::Now)
    }

    fn close_session(&mut self, channel: &mut Channel) -> Answer {
        channel.is_closed = true;
        self.set_started(channel, false);
        self.update_credit(channel);
        self.abandon_work(channel);
        for id in channel.consumers.keys().copied().collect::<Vec<_>>() {
            self.close_consumer(channel, id);
        }
        channel.producers.drain().for_each(|(_, id)| self.client.remove_producer(id));
        self.drop_upload(channel);
        self.release_metadata(channel);
        channel.outlets.forget(|_| true, self);
        self.client.unlist_session(channel.id);
        Answer::WhenDurable
    }

    pub fn park(&mut self, channel: &mut Channel, stall: Box<Stall>, asked: Asked) {
        self.parked_bytes += stall.size_bytes(asked);
        channel.stall = Some((stall, asked));
    }

    fn defer(&mut self, channel: &mut Channel, it: Deferred, size_bytes: usize, turn: &Turn<'_>) {
        let size_bytes = size_bytes as u64 + DEFERRED_BYTES;
        self.parked_bytes += size_bytes;
        channel.deferred.push(it, size_bytes, turn.now.instant);
    }

    /// There may be room, or a wait may have run out.
    pub fn retry(&mut self, channel: &mut Channel, turn: &mut Turn<'_>) -> Result<(), Fault> {
        if let Some((stall, asked)) = channel.stall.take() {
            self.parked_bytes -= stall.size_bytes(asked);
            let (wants_answer, now) = (asked.correlation.is_some(), turn.now);
            let result = match *stall {
                Stall::Send { send, since, .. } => {
                    self.offer(channel, *send, wants_answer, Some(since), now.instant)
                }
                Stall::Chunk { rest, plain_size } => {
                    self.take_chunk(channel, &rest, plain_size, wants_answer, now)
                }
            };
            self.conclude(channel, asked, result, turn)?;
        }
        while channel.stall.is_none() {
            let before_bytes = channel.deferred.size_bytes();
            channel.deferred_since = channel.deferred.first().map(|(_, since)| since);
            let Some(deferred) = channel.deferred.pop() else { break };
            self.parked_bytes -= before_bytes - channel.deferred.size_bytes();
            match deferred {
                _ if channel.is_closed => {}
                Deferred::Packet(kind, body) => _ = self.take_packet(channel, kind, &body, turn)?,
                Deferred::Handled(asked) => self.conclude(channel, asked, Ok(Answer::Now), turn)?,
            }
        }
        channel.deferred_since = None;
        self.give_up_if_stalled(channel, turn.now.instant);
        Ok(self.grant_withheld(channel, turn)?)
    }

    /// For a connection that is ending. Its producers may believe that these have been sent.
    pub fn send_parked(&mut self, channel: &mut Channel, now: Now) {
        if channel.is_sending_in_transaction() {
            return;
        }
        let mut sends = Vec::new();
        match channel.stall.take().map(|(stall, _)| *stall) {
            Some(Stall::Send { send, .. }) => sends.push(*send),
            Some(Stall::Chunk { rest, plain_size }) => {
                sends.extend(self.salvage_chunk(channel, &rest, plain_size, now));
            }
            None => {}
        }
        while let Some(deferred) = channel.deferred.pop() {
            let Deferred::Packet(kind, body) = deferred else { continue };
            match Request::read(kind, &body, self.version()).map(|(request, _)| request) {
                Ok(Request::Send(it)) => {
                    sends.extend(self.prepare(channel, &it.header, it.body, false, now));
                }
                Ok(Request::SendLarge(header)) => self.begin_upload(channel, &header, now),
                Ok(Request::Chunk { bytes, plain_size }) => {
                    sends.extend(self.salvage_chunk(channel, bytes, plain_size, now));
                }
                // What follows may belong to a branch.
                Ok(Request::Xa(_)) => break,
                _ => {}
            }
        }
        self.client.send_last(sends.into_iter().map(|send| send.outgoing));
    }
}
