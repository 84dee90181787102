//! MESSAGE.

use std::borrow::Cow;

use bytes::Bytes;
use ferrymq_broker::{ConsumerId, Delivery, Foreign};
use ferrymq_message::{BlobRef, Body, Header, Message, Original, Overlay, Timestamp, Value};
use ferrymq_transport::Output;

use super::acknowledging::key_of;
use super::conversation::Conversation;
use super::fault::Fault;
use super::naming::Names;
use super::subscription::{AckMode, Terms, Unsettled};
use crate::codec::{Lines, Version, with_scratch};
use crate::conversion::{REPLY_TO, from_neutral, map_notation};
use crate::envelope::{Envelope, Place, amend};
use crate::maps::{self, Notation, TRANSFORMATION, TRANSFORMATION_ERROR};

/// A message as one subscription gets it.
struct Parcel<'a> {
    envelope: Envelope<'a>,
    lines: Cow<'a, [u8]>,
    body: Cow<'a, Bytes>,
    blob: Option<&'a BlobRef>,
}

impl<'a> Parcel<'a> {
    fn open(message: &'a Message) -> Result<Self, Fault> {
        Ok(Self {
            envelope: Envelope::of(message).ok_or(Fault::Unreadable)?,
            lines: Cow::Borrowed(&message.properties),
            body: Cow::Borrowed(&message.body),
            blob: message.blob.as_ref(),
        })
    }

    fn lay_over(&mut self, overlay: &'a Overlay) {
        let sent_to =
            std::mem::replace(&mut self.envelope.destination, (&overlay.destination).into());
        match overlay.original(Some((sent_to.name, sent_to.is_topic))) {
            Original::Unchanged => {}
            Original::SentTo => self.envelope.original_destination = Some(sent_to),
            Original::Origin => self.envelope.original_destination = Some((&overlay.origin).into()),
        }
        if !overlay.properties.is_empty() {
            self.lines = amend(&self.lines, &overlay.properties, &[]).into();
        }
    }

    /// As Classic does, it names the subscription's transformation even on a text.
    fn label(&mut self, transformation: &str) {
        let label = (TRANSFORMATION.to_owned(), Value::Text(transformation.to_owned()));
        self.lines = amend(&self.lines, &[label], &[]).into();
    }

    /// Rewrites a map that was sent in the other notation.
    fn transform(&mut self, transformation: &str) {
        let sent = map_notation(&self.envelope, &self.lines);
        if sent.is_none() && !self.envelope.is_bytes {
            return self.label(transformation);
        }
        let wanted = Notation::of_subscription(transformation);
        let Some(sent) = sent.filter(|it| *it != wanted && self.blob.is_none()) else { return };
        let (name, value) = match maps::read_map(&self.body, sent) {
            Ok(entries) => {
                self.body = Cow::Owned(maps::write_map(&entries, wanted).into());
                (TRANSFORMATION, wanted.name().to_owned())
            }
            Err(cause) => (TRANSFORMATION_ERROR, cause),
        };
        self.lines = amend(&self.lines, &[(name.to_owned(), Value::Text(value))], &[]).into();
    }

    /// The broker's come first, since the first of a name counts.
    fn put_headers(&self, header: Header, delivery: &Delivery, names: &Names, out: &mut Lines<'_>) {
        let envelope = &self.envelope;
        out.put("message-id", envelope.id);
        if envelope.is_counted {
            let size_bytes = self.blob.map_or(self.body.len() as u64, BlobRef::size_bytes);
            out.put_number("content-length", size_bytes);
        }
        out.put_number("expires", delivery.expires_at.map_or(0, Timestamp::unix_ms));
        out.put_number("priority", header.priority.level());
        out.put_number("timestamp", envelope.timestamp_ms);
        if header.durable || envelope.states_persistence {
            out.put("persistent", if header.durable { "true" } else { "false" });
        }
        if delivery.delivery_count > 0 {
            out.put("redelivered", "true");
        }
        if let Some(place) = envelope.reply_to.filter(|it| it.is_temporary) {
            names.put(out, REPLY_TO, place);
        }
        if let Some(place) = envelope.original_destination {
            names.put(out, "original-destination", place);
        }
        envelope.user.iter().for_each(|user| out.put("JMSXUserID", user));
        out.put_stored(&self.lines);
    }
}

fn start_message<'a>(
    frame: &'a mut Vec<u8>,
    version: Version,
    terms: &Terms,
    names: &Names,
    destination: Place<'_>,
) -> Lines<'a> {
    let mut out = Lines::of_frame("MESSAGE", frame, version);
    terms.id.iter().for_each(|id| out.put("subscription", id));
    let is_its_kind = || destination.is_topic == terms.targets[0].destination.is_topic();
    match terms.prefix.as_ref().filter(|_| is_its_kind()) {
        Some(prefix) => {
            out.put_joined("destination", &[prefix.as_bytes(), destination.name.as_bytes()]);
        }
        None => names.put(&mut out, "destination", destination),
    }
    out
}

impl Conversation {
    pub fn deliver(&mut self, delivery: &Delivery, output: &mut Output) -> Result<(), Fault> {
        self.subscriptions.last_key += 1;
        let (number, held) = (self.subscriptions.last_key, &delivery.message);
        // If it has ended, the broker has already taken the message back.
        let Some(subscription) = self.subscriptions.touch(delivery.consumer) else { return Ok(()) };
        let mut unsettled =
            Unsettled { tag: delivery.tag, key: number, cost_bytes: held.whole_cost_bytes() };
        subscription.sent.messages = delivery.tag + 1;
        subscription.sent.bytes += unsettled.cost_bytes;

        let terms = &subscription.terms;
        let (parcel, header) = match &delivery.foreign {
            None => {
                let mut parcel = Parcel::open(&held.message)?;
                delivery.overlay.iter().for_each(|overlay| parcel.lay_over(overlay));
                terms.transformation.iter().for_each(|wanted| parcel.transform(wanted));
                (parcel, held.message.header)
            }
            Some(Foreign::Converted(neutral)) => {
                let notation = terms.transformation.map(Notation::of_subscription);
                let (mut envelope, lines, body) = from_neutral(neutral, notation);
                if neutral.destination.is_none() {
                    envelope.destination = (&terms.targets[0]).into();
                }
                let (lines, body, blob) = (lines.into(), Cow::Owned(body), neutral.blob());
                let mut parcel = Parcel { envelope, lines, body, blob };
                if matches!(neutral.body, Body::Text(_) | Body::NoText | Body::Empty)
                    && neutral.advice.is_none()
                {
                    terms.transformation.iter().for_each(|wanted| parcel.label(wanted));
                }
                (parcel, neutral.header)
            }
            Some(Foreign::Rejected) => {
                subscription.count_settled(&unsettled);
                return Ok(());
            }
        };
        with_scratch(|frame| {
            let (version, destination) = (self.version, parcel.envelope.destination);
            let mut out = start_message(frame, version, terms, &self.names, destination);
            match (terms.ack_mode, &terms.id) {
                (AckMode::Auto, _) => {}
                (_, Some(id)) if version == Version::V1_2 => {
                    out.put_joined(
                        "ack",
                        &[itoa::Buffer::new().format(number).as_bytes(), b"-", id],
                    );
                }
                _ => unsettled.key = key_of(parcel.envelope.id.as_bytes()),
            }
            parcel.put_headers(header, delivery, &self.names, &mut out);
            out.end();
            self.outbox.send(frame, &parcel.body, parcel.blob, output);
        });
        match terms.ack_mode {
            AckMode::Auto => subscription.accept(delivery.consumer, &unsettled, &mut self.client),
            _ => subscription.unsettled.push_back(unsettled),
        }
        Ok(())
    }

    pub fn end_browse(&mut self, consumer: ConsumerId, output: &mut Output) {
        let Some(subscription) = self.subscriptions.touch(consumer) else { return };
        if !subscription.end_browse() {
            return;
        }
        let (terms, mut frame) = (&subscription.terms, Vec::new());
        let destination = (&terms.targets[0]).into();
        let mut out = start_message(&mut frame, self.version, terms, &self.names, destination);
        out.put("message-id", "0");
        out.put("browser", "end");
        out.end();
        self.outbox.answer(&frame, output);
    }
}
