//! The one management interface: figures, lists, and what an operator may do to messages and
//! clients. It knows no protocol's names for them.
//!
//! Addresses and queues are described by [`Broker::address_info`] and [`Broker::queue_info`], and
//! created and deleted through a [`Client`](crate::Client).

mod draft;
mod errand;
mod figures;
mod glimpse;
mod pass;
mod relocation;
mod rounds;
mod surroundings;
mod task;
mod usage;
mod whole;
mod why;

use std::task::Waker;

use ferrymq_message::{Destination, Message, MintedId};

use crate::address::Listed;
use crate::effects::Effects;
use crate::{Broker, BrokerError, ConsumerFacts, ConsumerId, Notice};
pub use draft::Draft;
pub use errand::Errand;
pub use figures::{AddressFigures, BrokerFigures, ConsumerFigures, QueueFigures};
pub use glimpse::Glimpse;
pub use pass::{Choice, Cursor};
pub use relocation::{Disposal, Skip};
pub use surroundings::Acceptor;
pub use task::{DeadLetterGroup, Progress, Report, Task};
pub use usage::{StoreFigures, Usage};
pub use whole::Whole;
pub(crate) use why::Undated;
pub use why::{Diagnosis, Dialect, Finding, Hindrance, QueueHealth, Severity};

impl Broker {
    pub fn management_address(&self) -> &str {
        &self.settings.management_address
    }

    pub(crate) fn listed(&self, queue: &str) -> Result<Listed, BrokerError> {
        self.table.read().find_queue(queue).ok_or_else(|| BrokerError::NoSuchQueue(queue.into()))
    }

    /// By its number. Returns whether there is one. It closes in its own time.
    pub fn close_connection(&self, number: u64) -> bool {
        self.dismiss(number, None)
    }

    /// Likewise. A protocol that cannot end one consumer closes its connection.
    pub fn close_consumer(&self, number: u64) -> bool {
        let consumer = self.consumers().into_iter().find(|it| it.id.number() == number);
        consumer.is_some_and(|it| self.dismiss(it.connection.number, Some(it.id)))
    }

    /// Closes its consumers. If it has none, only closing its connection can stop its sends.
    pub fn close_listed_session(&self, connection: u64, session: i64) -> bool {
        let mut its = self.consumers();
        its.retain(|it| (it.connection.number, it.options.session) == (connection, session));
        let closed = its.iter().filter(|it| self.dismiss(connection, Some(it.id)));
        closed.count() > 0 || self.close_connection(connection)
    }

    /// The caller wakes its connection, once it holds no lock.
    pub(crate) fn post_dismissal(&self, consumer: &ConsumerFacts) -> Option<Waker> {
        let mailbox = self.roster.mailboxes.lock().get(&consumer.connection.number)?.upgrade()?;
        mailbox.post(Notice::Dismissed { consumer: Some(consumer.id) })
    }

    fn dismiss(&self, connection: u64, consumer: Option<ConsumerId>) -> bool {
        let mailbox = self.roster.mailboxes.lock().get(&connection).and_then(|it| it.upgrade());
        mailbox.map(|it| it.post_and_wake(Notice::Dismissed { consumer })).is_some()
    }

    /// To every queue of a topic, unless it has none, or one is full.
    pub(crate) fn notify(
        &self,
        topic: &Destination,
        compose: impl FnOnce(MintedId<'_>) -> Option<Message>,
        effects: &mut Effects,
    ) {
        if let Some(route) = self.existing_route(topic)
            && !route.0.queues.read().is_empty()
            && !self.is_full(&route)
            && let Some(message) = compose(self.mint_id())
        {
            self.post(&route, message, effects);
        }
    }
}
