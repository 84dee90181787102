//! Packets on their way out, in order. Those behind a closed gate wait for the store.

use std::collections::VecDeque;

use bytes::Bytes;
use ferrymq_broker::Ticket;
use ferrymq_transport::{Output, Peer};

use super::TRACE;
use crate::codec::{MAX_PACKET_BYTES, Version, kind, writer};
use crate::fault::{Fault, Reason};

/// Reading pauses at this many.
const MAX_HELD_ENTRIES: usize = 8192;
/// Deliveries pause at this much.
const MAX_HELD_BYTES: usize = 256 << 10;
const MAX_UNREAD_BYTES: usize = 16 << 20;
const IDLE_CAPACITY: usize = 4;
const SHOWN_BYTES: usize = 128;

enum Held {
    Gate {
        ticket: Ticket,
        is_open: bool,
    },
    /// Saves an allocation for each.
    Ack([u8; 4]),
    Packet {
        head: Vec<u8>,
        payload: Bytes,
    },
}

pub(super) struct Outbox {
    pub version: Version,
    /// The client's limit.
    pub max_packet_bytes: usize,
    pub has_written: bool,
    traced: Option<Peer>,
    /// Starts with a closed gate.
    held: VecDeque<Held>,
    held_bytes: usize,
    gate_count: u64,
    /// Of answers, since the client last kept up.
    unread_bytes: usize,
}

impl Outbox {
    pub fn new(traced: Option<Peer>) -> Self {
        Self {
            version: Version::V311,
            max_packet_bytes: MAX_PACKET_BYTES,
            has_written: false,
            traced,
            held: VecDeque::new(),
            held_bytes: 0,
            gate_count: 0,
            unread_bytes: 0,
        }
    }

    /// An empty one for the same client.
    pub fn like(&self) -> Self {
        Self {
            version: self.version,
            max_packet_bytes: self.max_packet_bytes,
            ..Self::new(self.traced)
        }
    }

    pub fn next_ticket(&self) -> Ticket {
        Ticket(self.gate_count)
    }

    /// The broker has taken the next ticket.
    pub fn close_gate(&mut self) {
        self.held.push_back(Held::Gate { ticket: self.next_ticket(), is_open: false });
        self.gate_count += 1;
    }

    pub fn open_gate(&mut self, done: Ticket, output: &mut Output) {
        for held in &mut self.held {
            if let Held::Gate { ticket, is_open } = held
                && *ticket == done
            {
                *is_open = true;
                break;
            }
        }
        while let Some(held) =
            self.held.pop_front_if(|it| !matches!(it, Held::Gate { is_open: false, .. }))
        {
            match held {
                Held::Gate { .. } => {}
                Held::Ack(packet) => self.write(&packet, &Bytes::new(), output),
                Held::Packet { head, payload } => {
                    self.held_bytes -= head.len() + payload.len();
                    self.write(&head, &payload, output);
                }
            }
        }
        if self.held.is_empty() {
            self.held.shrink_to(IDLE_CAPACITY);
        }
    }

    pub fn send(&mut self, head: &[u8], payload: &Bytes, output: &mut Output) {
        if self.held.is_empty() {
            self.write(head, payload, output);
        } else if let (Ok(packet), true) = (head.try_into(), payload.is_empty()) {
            self.held.push_back(Held::Ack(packet));
        } else {
            self.held_bytes += head.len() + payload.len();
            self.held.push_back(Held::Packet { head: head.to_vec(), payload: payload.clone() });
        }
    }

    pub fn answer(&mut self, packet: &[u8], output: &mut Output) {
        self.unread_bytes =
            if output.is_backed_up() { self.unread_bytes + packet.len() } else { 0 };
        if packet.len() <= self.max_packet_bytes {
            self.send(packet, &Bytes::new(), output);
        }
    }

    /// A PUBACK, PUBREC, PUBREL or PUBCOMP.
    pub fn acknowledge(&mut self, kind: u8, id: u16, reason: Reason, output: &mut Output) {
        let [high, low] = id.to_be_bytes();
        match reason == Reason::Success || self.version != Version::V5 {
            true => self.answer(&[kind, 2, high, low], output),
            false => self.answer(&[kind, 3, high, low, reason as u8], output),
        }
    }

    /// It passes the gates, since what waits behind them is never sent.
    pub fn say_farewell(&mut self, kind: u8, fault: &Fault, output: &mut Output) {
        if let Some(packet) = writer::farewell(self.version, kind, fault, self.max_packet_bytes) {
            self.write(&packet, &Bytes::new(), output);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD_ENTRIES
    }

    pub fn takes_deliveries(&self, output: &Output) -> bool {
        self.held_bytes < MAX_HELD_BYTES && !output.is_backed_up()
    }

    pub fn check_unread(&self, output: &Output) -> Result<(), Fault> {
        if self.unread_bytes > MAX_UNREAD_BYTES && output.is_backed_up() {
            let cause = format_args!(
                "it keeps sending, and has left {MAX_UNREAD_BYTES} bytes of answers unread; check the client"
            );
            return Err(Fault::new(Reason::QuotaExceeded, cause));
        }
        Ok(())
    }

    fn write(&mut self, head: &[u8], payload: &Bytes, output: &mut Output) {
        if let Some(peer) = self.traced {
            let (name, shown) =
                (kind::name(head[0]), head[..head.len().min(SHOWN_BYTES)].escape_ascii());
            let size = head.len() + payload.len();
            tracing::info!(target: TRACE, "{peer} < {name} of {size} byte(s) \"{shown}\"");
        }
        self.has_written = true;
        output.put(head);
        output.put_shared(payload);
        output.end_frame();
    }
}
