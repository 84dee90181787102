//! Messages on their way out. Bodies and properties go as they were stored.

use std::borrow::Cow;
use std::task::{Poll, Waker};

use bytes::Bytes;
use ferrymq_broker::{BrokerError, Client, Delivery, DeliveryTag, Download, Foreign, Outcome};
use ferrymq_message::{Header, Message, Timestamp, Value};
use ferrymq_protocol::Halted;
use ferrymq_transport::Output;

use super::consumer::Consumer;
use super::fault::Fault;
use super::link::Link;
use crate::codec::{HEAD_BYTES, Wide, head, kind, properties};
use crate::conversion::{from_neutral, lay_over, unix_ms};
use crate::envelope::Envelope;
use crate::keys;

const DAMAGED: &str = "its envelope is malformed";

/// A large message whose header has been sent.
pub(super) struct Transfer {
    tag: DeliveryTag,
    at_hand: Bytes,
    download: Option<Download>,
    left_bytes: u64,
}

/// A message with what belongs to one delivery of it.
struct Parcel<'a> {
    message: &'a Message,
    envelope: Envelope<'a>,
    id: i64,
    expires_at: Option<Timestamp>,
    /// From 1.
    count: i32,
}

impl Parcel<'_> {
    fn header_bytes(&self) -> usize {
        let id_bytes = if self.envelope.shows_id { size_of::<u128>() } else { 0 };
        33 + self.envelope.address.0.len() + id_bytes + self.message.properties.len()
    }

    fn write_header(&self, output: &mut Output) {
        let Self { message, envelope, .. } = self;
        let mut start = [1; 13];
        start[..8].copy_from_slice(&self.id.to_be_bytes());
        start[9..].copy_from_slice(&(envelope.address.0.len() as u32).to_be_bytes());
        output.put(&start);
        output.put(envelope.address.0);
        output.put(&[envelope.shows_id.into()]);
        if envelope.shows_id {
            output.put(&envelope.id.to_be_bytes());
        }
        let mut end = [envelope.priority as u8; 19];
        end[..2].copy_from_slice(&[envelope.body_type as u8, message.header.durable.into()]);
        end[2..10].copy_from_slice(&unix_ms(self.expires_at).to_be_bytes());
        end[10..18].copy_from_slice(&envelope.timestamp_ms.to_be_bytes());
        output.put(&end);
        output.put_shared(&message.properties);
    }

    /// Returns the packet's size.
    fn write_whole(&self, to: &Consumer, output: &mut Output) -> usize {
        let body = &self.message.body;
        let size_bytes = HEAD_BYTES + 4 + body.len() + self.header_bytes() + 12;
        output.put(&head(size_bytes, kind::DELIVER, to.channel));
        output.put(&((HEAD_BYTES + body.len()) as u32).to_be_bytes());
        output.put_shared(body);
        self.write_header(output);
        self.write_receiver(to, output);
        size_bytes
    }

    /// Likewise.
    fn write_large(&self, to: &Consumer, body_bytes: u64, output: &mut Output) -> usize {
        let size_bytes = HEAD_BYTES + 12 + 8 + self.header_bytes();
        output.put(&head(size_bytes, kind::DELIVER_LARGE, to.channel));
        self.write_receiver(to, output);
        output.put(&body_bytes.to_be_bytes());
        self.write_header(output);
        size_bytes
    }

    fn write_receiver(&self, to: &Consumer, output: &mut Output) {
        output.put(&to.number.to_be_bytes());
        output.put(&self.count.to_be_bytes());
    }
}

impl Link {
    pub fn deliver(&mut self, delivery: Delivery, output: &mut Output) {
        // If it has ended, the broker has already taken the message back.
        let Some(consumer) = self.consumers.touch(delivery.consumer) else { return };
        consumer.received.messages = delivery.tag + 1;
        consumer.received.bytes += delivery.message.whole_cost_bytes();
        if consumer.is_started && consumer.is_in_the_clear() {
            consumer.write(&delivery, &mut self.client, output);
        } else {
            consumer.waiting.push_back(delivery);
        }
    }
}

impl Consumer {
    fn write(&mut self, delivery: &Delivery, client: &mut Client, output: &mut Output) {
        let stored = &delivery.message.message;
        let message = match (&delivery.foreign, &delivery.overlay) {
            (None, None) => Ok(Cow::Borrowed(stored)),
            (None, Some(overlay)) => lay_over(stored, overlay).map(Cow::Owned).ok_or(DAMAGED),
            (Some(Foreign::Converted(neutral)), _) => from_neutral(neutral).map(Cow::Owned),
            (Some(Foreign::Rejected), _) => return,
        };
        let opened = message.as_deref().map_err(|cause| *cause);
        match opened.and_then(|it| Ok((it, Envelope::of(it).ok_or(DAMAGED)?))) {
            Ok((message, envelope)) => {
                let count =
                    delivery.delivery_count.saturating_add(1).try_into().unwrap_or(i32::MAX);
                let (id, expires_at) = (delivery.message.id.0 as i64, delivery.expires_at);
                let parcel = Parcel { message, envelope, id, expires_at, count };
                self.write_parcel(&parcel, delivery.tag, client, output);
            }
            Err(cause) => {
                let cause = format!("it cannot be delivered to a Core consumer, because {cause}");
                let tags = delivery.tag..delivery.tag + 1;
                client.settle(self.id, tags, &Outcome::Dead { cause: cause.as_str().into() });
            }
        }
    }

    fn write_parcel(
        &mut self,
        parcel: &Parcel<'_>,
        tag: DeliveryTag,
        client: &mut Client,
        output: &mut Output,
    ) {
        let Message { body, blob, .. } = parcel.message;
        if !self.settles_on_delivery {
            self.unsettled.push_back((tag, parcel.id));
        }
        if blob.is_none() && !parcel.envelope.is_large {
            self.charge(parcel.write_whole(self, output));
            return self.note_written(tag, client);
        }
        let left_bytes = body.len() as u64 + parcel.message.blob_bytes();
        self.charge(parcel.write_large(self, left_bytes, output));
        let download = blob.clone().map(Download::new);
        self.transfer =
            Some(Box::new(Transfer { tag, at_hand: body.clone(), download, left_bytes }));
    }

    fn note_written(&mut self, tag: DeliveryTag, client: &mut Client) {
        if !self.settles_on_delivery {
            return;
        }
        match &mut self.accepted {
            Some((tags, _)) if tags.end == tag => tags.end += 1,
            accepted => {
                if let Some((tags, _)) = accepted.replace((tag..tag + 1, None)) {
                    client.settle(self.id, tags, &Outcome::Accepted);
                }
            }
        }
    }

    /// Goes on with a large message, and with what has waited. It stops when the output is backed
    /// up, since a turn follows the end of that.
    pub fn catch_up(
        &mut self,
        client: &mut Client,
        waker: &Waker,
        output: &mut Output,
    ) -> Result<(), Fault> {
        while self.is_started {
            let can_take = self.can_take() && !output.is_backed_up();
            let Some(transfer) = &mut self.transfer else {
                let Some(delivery) = self.waiting.pop_front() else { break };
                self.write(&delivery, client, output);
                continue;
            };
            if !can_take || transfer.fill(client, waker)?.is_pending() {
                break;
            }
            let chunk = transfer.at_hand.split_to(self.chunk_bytes.min(transfer.at_hand.len()));
            transfer.left_bytes -= chunk.len() as u64;
            let (tag, continues) = (transfer.tag, transfer.left_bytes > 0);
            let size_bytes = HEAD_BYTES + 4 + chunk.len() + 9;
            output.put(&head(size_bytes, kind::DELIVER_CHUNK, self.channel));
            output.put(&(chunk.len() as u32).to_be_bytes());
            output.put_shared(&chunk);
            output.put(&[continues.into()]);
            output.put(&self.number.to_be_bytes());
            self.charge(size_bytes);
            if !continues {
                self.transfer = None;
                self.note_written(tag, client);
            }
        }
        Ok(())
    }

    /// It needs no credit, and costs none. Returns its size.
    pub fn write_marker(&self, sequence: i64, output: &mut Output) -> usize {
        let address = Wide::encode(&self.queue);
        let envelope = Envelope { address: Wide(&address), ..Envelope::default() };
        let properties = properties::encode([(keys::FORCED_SEQUENCE, &Value::Long(sequence))]);
        let message = &envelope.seal(Header::default(), &properties, &[]);
        Parcel { message, envelope, id: 0, expires_at: None, count: 0 }.write_whole(self, output)
    }
}

impl Transfer {
    fn fill(&mut self, client: &mut Client, waker: &Waker) -> Result<Poll<()>, Fault> {
        let Some(download) = self.download.as_mut().filter(|_| self.at_hand.is_empty()) else {
            return Ok(Poll::Ready(()));
        };
        match client.download(download, waker) {
            Ok(polled) => Ok(polled.map(|chunk| self.at_hand = chunk.unwrap_or_default())),
            Err(BrokerError::Halted) => Err(Halted.into()),
            Err(cause) => Err(Fault::Download(cause)),
        }
    }
}
