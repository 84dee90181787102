//! Frames on their way out.
//!
//! The answers to deliveries keep their order, and each waits for its sync while other frames pass
//! them. Nothing passes a *gate*, which stands before the frame that opens or ends something.

use std::collections::VecDeque;
use std::fmt::Debug;

use bytes::Bytes;
use ferrymq_broker::{Ticket, TransactionId};
use ferrymq_protocol::{NotReading, UnreadAnswers};
use ferrymq_transport::{Output, Peer};

use crate::codec::{
    Binary, Disposition, Encoded, Field, Layer, MIN_MAX_FRAME_BYTES, State, Transactional,
    Transfer, put_frame,
};

/// Beyond this, the input waits for the store.
const MAX_HELD_BYTES: usize = 1 << 20;
const KEPT_CAPACITY: usize = 16;
const KEPT_SCRATCH_BYTES: usize = 512;

/// Deliveries of the peer's that are settled as accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Acceptance {
    pub channel: u16,
    pub first: u32,
    pub last: u32,
    pub transaction: Option<TransactionId>,
}

enum Held {
    Acceptance(Acceptance),
    Frame(Vec<u8>),
    Gate,
}

pub(super) struct Outbox {
    /// The connection's, for the length of a turn.
    pub output: Output,
    pub max_frame_bytes: u32,
    /// The size of a frame that was dropped, since the peer could not take it.
    pub oversized_bytes: Option<usize>,
    pub scratch: Vec<u8>,
    /// Each with whether it is ready. They are numbered from `released_count` on.
    held: VecDeque<(Held, bool)>,
    held_bytes: usize,
    released_count: u64,
    /// The number after that of the last gate, or of the last frame that has had to wait for one.
    gated_until: u64,
    unread: UnreadAnswers,
    traced: Option<Peer>,
}

impl Outbox {
    pub fn new(traced: Option<Peer>) -> Self {
        Self {
            output: Output::default(),
            max_frame_bytes: MIN_MAX_FRAME_BYTES,
            oversized_bytes: None,
            scratch: Vec::new(),
            held: VecDeque::new(),
            held_bytes: 0,
            released_count: 0,
            gated_until: 0,
            unread: UnreadAnswers::default(),
            traced,
        }
    }

    /// For whatever is held next.
    pub fn next_ticket(&self) -> Ticket {
        Ticket(self.released_count + self.held.len() as u64)
    }

    /// The broker has taken the next ticket.
    pub fn close_gate(&mut self) {
        self.hold(Held::Gate, false);
        self.gated_until = self.next_ticket().0;
    }

    fn is_gated(&self) -> bool {
        self.released_count < self.gated_until
    }

    pub fn accept(&mut self, acceptance: Acceptance, awaits_ticket: bool) {
        self.hold(Held::Acceptance(acceptance), !awaits_ticket);
    }

    /// Any other answer to a delivery.
    pub fn answer(&mut self, channel: u16, disposition: &Disposition<'_>, awaits_ticket: bool) {
        self.encode((Layer::Amqp, channel), disposition, 0);
        self.hold(Held::Frame(self.scratch.clone()), !awaits_ticket);
    }

    pub fn send<'a>(&mut self, channel: u16, performative: &(impl Field<'a> + Debug)) {
        self.send_in((Layer::Amqp, channel), performative);
    }

    pub fn send_sasl<'a>(&mut self, performative: &(impl Field<'a> + Debug)) {
        self.send_in((Layer::Sasl, 0), performative);
    }

    fn send_in<'a>(&mut self, place: (Layer, u16), performative: &(impl Field<'a> + Debug)) {
        self.encode(place, performative, 0);
        if self.scratch.len() > self.max_frame_bytes as usize {
            self.oversized_bytes = Some(self.scratch.len());
        } else if self.is_gated() {
            self.hold(Held::Frame(self.scratch.clone()), true);
            self.gated_until = self.next_ticket().0;
        } else {
            self.write_scratch();
        }
    }

    /// A protocol header or a heart-beat, which need wait for nothing.
    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.output.put(bytes);
        self.output.end_frame();
    }

    /// Only while it is not backed up.
    pub fn transfer(&mut self, channel: u16, transfer: &Transfer<'_>, payload: [&Bytes; 2]) {
        self.encode((Layer::Amqp, channel), transfer, payload[0].len() + payload[1].len());
        self.output.put(&self.scratch);
        payload.iter().for_each(|part| self.output.put_shared(part));
        self.output.end_frame();
    }

    /// A commit's ticket may come back after later ones.
    pub fn take_ticket(&mut self, ticket: Ticket) {
        let index = ticket.0.wrapping_sub(self.released_count) as usize;
        if let Some((_, is_ready)) = self.held.get_mut(index) {
            *is_ready = true;
        }
    }

    /// Writes what is ready. Neighbouring acceptances become one range.
    pub fn release(&mut self) {
        while let Some(held) = self.pop_ready_if(|_| true) {
            match held {
                Held::Gate => {}
                Held::Frame(frame) => {
                    self.held_bytes -= frame.len();
                    self.scratch = frame;
                    self.write_scratch();
                }
                Held::Acceptance(mut run) => loop {
                    let next = run.last.wrapping_add(1);
                    let wanted = Acceptance { first: next, last: next, ..run };
                    let follows = |it: &Held| matches!(it, Held::Acceptance(it) if *it == wanted);
                    match self.pop_ready_if(follows) {
                        Some(_) => run.last = next,
                        None => break self.write_acceptance(run),
                    }
                },
            }
        }
        if self.held.is_empty() {
            self.held.shrink_to(KEPT_CAPACITY);
        }
        self.scratch.clear();
        self.scratch.shrink_to(KEPT_SCRATCH_BYTES);
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.held_bytes > MAX_HELD_BYTES
    }

    /// Whether a transfer has to wait. A turn follows the end of that.
    pub fn is_backed_up(&self) -> bool {
        self.is_gated() || self.output.is_backed_up()
    }

    pub fn check_is_read(&mut self) -> Result<(), NotReading> {
        self.unread.check(self.output.is_backed_up())
    }

    pub fn trace(&self, verb: &str, channel: u16, performative: &dyn Debug, payload_bytes: usize) {
        if let Some(peer) = self.traced {
            tracing::info!(
                target: "ferrymq::trace",
                "{verb} {peer} on channel {channel}: {performative:?} and {payload_bytes} byte(s)"
            );
        }
    }

    fn hold(&mut self, held: Held, is_ready: bool) {
        self.held_bytes +=
            size_of::<Held>() + if let Held::Frame(it) = &held { it.len() } else { 0 };
        self.held.push_back((held, is_ready));
    }

    fn pop_ready_if(&mut self, is_wanted: impl Fn(&Held) -> bool) -> Option<Held> {
        let (held, _) = self.held.pop_front_if(|(held, is_ready)| *is_ready && is_wanted(held))?;
        self.held_bytes -= size_of::<Held>();
        self.released_count += 1;
        Some(held)
    }

    fn write_acceptance(&mut self, Acceptance { channel, first, last, transaction }: Acceptance) {
        const ACCEPTED: &[u8] = b"\x00\x53\x24\x45";
        let enlisted = transaction.map(|id| {
            let (id, outcome) = (id.0.to_be_bytes(), Encoded::of(ACCEPTED));
            State::Transactional(Transactional { txn_id: Binary(&id), outcome }).to_vec()
        });
        let state = Encoded::of(enlisted.as_deref().unwrap_or(ACCEPTED));
        let last = (last != first).then_some(last);
        let disposition = Disposition { is_receiver: true, first, last, settled: true, state };
        self.encode((Layer::Amqp, channel), &disposition, 0);
        self.write_scratch();
    }

    fn encode<'a>(
        &mut self,
        place: (Layer, u16),
        performative: &(impl Field<'a> + Debug),
        payload_bytes: usize,
    ) {
        self.trace("sent to", place.1, performative, payload_bytes);
        self.scratch.clear();
        put_frame(&mut self.scratch, place, performative, payload_bytes);
    }

    fn write_scratch(&mut self) {
        self.unread.size_bytes += self.scratch.len();
        self.output.put(&self.scratch);
        self.output.end_frame();
    }
}
