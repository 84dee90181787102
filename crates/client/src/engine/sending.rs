//! Producers, and the window that bounds their unconfirmed sends.

use ferrymq_openwire::codec::{MessageId, ProducerId, ProducerInfo, WireDestination, WireMessage};
use tokio::time::Instant;

use super::members::Description;
use super::outbox::Purpose;
use super::{Announced, Engine, Key, Reply};
use crate::{Error, Result};

const WINDOW_MESSAGES: usize = 1024;
/// More than the fixed fields of a frame take.
const FIXED_FIELD_BYTES: usize = 256;

pub(super) struct ProducerState {
    id: ProducerId,
    last_sequence: i64,
    pub unconfirmed: usize,
    pub unconfirmed_bytes: usize,
    pub is_closed: bool,
}

impl Engine {
    /// Without a destination, each message names its own.
    pub fn open_producer(
        &mut self,
        session: Key,
        destination: Option<WireDestination>,
    ) -> Result<Announced> {
        self.session(session)?;
        let key = self.next_key();
        let id = ProducerId { connection: Some(self.id.clone()), session, value: key };
        let info = ProducerInfo { id: Some(id.clone()), destination, ..ProducerInfo::default() };
        let (last_sequence, unconfirmed, unconfirmed_bytes, is_closed) = Default::default();
        let state = ProducerState { id, last_sequence, unconfirmed, unconfirmed_bytes, is_closed };
        self.producers.insert(key, state);
        Ok(self.announce(key, Some(session), Description::Producer(info)))
    }

    /// Sends may follow at once, since the broker takes frames in order.
    pub fn anonymous_producer(&mut self, session: Key) -> Result<Key> {
        if let Some(key) = self.session(session)?.anonymous_producer {
            return Ok(key);
        }
        let (key, _) = self.open_producer(session, None)?;
        self.session(session)?.anonymous_producer = Some(key);
        Ok(key)
    }

    /// Takes the message out of `unsent`, unless the window is full.
    pub fn send(
        &mut self,
        key: Key,
        unsent: &mut Option<Box<WireMessage>>,
        started: Instant,
        stamp: &mut impl FnMut(&mut WireMessage),
    ) -> Result<Option<(MessageId, Reply)>> {
        self.check_open()?;
        let producer = self.producers.get_mut(&key).filter(|producer| !producer.is_closed);
        let producer = producer.ok_or_else(|| Error::closed("producer"))?;
        let has_room = producer.unconfirmed < WINDOW_MESSAGES
            && producer.unconfirmed_bytes < self.settings.window_bytes;
        let Some(mut message) = unsent.take_if(|_| has_room) else { return Ok(None) };

        producer.last_sequence += 1;
        let session = producer.id.session;
        message.producer = Some(producer.id.clone());
        let id = MessageId {
            producer: message.producer.clone(),
            producer_sequence: producer.last_sequence,
            ..MessageId::default()
        };
        message.id = Some(id.clone());
        stamp(&mut message);

        let bytes = self.checked_size(&message)?;
        let transaction = self.transaction_for_work(session)?;
        if let Some(transaction) = transaction.and_then(|key| self.transactions.get_mut(&key)) {
            if transaction.doom.is_some() {
                // The commit reports it, so that there is one place to start again from.
                return Ok(Some((id, Reply::DONE)));
            }
            transaction.unanswered += 1;
            message.transaction = Some(transaction.id.clone());
        }
        if let Some(producer) = self.producers.get_mut(&key) {
            producer.unconfirmed += 1;
            producer.unconfirmed_bytes += bytes;
        }
        let purpose = Purpose::Send { producer: key, bytes, transaction };
        Ok(Some((id, self.request_send(purpose, message, started))))
    }

    /// A send has found no room in time, and its transaction must not commit without it.
    pub fn miss_send(&mut self, key: Key, cause: &Error) {
        let Some(session) = self.producers.get(&key).map(|it| it.id.session) else { return };
        if let Ok(Some(transaction)) = self.transaction_for_work(session) {
            self.doom(transaction, cause);
        }
    }

    /// A broker closes the connection on a frame that is too large.
    fn checked_size(&self, message: &WireMessage) -> Result<usize> {
        let WireMessage { content, properties, destination, reply_to, .. } = message;
        let names = [destination, reply_to].into_iter().flatten().map(|it| &it.name);
        let headers = [&message.correlation_id, &message.jms_type, &message.group];
        let texts = headers.into_iter().flatten().chain(names).chain([&self.id; 3]);
        let bytes = FIXED_FIELD_BYTES
            + texts.map(|text| text.as_bytes().len()).sum::<usize>()
            + [content, properties].into_iter().flatten().map(|it| it.len()).sum::<usize>();
        let limit = self.outbox.max_outgoing_bytes;
        if bytes > limit {
            return Err(Error::invalid(format_args!(
                "the message takes about {bytes} bytes, and a frame may have {limit}; send less, \
                 or raise wireFormat.maxFrameSize on both sides"
            )));
        }
        Ok(bytes)
    }
}
