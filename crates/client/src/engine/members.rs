//! What the broker is told of, and told of again after a failover: sessions, producers, consumers
//! and temporary destinations.
//!
//! Closing one ends it for the application at once. It is withdrawn from the broker only when
//! nothing depends on it any more.

use std::collections::BTreeSet;

use ferrymq_openwire::codec::{
    Command, CommandHeader, ConnectionId, ConsumerInfo, DestinationInfo, DestinationKind,
    Identifier, ProducerInfo, RemoveInfo, RemoveSubscriptionInfo, SessionId, SessionInfo,
    WireDestination,
};

use super::outbox::Purpose;
use super::{Engine, Key, Mode, Reply};
use crate::error::checked_text;
use crate::{Error, Result};

/// A new member, and the broker's answer to it.
pub(crate) type Announced = (Key, Reply);

#[derive(Clone)]
pub(super) enum Description {
    Session(SessionInfo),
    Producer(ProducerInfo),
    Consumer(Box<ConsumerInfo>),
    Temporary(WireDestination),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Announcing,
    Known,
    Withdrawing,
}

pub(super) struct Member {
    pub description: Description,
    pub session: Option<Key>,
    pub standing: Standing,
    is_closed: bool,
}

pub(super) struct SessionState {
    pub mode: Mode,
    /// Its producers and consumers that are not withdrawn yet.
    pub children: BTreeSet<Key>,
    pub transaction: Option<Key>,
    pub anonymous_producer: Option<Key>,
    is_closed: bool,
}

impl Description {
    fn announcement(self, header: CommandHeader, connection: Option<ConnectionId>) -> Command {
        match self {
            Self::Session(info) => Command::SessionInfo(SessionInfo { header, ..info }),
            Self::Producer(info) => Command::ProducerInfo(ProducerInfo { header, ..info }),
            Self::Consumer(info) => Command::ConsumerInfo(ConsumerInfo { header, ..*info }),
            Self::Temporary(it) => destination_info(header, connection, it, DestinationInfo::ADD),
        }
    }

    fn withdrawal(
        self,
        header: CommandHeader,
        connection: Option<ConnectionId>,
        last_delivered: i64,
    ) -> Command {
        let id = match self {
            Self::Session(info) => info.id.map(Identifier::Session),
            Self::Producer(info) => info.id.map(Identifier::Producer),
            Self::Consumer(info) => info.id.map(Identifier::Consumer),
            Self::Temporary(it) => {
                return destination_info(header, connection, it, DestinationInfo::REMOVE);
            }
        };
        Command::RemoveInfo(RemoveInfo { header, id, last_delivered })
    }
}

fn destination_info(
    header: CommandHeader,
    connection: Option<ConnectionId>,
    destination: WireDestination,
    operation: i8,
) -> Command {
    let destination = Some(destination);
    let info = DestinationInfo { header, connection, destination, operation, ..Default::default() };
    Command::DestinationInfo(info)
}

impl Engine {
    pub fn open_session(&mut self, mode: Mode) -> Result<Announced> {
        self.check_open()?;
        let key = self.next_key();
        let (children, transaction, anonymous_producer, is_closed) = Default::default();
        let state = SessionState { mode, children, transaction, anonymous_producer, is_closed };
        self.sessions.insert(key, state);
        let id = Some(SessionId { connection: Some(self.id.clone()), value: key });
        Ok(self.announce(key, None, Description::Session(SessionInfo { id, ..Default::default() })))
    }

    pub fn name_temporary(&mut self, kind: DestinationKind) -> WireDestination {
        let number = self.next_key();
        WireDestination { kind, name: format!("{}:{number}", self.id.decode()).as_str().into() }
    }

    pub fn open_temporary(&mut self, destination: WireDestination) -> Result<Announced> {
        self.check_open()?;
        let key = self.next_key();
        Ok(self.announce(key, None, Description::Temporary(destination)))
    }

    pub fn unsubscribe(&mut self, name: &str) -> Result<Reply> {
        self.check_open()?;
        let subscription_name = Some(checked_text("subscription's name", name)?);
        let (connection, client_id) = (self.connection_id(), Some(self.client_id.clone()));
        Ok(self.request(Purpose::Query, |header| {
            let info = RemoveSubscriptionInfo { header, connection, subscription_name, client_id };
            Command::RemoveSubscriptionInfo(info)
        }))
    }

    /// Its handle is gone.
    pub fn release_member(&mut self, key: Key) {
        self.close_member(key);
        self.dismissed.remove(&key);
    }

    pub fn close_member(&mut self, key: Key) {
        self.mark_closed(key);
        self.withdraw_closed();
        self.progress.notify_waiters();
    }

    /// Whether a close has nothing more to wait for, or only for the application itself.
    pub fn has_closed(&self, key: Key) -> bool {
        let Some(member) = self.members.get(&key) else { return true };
        let is_held = match &member.description {
            _ if member.standing != Standing::Known => false,
            Description::Consumer(_) | Description::Temporary(_) => true,
            Description::Producer(_) => false,
            Description::Session(_) => self.children_of(key).iter().any(|it| self.has_closed(*it)),
        };
        is_held || self.outbox.link.is_none()
    }

    pub(super) fn session(&mut self, key: Key) -> Result<&mut SessionState> {
        self.check_open()?;
        let session = self.sessions.get_mut(&key).filter(|session| !session.is_closed);
        session.ok_or_else(|| Error::closed("session"))
    }

    pub(super) fn children_of(&self, session: Key) -> Vec<Key> {
        self.sessions.get(&session).into_iter().flat_map(|it| &it.children).copied().collect()
    }

    pub(super) fn announce(
        &mut self,
        key: Key,
        session: Option<Key>,
        description: Description,
    ) -> Announced {
        if let Some(session) = session.and_then(|session| self.sessions.get_mut(&session)) {
            session.children.insert(key);
        }
        let reply = self.describe(Purpose::Announce(key), description.clone());
        let standing = Standing::Announcing;
        self.members.insert(key, Member { description, session, standing, is_closed: false });
        (key, reply)
    }

    /// Keys are in the order of making, so each member follows what it depends on.
    pub(super) fn restore_members(&mut self) {
        let known = self.members.iter().filter(|(_, member)| member.standing == Standing::Known);
        let known: Vec<_> = known.map(|(key, member)| (*key, member.description.clone())).collect();
        for (key, description) in known {
            self.describe(Purpose::Restore(key), description);
        }
    }

    pub(super) fn mark_closed(&mut self, key: Key) {
        let Some(member) = self.members.get_mut(&key).filter(|it| !it.is_closed) else { return };
        member.is_closed = true;
        if let Some(session) = self.sessions.get_mut(&key) {
            session.is_closed = true;
            self.children_of(key).into_iter().for_each(|child| self.mark_closed(child));
            self.abandon_transaction(key);
        } else if let Some(inbox) = self.inboxes.get_mut(&key) {
            inbox.close(&mut self.outbox);
        } else if let Some(producer) = self.producers.get_mut(&key) {
            producer.is_closed = true;
        }
        self.closing.push(key);
    }

    pub(super) fn withdraw_closed(&mut self) {
        // A session or a temporary destination may wait for one that comes later in the list.
        loop {
            let closing = std::mem::take(&mut self.closing);
            let count = closing.len();
            self.closing = closing.into_iter().filter(|key| !self.try_withdraw(*key)).collect();
            if self.closing.len() == count {
                return;
            }
        }
    }

    /// The broker does not have it, or no longer.
    pub(super) fn forget_member(&mut self, key: Key) {
        self.detach(key);
        self.members.remove(&key);
        self.sessions.remove(&key);
    }

    fn describe(&mut self, purpose: Purpose, description: Description) -> Reply {
        let connection = self.connection_id();
        self.request(purpose, |header| description.announcement(header, connection))
    }

    fn try_withdraw(&mut self, key: Key) -> bool {
        let Some(member) = self.members.get(&key) else { return true };
        let is_needed = match &member.description {
            _ if member.standing == Standing::Announcing => true,
            Description::Session(_) => {
                self.sessions.get(&key).is_some_and(|it| !it.children.is_empty())
            }
            // A broker recognises a repeated send only while it knows the producer.
            Description::Producer(_) => {
                self.producers.get(&key).is_some_and(|it| it.unconfirmed > 0)
            }
            Description::Consumer(_) => {
                self.inboxes.get(&key).is_some_and(|it| it.is_in_transaction())
            }
            Description::Temporary(name) => self.inboxes.values().any(|it| it.destination == *name),
        };
        if is_needed {
            return false;
        } else if self.outbox.active_link().is_none() {
            self.forget_member(key);
            return true;
        }
        let (description, connection) = (member.description.clone(), self.connection_id());
        let last_delivered = self.inboxes.get(&key).map(|inbox| inbox.last_delivered());
        let last_delivered = last_delivered.unwrap_or(RemoveInfo::NOTHING_DELIVERED);
        self.request(Purpose::Withdraw(key), |header| {
            description.withdrawal(header, connection, last_delivered)
        });
        self.detach(key);
        self.members.entry(key).and_modify(|member| member.standing = Standing::Withdrawing);
        true
    }

    fn detach(&mut self, key: Key) {
        let session = self.members.get(&key).and_then(|member| member.session);
        if let Some(session) = session.and_then(|session| self.sessions.get_mut(&session)) {
            session.children.remove(&key);
            session.anonymous_producer.take_if(|producer| *producer == key);
        }
        self.producers.remove(&key);
        if let Some(mut inbox) = self.inboxes.remove(&key) {
            inbox.wake();
        }
    }
}
