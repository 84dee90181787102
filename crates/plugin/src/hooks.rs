//! The trait that a plugin implements.

use std::ops::{BitOr, BitOrAssign};

use crate::{Connection, Consumer, Destination, Failure, Message, Queue, Refusal, Session};

/// Code that the broker calls as it works, the same for every protocol.
///
/// A hook whose name ends in `ing` comes before the operation, and may refuse it. The others are
/// told of what has happened. A hook that panics has [failed](Failure).
///
/// Hooks run on the broker's own threads, several at once, so they must be quick and must never
/// wait for the broker. Hand slow work to a thread of your own.
///
/// Each `…_opening` that has agreed is followed by exactly one `…_closed`, even if a later plugin
/// or the broker then refuses.
#[allow(unused_variables)]
pub trait Plugin: Send + Sync + 'static {
    /// For the log, the statistics and errors. It is asked once.
    fn name(&self) -> &str;

    /// Which hooks are to be called. It is asked once, and the others cost nothing.
    fn hooks(&self) -> Hooks;

    /// A client has logged in. Needs [`Hooks::CONNECTIONS`].
    fn connection_opening(&self, connection: &Connection) -> Result<(), Refusal> {
        Ok(())
    }

    /// It comes after the end of its sessions and consumers. Needs [`Hooks::CONNECTIONS`].
    fn connection_closed(&self, connection: &Connection) -> Result<(), Failure> {
        Ok(())
    }

    /// A STOMP or MQTT connection has exactly one. Needs [`Hooks::SESSIONS`].
    fn session_opening(&self, session: &Session) -> Result<(), Refusal> {
        Ok(())
    }

    /// Needs [`Hooks::SESSIONS`].
    fn session_closed(&self, session: &Session) -> Result<(), Failure> {
        Ok(())
    }

    /// A client has the right to a consumer or a browser. Needs [`Hooks::CONSUMERS`].
    fn consumer_opening(&self, consumer: &Consumer) -> Result<(), Refusal> {
        Ok(())
    }

    /// Needs [`Hooks::CONSUMERS`].
    fn consumer_closed(&self, consumer: &Consumer) -> Result<(), Failure> {
        Ok(())
    }

    /// A client has asked for a new destination, or has named one that does not exist. Needs
    /// [`Hooks::DESTINATIONS`].
    fn destination_creating(
        &self,
        creator: &Connection,
        destination: &Destination,
    ) -> Result<(), Refusal> {
        Ok(())
    }

    /// By a client, an operator, the configuration or the broker. Needs [`Hooks::DESTINATIONS`].
    fn destination_created(&self, destination: &Destination) -> Result<(), Failure> {
        Ok(())
    }

    /// Needs [`Hooks::DESTINATIONS`].
    fn destination_removed(&self, destination: &Destination) -> Result<(), Failure> {
        Ok(())
    }

    /// A client has the right to send `message`. What is changed in it is what later plugins,
    /// selectors, the store and consumers see. Needs [`Hooks::SEND`].
    fn message_sending(&self, sender: &Connection, message: &mut Message) -> Result<(), Refusal> {
        Ok(())
    }

    /// These queues have got it, which may be none. Needs [`Hooks::ROUTE`].
    fn message_routed(&self, message: &Message, queues: &[Queue]) -> Result<(), Failure> {
        Ok(())
    }

    /// It is on its way to a consumer, perhaps not for the first time. Needs [`Hooks::DELIVER`].
    fn message_delivered(&self, message: &Message, consumer: &Consumer) -> Result<(), Failure> {
        Ok(())
    }

    /// In a transaction this comes at the commit, and without the consumer if that has closed by
    /// then. Needs [`Hooks::ACKNOWLEDGE`].
    fn message_acknowledged(
        &self,
        message: &Message,
        consumer: Option<&Consumer>,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Its time to live has run out. Needs [`Hooks::EXPIRE`].
    fn message_expired(&self, message: &Message) -> Result<(), Failure> {
        Ok(())
    }
}

/// A set of a [`Plugin`]'s hooks, joined with `|`. The default is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hooks(u32);

impl Hooks {
    /// [`Plugin::connection_opening`] and [`Plugin::connection_closed`].
    pub const CONNECTIONS: Self = Self(1);
    /// [`Plugin::session_opening`] and [`Plugin::session_closed`].
    pub const SESSIONS: Self = Self(1 << 1);
    /// [`Plugin::consumer_opening`] and [`Plugin::consumer_closed`].
    pub const CONSUMERS: Self = Self(1 << 2);
    /// [`Plugin::destination_creating`], [`Plugin::destination_created`] and
    /// [`Plugin::destination_removed`].
    pub const DESTINATIONS: Self = Self(1 << 3);
    /// [`Plugin::message_sending`].
    pub const SEND: Self = Self(1 << 4);
    /// [`Plugin::message_routed`].
    pub const ROUTE: Self = Self(1 << 5);
    /// [`Plugin::message_delivered`].
    pub const DELIVER: Self = Self(1 << 6);
    /// [`Plugin::message_acknowledged`].
    pub const ACKNOWLEDGE: Self = Self(1 << 7);
    /// [`Plugin::message_expired`].
    pub const EXPIRE: Self = Self(1 << 8);
    /// Every hook, those of later releases included.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether it has all of `other`.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Hooks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Hooks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
