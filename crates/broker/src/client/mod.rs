//! One connection's way into the broker. Dropping it undoes all that the connection left open.

mod addressing;
mod aside;
mod consuming;
mod converting;
mod destinations;
mod hooks;
mod judging;
mod limiting;
mod listed_sessions;
mod login;
mod managing;
mod naming;
mod permits;
mod producing;
mod push_back;
mod sessions;
mod streaming;
mod subscribing;
mod transacting;
mod unfinished;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use ferrymq_message::Destination;
use ferrymq_store::{Confirm, QueueId, TransactionId};
use foldhash::{HashMap, HashSet};

use crate::effects::{Afterwards, Effects};
use crate::mailbox::Mailbox;
use crate::sessions::KeptSession;
use crate::transaction::Transaction;
use crate::{
    Broker, BrokerError, ConnectionFacts, ConnectionLimits, ConsumerId, Credit, DeliveryTag, Label,
    Notice, ProducerId, Ticket,
};
pub(crate) use aside::TOPIC as ASIDE_TOPIC;
use consuming::Attachment;
use converting::Converter;
pub use converting::Foreign;
use hooks::Agreed;
use login::Guard;
pub(crate) use login::OWNER_NOTE;
use managing::Cases;
pub use managing::{Case, Desk};
pub use producing::Outgoing;
use producing::Producer;
pub use subscribing::{ConsumerOptions, Source, SubscriptionTerms};
pub use transacting::Rollback;
pub(crate) use unfinished::{Holdup, Holdups, Uncommitted};

pub struct Client {
    broker: Arc<Broker>,
    facts: Arc<ConnectionFacts>,
    mailbox: Arc<Mailbox>,
    guard: Guard,
    agreed: Option<Box<Agreed>>,
    limits: ConnectionLimits,
    seat: Option<limiting::Seat>,
    consumers: HashMap<ConsumerId, Attachment>,
    producers: HashMap<ProducerId, Producer>,
    temporaries: HashSet<Destination>,
    /// The named queues that may end with it.
    own_queues: Vec<QueueId>,
    is_watching: bool,
    /// Among the broker's connections, however often it changes its client id.
    is_counted: bool,
    shares_client_id: bool,
    transactions: HashMap<TransactionId, Transaction>,
    /// The XA branches that it has joined, until it has heard how they ended.
    branches: HashSet<TransactionId>,
    /// Tickets that have not been taken back yet.
    open_tickets: usize,
    /// A congested store is going to announce room.
    awaits_store: bool,
    held: Vec<unfinished::Held>,
    converter: Converter,
    cases: Cases,
    session: Option<Box<KeptSession>>,
    effects: Effects,
    /// Consumers of sends whose producer waits for the sync. Writing to their sockets first would
    /// delay that sync; afterwards, it overlaps with the producer's next send.
    woken_by_flush: Vec<Waker>,
}

impl Broker {
    pub fn connect(self: &Arc<Self>, peer: String) -> Client {
        Client {
            broker: Arc::clone(self),
            facts: Arc::new(ConnectionFacts { number: self.next_id(), peer, ..Default::default() }),
            temporaries: HashSet::default(),
            own_queues: Vec::new(),
            is_watching: false,
            is_counted: false,
            shares_client_id: false,
            mailbox: Arc::default(),
            guard: Guard::default(),
            agreed: None,
            limits: ConnectionLimits::default(),
            seat: None,
            consumers: HashMap::default(),
            producers: HashMap::default(),
            transactions: HashMap::default(),
            branches: HashSet::default(),
            open_tickets: 0,
            awaits_store: false,
            held: Vec::new(),
            converter: Converter::default(),
            cases: Cases::default(),
            session: None,
            effects: Effects::default(),
            woken_by_flush: Vec::new(),
        }
    }
}

impl Client {
    pub fn broker(&self) -> &Broker {
        &self.broker
    }

    pub(crate) fn mailbox(&self) -> &Arc<Mailbox> {
        &self.mailbox
    }

    /// No other connection has it, before or after a restart. It is for making ids from.
    pub fn unique_name(&self) -> String {
        format!("{}-{}", self.broker.incarnation, self.facts.number)
    }

    pub fn client_id(&self) -> Option<&str> {
        self.facts.client_id.as_deref()
    }

    /// Takes a client id, after [`Client::log_in`]. A holder whose label has the same name is
    /// this very client, on a socket that it has given up, and gets [`Notice::Replaced`].
    pub fn identify(
        &mut self,
        client_id: &str,
        user: Option<String>,
        label: Label,
    ) -> Result<(), BrokerError> {
        let (user, incarnation) = (self.known_user(user)?, self.incarnation(&label.name));
        self.open_with_plugins((client_id, &user), |it| {
            it.release_client_id();
            it.broker.client_ids.claim(client_id, &incarnation, &it.facts.peer, &it.mailbox)
        })?;
        self.join_roster(client_id, user, label);
        Ok(())
    }

    /// Takes a client id together with any other connections that take it this way.
    pub fn identify_shared(
        &mut self,
        client_id: &str,
        user: Option<String>,
        label: Label,
    ) -> Result<(), BrokerError> {
        let user = self.known_user(user)?;
        self.open_with_plugins((client_id, &user), |it| {
            it.release_client_id();
            it.broker.client_ids.share(client_id, &it.facts.peer)
        })?;
        self.shares_client_id = true;
        self.join_roster(client_id, user, label);
        Ok(())
    }

    fn join_roster(&mut self, client_id: &str, user: Option<String>, label: Label) {
        let (broker, ConnectionFacts { number, peer, protocol, .. }) =
            (&self.broker, (*self.facts).clone());
        self.facts = Arc::new(ConnectionFacts {
            number,
            label,
            client_id: Some(client_id.into()),
            user,
            peer,
            protocol,
        });
        let is_new = !std::mem::replace(&mut self.is_counted, true);
        broker.roster.total_connections.fetch_add(is_new.into(), Relaxed);
        broker.roster.mailboxes.lock().insert(number, Arc::downgrade(&self.mailbox));
        broker.roster.connections.add(number, &self.facts, &broker.events);
        self.run_effects();
    }

    /// Moves the notices into `empty`. `waker` is woken by the next one.
    pub fn take_notices(&mut self, waker: &Waker, empty: &mut Vec<Notice>) {
        self.pursue_cases(waker);
        for consumer in self.mailbox.take(waker, empty) {
            self.resume(consumer);
        }
        self.guard_notices(empty);
        self.convert(empty, waker);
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

    /// Hands `ticket` back once all that any connection has done is durable.
    pub fn sync(&mut self, ticket: Ticket) -> Result<(), BrokerError> {
        self.complete(ticket, true)
    }

    /// Hands `ticket` back after the notices that are already on their way.
    pub fn echo(&mut self, ticket: Ticket) -> Result<(), BrokerError> {
        self.converter.keep_behind_deliveries(ticket);
        self.complete(ticket, false)
    }

    /// Whether something waits for a [`Client::flush`].
    pub fn needs_flush(&self) -> bool {
        self.effects.needs_flush
    }

    /// May sync on this thread. Let other connections take their turn first, to share the sync.
    pub fn flush(&mut self) {
        if std::mem::take(&mut self.effects.needs_flush) {
            self.broker.flush();
            self.woken_by_flush.drain(..).for_each(Waker::wake);
        }
    }

    /// Rolls back, unsubscribes, and gives up temporary destinations and the client id.
    /// `seen_until` says of each consumer which deliveries may have reached the application.
    pub fn leave(&mut self, seen_until: impl Fn(ConsumerId) -> DeliveryTag) {
        self.abandon_cases();
        self.end_holdups(None);
        let consumers: Vec<ConsumerId> = self.consumers.keys().copied().collect();
        // What one of them returns must not go to the next.
        consumers.iter().for_each(|consumer| self.grant(*consumer, Credit::default()));
        for transaction in self.transactions.keys().copied().collect::<Vec<_>>() {
            self.roll_back(transaction, Rollback::LeaveWithConsumer);
        }
        self.leave_branches();
        consumers.into_iter().for_each(|id| self.unsubscribe(id, seen_until(id)));
        for producer in self.producers.keys().copied().collect::<Vec<_>>() {
            self.remove_producer(producer);
        }
        self.abandon_queues();
        self.abandon_temporaries();
        self.close_session();
        self.unlist_sessions();
        self.leave_seat();
        self.release_client_id();
        self.tell_connection_closed();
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

    /// For work that hands its ticket back by itself, perhaps after later ones.
    fn promise(&self, ticket: Option<Ticket>) -> Afterwards {
        let mailbox = Arc::clone(&self.mailbox);
        Box::new(move || ticket.into_iter().for_each(|it| mailbox.post_and_wake(Notice::Done(it))))
    }

    fn announce(&self, notice: Notice) -> Confirm {
        let mailbox = Arc::clone(&self.mailbox);
        self.broker.once_durable(move || mailbox.post_and_wake(notice))
    }

    fn run_effects(&mut self) {
        self.broker.run(&mut self.effects);
    }

    fn release_client_id(&mut self) {
        if let Some(client_id) = &self.facts.client_id {
            let (broker, number, peer) = (&self.broker, self.facts.number, self.facts.peer.clone());
            match std::mem::take(&mut self.shares_client_id) {
                true => broker.client_ids.stop_sharing(client_id),
                false => broker.client_ids.release(client_id, &self.mailbox),
            }
            broker.roster.mailboxes.lock().remove(&number);
            broker.roster.connections.remove(number, &broker.events);
            let protocol = self.facts.protocol;
            self.facts = Arc::new(ConnectionFacts { number, peer, protocol, ..Default::default() });
            self.run_effects();
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.leave(|_| DeliveryTag::MAX);
        self.assume(None);
        self.flush();
    }
}
