//! One connection's way into the broker. Dropping it undoes all that the connection left open.

mod consuming;
mod destinations;
mod producing;
mod transacting;

use std::sync::Arc;
use std::task::Waker;

use ferrymq_message::Destination;
use ferrymq_store::{Confirm, TransactionId};
use foldhash::{HashMap, HashSet};

use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::transaction::Transaction;
use crate::{Broker, BrokerError, ConsumerId, Credit, DeliveryTag, Notice, Ticket};
use consuming::Attachment;
pub use consuming::{ConsumerOptions, Source};
pub use producing::Outgoing;
pub use transacting::Rollback;

pub struct Client {
    broker: Arc<Broker>,
    /// Unique in the broker.
    connection: u64,
    /// Says where the connection comes from, in errors and logs.
    peer: String,
    mailbox: Arc<Mailbox>,
    client_id: Option<String>,
    consumers: HashMap<ConsumerId, Attachment>,
    temporaries: HashSet<Destination>,
    is_watching: bool,
    transactions: HashMap<TransactionId, Transaction>,
    /// Tickets that have not been taken back yet.
    open_tickets: usize,
    /// A congested store is going to announce room.
    awaits_store: bool,
    effects: Effects,
    /// Consumers of sends whose producer waits for the sync. Writing to their sockets first would
    /// delay that sync; afterwards, it overlaps with the producer's next send.
    woken_by_flush: Vec<Waker>,
}

impl Broker {
    pub fn connect(self: &Arc<Self>, peer: String) -> Client {
        Client {
            broker: Arc::clone(self),
            connection: self.next_id(),
            peer,
            temporaries: HashSet::default(),
            is_watching: false,
            mailbox: Arc::default(),
            client_id: None,
            consumers: HashMap::default(),
            transactions: HashMap::default(),
            open_tickets: 0,
            awaits_store: false,
            effects: Effects::default(),
            woken_by_flush: Vec::new(),
        }
    }
}

impl Client {
    pub fn broker(&self) -> &Broker {
        &self.broker
    }

    /// Takes a client id. A holder of the same `incarnation` is this very client on a socket
    /// that it has given up, and gets [`Notice::Replaced`].
    pub fn identify(&mut self, client_id: &str, incarnation: &str) -> Result<(), BrokerError> {
        self.release_client_id();
        self.broker.client_ids.claim(client_id, incarnation, &self.peer, &self.mailbox)?;
        self.client_id = Some(client_id.to_owned());
        Ok(())
    }

    /// Moves the notices into `empty`. `waker` is woken by the next one.
    pub fn take_notices(&mut self, waker: &Waker, empty: &mut Vec<Notice>) {
        for consumer in self.mailbox.take(waker, empty) {
            self.change(consumer, |_, _| {});
        }
        self.awaits_store = self.awaits_store && !empty.iter().any(|it| matches!(it, Notice::Room));
        if self.open_tickets > 0 {
            self.open_tickets -= empty.iter().filter(|it| matches!(it, Notice::Done(_))).count();
        }
    }

    /// Hands `ticket` back once all that this connection has done is durable.
    pub fn barrier(&mut self, ticket: Ticket) -> Result<(), BrokerError> {
        let needs_sync = std::mem::take(&mut self.effects.has_appended);
        self.complete(ticket, needs_sync)
    }

    /// Hands `ticket` back after the notices that are already on their way.
    pub fn echo(&mut self, ticket: Ticket) -> Result<(), BrokerError> {
        self.complete(ticket, false)
    }

    /// Whether something waits for a [`Client::flush`].
    pub fn needs_flush(&self) -> bool {
        self.effects.needs_flush
    }

    /// May sync on this thread. Let other connections take their turn first, to share the sync.
    pub fn flush(&mut self) {
        if std::mem::take(&mut self.effects.needs_flush) {
            self.broker.store.flush();
            self.woken_by_flush.drain(..).for_each(Waker::wake);
        }
    }

    /// Rolls back, unsubscribes, and gives up temporary destinations and the client id.
    /// `seen_until` says of each consumer which deliveries may have reached the application.
    pub fn leave(&mut self, seen_until: impl Fn(ConsumerId) -> DeliveryTag) {
        let consumers: Vec<ConsumerId> = self.consumers.keys().copied().collect();
        // What one of them returns must not go to the next.
        consumers.iter().for_each(|consumer| self.grant(*consumer, Credit::default()));
        for transaction in self.transactions.keys().copied().collect::<Vec<_>>() {
            self.roll_back(transaction, Rollback::LeaveWithConsumer);
        }
        consumers.into_iter().for_each(|id| self.unsubscribe(id, seen_until(id)));
        self.abandon_temporaries();
        self.release_client_id();
    }

    /// Hands a ticket back as soon as the earlier ones have been.
    fn complete(&mut self, ticket: Ticket, needs_sync: bool) -> Result<(), BrokerError> {
        if needs_sync || self.open_tickets > 0 {
            self.broker.append(&[], Some(self.announce(Notice::Done(ticket))))?;
            self.effects.needs_flush = true;
        } else {
            // There may be nothing to wait for only because the store refused it.
            self.broker.check_running()?;
            self.mailbox.post_and_wake(Notice::Done(ticket));
        }
        self.open_tickets += 1;
        Ok(())
    }

    /// Makes sure of a ticket whose request has, or has not, gone to the store with a confirm.
    fn track(&mut self, ticket: Option<Ticket>, is_stored: bool) -> Result<(), BrokerError> {
        match ticket {
            Some(_) if is_stored => {
                self.open_tickets += 1;
                self.effects.needs_flush = true;
                Ok(())
            }
            Some(ticket) => self.complete(ticket, false),
            None => Ok(()),
        }
    }

    fn announce(&self, notice: Notice) -> Confirm {
        let mailbox = Arc::clone(&self.mailbox);
        self.broker.once_durable(move || mailbox.post_and_wake(notice))
    }

    fn run_effects(&mut self) {
        self.broker.run(&mut self.effects);
    }

    fn release_client_id(&mut self) {
        if let Some(client_id) = self.client_id.take() {
            self.broker.client_ids.release(&client_id, &self.mailbox);
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.leave(|_| DeliveryTag::MAX);
        self.flush();
    }
}
