//! Packets on their way out, in order. Those behind a closed gate wait for the store, and
//! those behind a large payload for its end.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use bytes::Bytes;
use ferrymq_broker::{Client, Download, Ticket};
use ferrymq_message::BlobRef;
use ferrymq_protocol::UnreadAnswers;
use ferrymq_transport::{Output, Peer};

use super::TRACE;
use crate::codec::{MAX_PACKET_BYTES, Version, kind, writer};
use crate::fault::{Fault, Reason};

/// Reading pauses at this many.
const MAX_HELD_ENTRIES: usize = 8192;
/// Deliveries pause at this much.
const MAX_HELD_BYTES: usize = 256 << 10;
/// Reading pauses at this much.
const MAX_HELD_ANSWER_BYTES: usize = 16 << 20;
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
    Large {
        head: Vec<u8>,
        payload: BlobRef,
    },
}

pub(super) struct Outbox {
    pub version: Version,
    /// The client's limit.
    pub max_packet_bytes: usize,
    /// Whether the client allows a reason string in an acknowledgement.
    pub takes_reasons: bool,
    pub has_written: bool,
    traced: Option<Peer>,
    /// The payload that is going out, and how much of it is left.
    streaming: Option<(Download, usize)>,
    has_large: bool,
    held: VecDeque<Held>,
    held_bytes: usize,
    gate_count: u64,
    pub unread: UnreadAnswers,
}

impl Outbox {
    pub fn new(traced: Option<Peer>) -> Self {
        Self {
            version: Version::V311,
            max_packet_bytes: MAX_PACKET_BYTES,
            takes_reasons: false,
            has_written: false,
            traced,
            streaming: None,
            held: VecDeque::new(),
            has_large: false,
            held_bytes: 0,
            gate_count: 0,
            unread: UnreadAnswers::default(),
        }
    }

    /// An empty one for the same client.
    pub fn like(&self) -> Self {
        Self {
            version: self.version,
            max_packet_bytes: self.max_packet_bytes,
            takes_reasons: self.takes_reasons,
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
        self.release(output);
    }

    fn release(&mut self, output: &mut Output) {
        while self.streaming.is_none()
            && let Some(held) =
                self.held.pop_front_if(|it| !matches!(it, Held::Gate { is_open: false, .. }))
        {
            match held {
                Held::Gate { .. } => {}
                Held::Ack(packet) => self.write(&packet, &Bytes::new(), output),
                Held::Packet { head, payload } => {
                    self.held_bytes -= head.len() + payload.len();
                    self.write(&head, &payload, output);
                }
                Held::Large { head, payload } => {
                    let size_bytes = payload.size_bytes() as usize;
                    self.write_head(&head, size_bytes, output);
                    // Paho Java reads no fragmented WebSocket message, so each piece is a whole one.
                    output.end_frame();
                    self.streaming = Some((Download::new(payload), size_bytes));
                }
            }
        }
        if self.held.is_empty() {
            self.held.shrink_to(IDLE_CAPACITY);
        }
    }

    pub fn send(&mut self, head: &[u8], payload: &Bytes, output: &mut Output) {
        if self.is_empty() {
            self.write(head, payload, output);
        } else if let (Ok(packet), true) = (head.try_into(), payload.is_empty()) {
            self.held.push_back(Held::Ack(packet));
        } else {
            self.held_bytes += head.len() + payload.len();
            self.held.push_back(Held::Packet { head: head.to_vec(), payload: payload.clone() });
        }
    }

    /// No other delivery is taken until it has gone.
    pub fn send_large(&mut self, head: &[u8], payload: &BlobRef, output: &mut Output) {
        self.has_large = true;
        self.held.push_back(Held::Large { head: head.to_vec(), payload: payload.clone() });
        self.release(output);
    }

    /// Writes as much of a large payload as the socket takes. Returns whether that has ended.
    pub fn stream(
        &mut self,
        client: &mut Client,
        waker: &Waker,
        output: &mut Output,
    ) -> Result<bool, Fault> {
        while let Some((download, left_bytes)) =
            self.streaming.as_mut().filter(|_| !output.is_backed_up())
            && let Poll::Ready(Some(chunk)) = client.download(download, waker)?
        {
            output.put_shared(&chunk);
            *left_bytes -= chunk.len();
            output.end_frame();
            if *left_bytes == 0 {
                (self.streaming, self.has_large) = (None, false);
                self.release(output);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A client that has left may never read the rest.
    pub fn abandon_stream(&mut self) {
        if self.has_large {
            *self = Self { gate_count: self.gate_count, ..self.like() };
        }
    }

    pub fn answer(&mut self, packet: &[u8], output: &mut Output) {
        if output.is_backed_up() {
            self.unread.size_bytes += packet.len();
        }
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

    /// An acknowledgement with a plugin's words between its two parts, if the client allows that.
    pub fn explain(&self, kind: u8, parts: (&[u8], &[u8]), fault: &Fault) -> Option<Vec<u8>> {
        let explained =
            || writer::explained(self.version, kind, parts, fault, self.max_packet_bytes);
        (self.takes_reasons && fault.is_of_plugin).then(explained).flatten()
    }

    /// It passes the gates, since what waits behind them is never sent.
    pub fn say_farewell(&mut self, kind: u8, fault: &Fault, output: &mut Output) {
        if self.streaming.is_none()
            && let Some(packet) = writer::farewell(self.version, kind, fault, self.max_packet_bytes)
        {
            self.write(&packet, &Bytes::new(), output);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.streaming.is_none()
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD_ENTRIES || self.held_bytes >= MAX_HELD_ANSWER_BYTES
    }

    pub fn takes_deliveries(&self, output: &Output) -> bool {
        self.held_bytes < MAX_HELD_BYTES && !self.has_large && !output.is_backed_up()
    }

    fn write(&mut self, head: &[u8], payload: &Bytes, output: &mut Output) {
        self.write_head(head, payload.len(), output);
        output.put_shared(payload);
        output.end_frame();
    }

    fn write_head(&mut self, head: &[u8], payload_bytes: usize, output: &mut Output) {
        if let Some(peer) = self.traced {
            let (name, shown) =
                (kind::name(head[0]), head[..head.len().min(SHOWN_BYTES)].escape_ascii());
            let size = head.len() + payload_bytes;
            tracing::info!(target: TRACE, "{peer} < {name} of {size} byte(s) \"{shown}\"");
        }
        self.has_written = true;
        output.put(head);
    }
}
