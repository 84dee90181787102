//! Cuts the broker's deliveries into transfers, as fast as the session's window and the socket allow.

use std::task::{Poll, Waker};

use bytes::Bytes;
use ferrymq_broker::{Client, ConsumerId, Delivery, DeliveryTag, Download, Foreign, Outcome};
use ferrymq_message::BlobRef;

use super::channel::Channel;
use super::conversation::Conversation;
use super::outbox::Outbox;
use super::outlet::Outlet;
use super::problem::*;
use super::settling::Unsettled;
use crate::codec::{Binary, Transfer};
use crate::conversion::from_neutral;
use crate::envelope::Envelope;
use crate::restamping;

/// The most that a frame's header and a transfer of this end take.
const TRANSFER_BYTES: usize = 48;
/// One session with a closed window must not keep the others from converted messages.
const MAX_WAITING_COPY_BYTES: usize = 512 << 10;

pub(super) struct Pending {
    consumer: ConsumerId,
    /// Without one, it is where the broker has found nothing more for a drain.
    transmission: Option<Transmission>,
}

struct Transmission {
    tag: DeliveryTag,
    /// Of the broker's credit.
    cost_bytes: u64,
    /// What it holds that only this connection has.
    copy_bytes: usize,
    /// `None` if the broker has taken the message back.
    unsent: Option<Unsent>,
    is_begun: bool,
}

struct Unsent {
    head: Bytes,
    body: Bytes,
    download: Option<Box<Download>>,
    size_bytes: u64,
}

impl Unsent {
    fn new(head: Bytes, body: Bytes, blob: Option<&BlobRef>) -> Self {
        let size_bytes = (head.len() + body.len()) as u64 + blob.map_or(0, BlobRef::size_bytes);
        Self {
            head,
            body,
            download: blob.map(|it| Box::new(Download::new(it.clone()))),
            size_bytes,
        }
    }
}

enum Step {
    Finished,
    Continues,
    /// For the window, the socket or the store.
    Waits,
}

impl Conversation {
    pub fn deliver(&mut self, delivery: &Delivery) {
        let (consumer, cost_bytes) = (delivery.consumer, delivery.message.whole_cost_bytes());
        // If it has ended, the broker has already taken the message back.
        let Some(outlet) = self.outlets.touch(consumer) else { return };
        outlet.arrived.messages = delivery.tag + 1;
        outlet.arrived.bytes += cost_bytes;
        let unsent = encode(delivery, self.now.unix_ms).unwrap_or_else(|cause| {
            let cause = format!("it is damaged in the store: {cause}").into();
            self.client.settle(consumer, delivery.tag..delivery.tag + 1, &Outcome::Dead { cause });
            None
        });
        let is_copy = |_: &&Unsent| delivery.foreign.is_some();
        let copy_bytes =
            unsent.as_ref().filter(is_copy).map_or(0, |it| it.head.len() + it.body.len());
        self.outlets.copy_bytes += copy_bytes;
        let transmission =
            Transmission { tag: delivery.tag, cost_bytes, copy_bytes, unsent, is_begun: false };
        self.enqueue(Pending { consumer, transmission: Some(transmission) });
    }

    pub fn queue_end_of_drain(&mut self, consumer: ConsumerId) {
        self.enqueue(Pending { consumer, transmission: None });
    }

    fn enqueue(&mut self, pending: Pending) {
        let Some(number) = self.outlets.touch(pending.consumer).map(|it| it.link.channel) else {
            return;
        };
        if let Some(channel) = self.channels.get_mut(&number) {
            if channel.outgoing.is_empty() && !self.outlets.busy_channels.contains(&number) {
                self.outlets.busy_channels.push(number);
            }
            channel.outgoing.push_back(pending);
        }
    }

    pub fn holds_up_conversions(&self) -> bool {
        self.outbox.is_backed_up() || self.outlets.copy_bytes > MAX_WAITING_COPY_BYTES
    }

    /// For links that have gone.
    pub fn forget_deliveries(&mut self, number: u16, is_gone: impl Fn(ConsumerId) -> bool) {
        let Some(channel) = self.channels.get_mut(&number) else { return };
        channel.unsettled.retain(|it| !is_gone(it.consumer));
        channel.outgoing.retain(|it| {
            let gone = it.transmission.as_ref().filter(|_| is_gone(it.consumer));
            self.outlets.copy_bytes -= gone.map_or(0, |it| it.copy_bytes);
            !is_gone(it.consumer)
        });
    }

    /// The channel that fills the socket goes to the back of the line.
    pub fn pump_channels(&mut self, waker: &Waker) -> Result<(), Problem> {
        for _ in 0..self.outlets.busy_channels.len() {
            if self.outbox.is_backed_up() {
                break;
            }
            let number = self.outlets.busy_channels.remove(0);
            while let Err((consumer, problem)) = self.pump(number, waker) {
                self.fail_outlet(consumer, problem)?;
            }
            if self.channels.get(&number).is_some_and(|it| !it.outgoing.is_empty()) {
                self.outlets.busy_channels.push(number);
            }
        }
        Ok(())
    }

    /// A problem ends its consumer's link.
    fn pump(&mut self, number: u16, waker: &Waker) -> Result<(), (ConsumerId, Problem)> {
        let Some(channel) = self.channels.get_mut(&number) else { return Ok(()) };
        while let Some(mut pending) = channel.outgoing.pop_front() {
            let consumer = pending.consumer;
            let Some(outlet) = self.outlets.touch(consumer) else { continue };
            let Some(transmission) = &mut pending.transmission else {
                // The broker has taken its credit back, perhaps for a drain that is over.
                outlet.granted = None;
                outlet.end_drain(channel, &mut self.outbox);
                continue;
            };
            let (client, outbox) = (&mut self.client, &mut self.outbox);
            let mut sender = Sender { consumer, outlet, channel, client, outbox };
            let step = loop {
                match sender.step(transmission, waker) {
                    Ok(Step::Continues) => {}
                    other => break other,
                }
            };
            if let Ok(Step::Waits) = step {
                channel.outgoing.push_front(pending);
                return Ok(());
            }
            self.outlets.copy_bytes -= transmission.copy_bytes;
            step.map_err(|problem| (consumer, problem))?;
        }
        channel.outgoing.shrink_to(64);
        Ok(())
    }
}

struct Sender<'a> {
    consumer: ConsumerId,
    outlet: &'a mut Outlet,
    channel: &'a mut Channel,
    client: &'a mut Client,
    outbox: &'a mut Outbox,
}

impl Sender<'_> {
    /// Writes one frame, if it can.
    fn step(&mut self, it: &mut Transmission, waker: &Waker) -> Result<Step, Problem> {
        let Some(unsent) = it.unsent.as_mut().filter(|_| it.is_begun || self.outlet.credit > 0)
        else {
            // Its credit has been taken away since the broker sent it.
            self.count_handled(it);
            self.client.settle(
                self.consumer,
                it.tag..it.tag + 1,
                &Outcome::Released { counted: false },
            );
            return Ok(Step::Finished);
        };
        if let Some(limit) =
            self.outlet.terms.max_message_bytes.filter(|limit| unsent.size_bytes > *limit)
        {
            let cause = format_args!(
                "the next message has {} bytes, and the link's max-message-size is {limit}; raise that",
                unsent.size_bytes
            );
            return Err(Problem::new(MESSAGE_TOO_LARGE, cause));
        } else if self.channel.remote_window == 0 || self.outbox.is_backed_up() {
            return Ok(Step::Waits);
        } else if let Some(download) = unsent.download.as_mut().filter(|_| unsent.body.is_empty()) {
            let Poll::Ready(chunk) = self.client.download(download, waker)? else {
                return Ok(Step::Waits);
            };
            unsent.body = chunk.unwrap_or_default();
        }

        let room_bytes = self.outbox.max_frame_bytes as usize - TRANSFER_BYTES;
        let head = take_up_to(&mut unsent.head, room_bytes);
        let body = take_up_to(&mut unsent.body, room_bytes - head.len());
        unsent.size_bytes -= (head.len() + body.len()) as u64;
        let (more, settled) = (unsent.size_bytes > 0, self.outlet.terms.sends_settled);
        let mut transfer =
            Transfer { handle: self.outlet.own_handle, settled, more, ..Transfer::default() };
        // Some clients want the id on each frame.
        let id =
            if it.is_begun { self.channel.next_delivery_id - 1 } else { self.begin(it) } as u32;
        let tag = id.to_be_bytes();
        (transfer.delivery_id, transfer.delivery_tag) = (Some(id), Some(Binary(&tag)));
        transfer.message_format = Some(0);
        self.outbox.transfer(self.channel.number, &transfer, [&head, &body]);
        self.channel.count_sent_frame();
        if more {
            return Ok(Step::Continues);
        }

        if settled || self.outlet.terms.is_browser {
            self.outlet.accept(self.consumer, it.tag, None, self.client);
        }
        if self.outlet.credit == 0 {
            self.outlet.end_drain(self.channel, self.outbox);
        }
        Ok(Step::Finished)
    }

    /// Returns its id.
    fn begin(&mut self, it: &mut Transmission) -> u64 {
        let id = self.channel.next_delivery_id;
        self.channel.next_delivery_id += 1;
        self.outlet.credit -= 1;
        self.outlet.delivery_count = self.outlet.delivery_count.wrapping_add(1);
        if !self.outlet.terms.sends_settled {
            let unsettled =
                Unsettled { id, consumer: self.consumer, tag: it.tag, is_retired: false };
            self.channel.unsettled.push_back(unsettled);
        }
        it.is_begun = true;
        self.count_handled(it);
        id
    }

    fn count_handled(&mut self, it: &Transmission) {
        self.outlet.handled.messages = it.tag + 1;
        self.outlet.handled.bytes += it.cost_bytes;
    }
}

fn take_up_to(bytes: &mut Bytes, count: usize) -> Bytes {
    if count >= bytes.len() { std::mem::take(bytes) } else { bytes.split_to(count) }
}

/// `None` for one that the broker could not convert.
fn encode(delivery: &Delivery, now_ms: u64) -> Result<Option<Unsent>, crate::codec::DecodeError> {
    let Delivery { delivery_count, expires_at, overlay, .. } = delivery;
    let message = &delivery.message.message;
    let head = match &delivery.foreign {
        Some(Foreign::Rejected) => return Ok(None),
        Some(Foreign::Converted(neutral)) => {
            let (head, body) = from_neutral(neutral, *delivery_count, now_ms);
            return Ok(Some(Unsent::new(head.into(), body, neutral.blob())));
        }
        None if *delivery_count == 0
            && overlay.is_none()
            && *expires_at == message.header.expires_at
            && !Envelope::is_amended(message) =>
        {
            message.properties.clone()
        }
        None => restamping::for_delivery(
            message,
            *delivery_count,
            *expires_at,
            overlay.as_deref(),
            now_ms,
        )?
        .into(),
    };
    Ok(Some(Unsent::new(head, message.body.clone(), message.blob.as_ref())))
}
