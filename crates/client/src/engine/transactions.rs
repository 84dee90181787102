//! Transactions, local and XA.
//!
//! One that has lost any of its work is *doomed*: it takes no more, and can only roll back. It is
//! never replayed on another link, since what it received may have gone to somebody else.

use ferrymq_openwire::codec::{Command, LocalTransactionId, TransactionId, TransactionInfo};

use super::acks::Delivery;
use super::outbox::Purpose;
use super::{Engine, Key, Mode, Reply, Shared};
use crate::{Error, ErrorKind, Result};

pub(super) struct Transaction {
    pub id: TransactionId,
    pub doom: Option<Error>,
    /// Whether the broker has it, or will on the next link.
    pub is_begun: bool,
    /// Whether a prepare has been sent, after which it outlives a link.
    pub may_be_prepared: bool,
    /// Its begins and sends, any of which may yet be refused.
    pub unanswered: usize,
    /// By consumer.
    pub enlisted: Vec<(Key, Vec<Delivery>)>,
}

impl Transaction {
    pub fn new(id: TransactionId) -> Self {
        let (doom, is_begun, may_be_prepared, unanswered, enlisted) = Default::default();
        Self { id, doom, is_begun, may_be_prepared, unanswered, enlisted }
    }
}

impl Shared {
    /// Takes a step that ends the session's work, and gives `None` while sends are unanswered.
    pub async fn after_sends(
        &self,
        session: Key,
        step: impl Fn(&mut Engine) -> Result<Option<Reply>>,
    ) -> Result<Reply> {
        let mut first_seen = None;
        let mut attempt = |engine: &mut Engine, late: Option<&Error>| {
            let current = engine.session(session)?.transaction;
            // Otherwise the success of the next transaction would pass for this one's.
            if *first_seen.get_or_insert(current) != current {
                let cause = "another call on the session has ended it";
                return Err(Error::in_doubt(&Error::illegal_state(cause)));
            }
            current.zip(late).into_iter().for_each(|(key, late)| engine.doom(key, late));
            step(engine)
        };
        let limit = self.settings.request_timeout.map(|limit| (limit, "jms.requestTimeout"));
        let awaited = "answer to its sends";
        match self.until_within(limit, awaited, |it| attempt(it, None).transpose()).await {
            Err(late) if late.kind() == ErrorKind::Timeout => {
                attempt(&mut self.engine(), Some(&late))?.ok_or(late)
            }
            outcome => outcome,
        }
    }
}

impl Engine {
    /// Gives `None` while sends are unanswered, since the commit must not pass over a refusal.
    pub fn commit(&mut self, session: Key) -> Result<Option<Reply>> {
        let key = match self.local_transaction(session)? {
            Some(key) if self.is_awaiting_answers(key) => return Ok(None),
            Some(key) => key,
            None if self.has_taken(session) => self.begin_local(),
            None => return Ok(Some(Reply::DONE)),
        };
        if let Some(doom) = self.doom_of(key) {
            self.abandon_transaction(session);
            return Err(doom);
        }
        self.session(session)?.transaction = None;
        self.enlist_taken(session, key);
        Ok(Some(self.step(key, TransactionInfo::COMMIT_ONE_PHASE)))
    }

    pub fn roll_back(&mut self, session: Key) -> Result<Reply> {
        self.local_transaction(session)?;
        Ok(self.abandon_transaction(session))
    }

    /// Rolls back what the session is working in.
    pub(super) fn abandon_transaction(&mut self, session: Key) -> Reply {
        let state = self.sessions.get_mut(&session).filter(|it| it.mode.has_transactions());
        let Some((mode, key)) = state.map(|state| (state.mode, state.transaction.take())) else {
            return Reply::DONE;
        };
        // They have not been acknowledged in it, so the broker need not hear of them.
        self.redeliver_taken(session);
        let reply = key.map_or(Reply::DONE, |key| self.undo(key));
        match key {
            // It is kept, for the transaction manager to ask about.
            Some(key) if mode == Mode::Xa => self.doom(key, &Error::closed("session")),
            Some(key) => self.conclude(key, false),
            None => {}
        }
        self.withdraw_closed();
        reply
    }

    /// The transaction that the session's next send belongs to.
    pub(super) fn transaction_for_work(&mut self, session: Key) -> Result<Option<Key>> {
        let state = self.session(session)?;
        match (state.mode, state.transaction) {
            (Mode::Transacted, None) => {
                let key = Some(self.begin_local());
                self.session(session)?.transaction = key;
                Ok(key)
            }
            (Mode::Xa, None) => {
                Err(Error::illegal_state("the XA session is in no branch; call `start` first"))
            }
            (_, key) => Ok(key),
        }
    }

    pub(super) fn doom(&mut self, key: Key, cause: &Error) {
        if let Some(transaction) = self.transactions.get_mut(&key) {
            transaction.doom.get_or_insert_with(|| Error::rolled_back(cause));
        }
    }

    /// The link is going, and with it all that is not prepared.
    pub(super) fn doom_open_work(&mut self, cause: &Error) {
        let is_unnamed = |(key, it): (&Key, &super::members::SessionState)| {
            (it.mode == Mode::Transacted && it.transaction.is_none()).then_some(*key)
        };
        for session in self.sessions.iter().filter_map(is_unnamed).collect::<Vec<_>>() {
            if self.has_taken(session) {
                let key = self.name_local();
                self.sessions.entry(session).and_modify(|it| it.transaction = Some(key));
            }
        }
        for transaction in self.transactions.values_mut() {
            transaction.enlisted.clear();
            if !transaction.may_be_prepared {
                // Artemis keeps a branch until it is told, or until its own time limit.
                transaction.is_begun &= matches!(transaction.id, TransactionId::Xa(_));
                transaction.doom.get_or_insert_with(|| Error::rolled_back(cause));
            }
        }
    }

    pub(super) fn doom_of(&self, key: Key) -> Option<Error> {
        self.transactions.get(&key)?.doom.clone()
    }

    pub(super) fn is_awaiting_answers(&self, key: Key) -> bool {
        self.transactions.get(&key).is_some_and(|it| it.unanswered > 0 && it.doom.is_none())
    }

    pub(super) fn begin(&mut self, key: Key) -> Reply {
        let Some(transaction) = self.transactions.get_mut(&key) else { return Reply::DONE };
        transaction.is_begun = true;
        transaction.unanswered += 1;
        let id = Some(transaction.id.clone());
        self.request_step(Purpose::Begin(key), id, TransactionInfo::BEGIN)
    }

    pub(super) fn step(&mut self, key: Key, operation: i8) -> Reply {
        let id = self.transactions.get(&key).map(|transaction| transaction.id.clone());
        let is_xa = matches!(id, Some(TransactionId::Xa(_)));
        self.request_step(Purpose::Step { transaction: Some(key), operation, is_xa }, id, operation)
    }

    pub(super) fn request_step(
        &mut self,
        purpose: Purpose,
        transaction: Option<TransactionId>,
        operation: i8,
    ) -> Reply {
        let connection = self.connection_id();
        self.request(purpose, |header| {
            Command::TransactionInfo(TransactionInfo { header, connection, transaction, operation })
        })
    }

    /// Has the broker roll it back, if the broker has it. The engine's own record stays.
    pub(super) fn undo(&mut self, key: Key) -> Reply {
        let Some(it) = self.transactions.get_mut(&key).filter(|it| it.is_begun) else {
            return Reply::DONE;
        };
        it.is_begun = false;
        let (id, operation) = (Some(it.id.clone()), TransactionInfo::ROLLBACK);
        let purpose = Purpose::Step { transaction: None, operation, is_xa: false };
        let reply = self.request_step(purpose, id, operation);
        self.release_enlisted(key, false);
        reply
    }

    pub(super) fn enlist_taken(&mut self, session: Key, key: Key) {
        for consumer in self.children_of(session) {
            let inbox = self.inboxes.get_mut(&consumer).filter(|inbox| !inbox.taken.is_empty());
            if let (Some(inbox), Some(transaction)) = (inbox, self.transactions.get_mut(&key)) {
                if inbox.mode == Mode::Xa {
                    // The outcome may be long in coming, and the next branch needs messages.
                    inbox.extend_window(1, &mut self.outbox);
                }
                transaction
                    .enlisted
                    .push((consumer, inbox.enlist(&transaction.id, &mut self.outbox)));
            }
        }
    }

    /// Forgets a transaction whose outcome is known, or never will be.
    pub(super) fn conclude(&mut self, key: Key, is_committed: bool) {
        self.release_enlisted(key, is_committed);
        if let Some(Transaction { id: TransactionId::Xa(xid), .. }) = self.transactions.remove(&key)
        {
            self.branches.remove(&xid);
        }
    }

    fn release_enlisted(&mut self, key: Key, is_committed: bool) {
        let enlisted = self.transactions.get_mut(&key).map(|it| std::mem::take(&mut it.enlisted));
        for (consumer, deliveries) in enlisted.into_iter().flatten() {
            let Some(inbox) = self.inboxes.get_mut(&consumer) else { continue };
            inbox.enlisted = inbox.enlisted.saturating_sub(deliveries.len());
            if !is_committed {
                inbox.redeliver(deliveries, &mut self.outbox);
            }
        }
    }

    fn local_transaction(&mut self, session: Key) -> Result<Option<Key>> {
        let state = self.session(session)?;
        if state.mode != Mode::Transacted {
            return Err(Error::illegal_state(
                "the session has no local transactions; open it with `Acknowledge::Transacted`",
            ));
        }
        Ok(state.transaction)
    }

    fn has_taken(&self, session: Key) -> bool {
        let children = self.sessions.get(&session).into_iter().flat_map(|it| &it.children);
        children.filter_map(|key| self.inboxes.get(key)).any(|inbox| !inbox.taken.is_empty())
    }

    fn name_local(&mut self) -> Key {
        let key = self.next_key();
        let id = LocalTransactionId { value: key, connection: self.connection_id() };
        self.transactions.insert(key, Transaction::new(TransactionId::Local(id)));
        key
    }

    fn begin_local(&mut self) -> Key {
        let key = self.name_local();
        self.begin(key);
        key
    }
}
