//! A consumer that has credit only while a request waits, and for one message. So one that is idle
//! keeps nothing of a queue from the others.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use ferrymq_broker::{
    Broker, BrokerError, Client, ConsumerId, ConsumerOptions, Credit, DeliveryTag, Download,
    Foreign, Label, Notice, Outcome, Source, is_pattern,
};
use ferrymq_message::{Destination, FormatTag};
use ferrymq_selector::Selector;
use tokio::time::{Instant, timeout_at};

use super::letter::Letter;
use crate::access::Caller;

/// No message is stored in it, so each is delivered in its neutral form.
const FORMAT: FormatTag = FormatTag(u8::MAX);
/// How soon a request that waits sees that the broker is stopping.
const WATCH_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Consumer {
    client: Client,
    id: ConsumerId,
    pub selector: Option<Arc<Selector>>,
    delivered: u64,
    is_drained: bool,
    is_dismissed: bool,
    /// Until it has been acknowledged.
    held: Option<(DeliveryTag, Letter)>,
}

impl Consumer {
    pub fn open(
        broker: &Arc<Broker>,
        caller: &Caller,
        client_id: Option<&str>,
        destination: &Destination,
        selector: Option<Arc<Selector>>,
    ) -> Result<Self, BrokerError> {
        let mut client = broker.connect_trusted(caller.peer.clone());
        client.speak(FORMAT);
        let label = Label { name: format!("ID:{}", client.unique_name()), detail: None };
        // The prefix keeps it from taking the client id of a JMS application.
        let client_id = format!("/api/message:{}", client_id.unwrap_or(&label.name));
        client.identify_shared(&client_id, Some(caller.user.clone()), label.clone())?;
        let names = Vec::from_iter(destination.address.split(',').map(|it| it.trim().to_owned()));
        let source = match (&names[..], destination.is_topic()) {
            ([name], _) if !is_pattern(name) => Source::Route(client.route(destination)?),
            (_, true) => Source::Topics(names),
            (_, false) => Source::Queues(names),
        };
        let options = ConsumerOptions { selector: selector.clone(), label, ..Default::default() };
        let id = client.subscribe(source, options)?;
        client.flush();
        let (delivered, is_drained, is_dismissed, held) = Default::default();
        Ok(Self { client, id, selector, delivered, is_drained, is_dismissed, held })
    }

    /// A message that is there already is found whatever the deadline, on the disk too.
    pub async fn receive(&mut self, deadline: Instant) -> Result<Option<Letter>, BrokerError> {
        let (mut asked_at, mut is_draining) = (None, false);
        self.is_drained = false;
        while self.held.is_none() && !self.is_drained && !self.is_dismissed {
            if self.client.broker().is_stopping() {
                return Err(BrokerError::Halted);
            }
            // A message that cannot be converted uses the credit up.
            if asked_at.replace(self.delivered) != Some(self.delivered) {
                self.client
                    .grant(self.id, Credit { messages: self.delivered + 1, bytes: u64::MAX });
                is_draining = false;
            }
            let now = Instant::now();
            if now >= deadline && !std::mem::replace(&mut is_draining, true) {
                self.client.drain(self.id);
            }
            let until = now + WATCH_PERIOD;
            let until = if is_draining { until } else { until.min(deadline) };
            let news = poll_fn(|context| match self.take_notices(context.waker()) {
                true => Poll::Ready(()),
                false => Poll::Pending,
            });
            let _ = timeout_at(until, news).await;
        }
        Ok(self.held.as_ref().map(|(_, letter)| letter.clone()))
    }

    pub fn download(
        &mut self,
        download: &mut Download,
        waker: &Waker,
    ) -> Result<Poll<Option<Bytes>>, BrokerError> {
        let chunk = self.client.download(download, waker);
        self.client.flush();
        chunk
    }

    pub fn acknowledge(&mut self) {
        if let Some((tag, _)) = self.held.take() {
            self.client.settle(self.id, tag..tag + 1, &Outcome::Accepted);
        }
        self.take_notices(Waker::noop());
    }

    /// Whether an operator or a policy has asked to close it.
    pub fn is_dismissed(&mut self) -> bool {
        self.take_notices(Waker::noop());
        self.is_dismissed
    }

    /// Returns whether there were any.
    fn take_notices(&mut self, waker: &Waker) -> bool {
        let mut notices = Vec::new();
        self.client.take_notices(waker, &mut notices);
        let has_news = !notices.is_empty();
        for notice in notices {
            match notice {
                Notice::Delivery(delivery) => {
                    self.delivered += 1;
                    if let Some(Foreign::Converted(message)) = delivery.foreign {
                        self.held = Some((delivery.tag, Letter::from(*message)));
                    }
                }
                Notice::Drained(_) => self.is_drained = true,
                Notice::Dismissed { .. } | Notice::TooSlow { .. } => self.is_dismissed = true,
                _ => {}
            }
        }
        self.client.pace_conversions(self.held.is_some(), waker);
        self.client.flush();
        has_news
    }
}

impl Drop for Consumer {
    /// Only a message that may have been written counts as redelivered.
    fn drop(&mut self) {
        let seen_until = self.held.as_ref().map_or(0, |(tag, _)| tag + 1);
        self.client.unsubscribe(self.id, seen_until);
    }
}
