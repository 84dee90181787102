//! Opening and closing a connection and what belongs to it.

use std::sync::Arc;
use std::time::Duration;

use ferrymq_broker::Label;
use ferrymq_protocol::LoginDeadline;
use ferrymq_transport::Output;

use super::Fault;
use super::conversation::{Answer, Conversation, Turn};
use super::refusal::{Failure, Refusal};
use crate::codec::{
    CommandHeader, ConnectionControl, ConnectionId, ConnectionInfo, Identifier, RemoveInfo,
    SessionInfo, Text,
};

/// A `failover:` client that saw the socket close before it had read the refusal would try again.
const GRACE_AFTER_REFUSAL: Duration = Duration::from_secs(2);

pub(super) enum Stage {
    Anonymous,
    /// The command is handled again once its credentials have been checked.
    LoggingIn(Box<ConnectionInfo>),
    /// A `failover:` client may repeat a send whose confirm it missed.
    Connected {
        id: ConnectionId,
        may_repeat: bool,
    },
    /// The client has asked to close, and is answered once its parked sends have gone.
    Closing(CommandHeader),
    /// No more input will be handled.
    Ended,
}

impl Conversation {
    pub fn connect(
        &mut self,
        mut info: ConnectionInfo,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let id = info.id.clone().ok_or(Refusal::Missing("connection id"))?;
        match &self.stage {
            Stage::Anonymous => {}
            Stage::Connected { id: known, .. } if *known == id => return Ok(Answer::Now),
            _ => return Err(Refusal::Unsupported("several connections on one socket are").into()),
        }
        let incarnation = id.value.as_ref().ok_or(Refusal::Missing("connection id"))?;
        let client_id = info.client_id.as_ref().unwrap_or(incarnation).decode().into_owned();
        let user = info.user_name.as_ref().map(|name| name.decode().into_owned());
        let password = info.password.as_ref().map(Text::decode);
        match self.client.log_in(user.as_deref(), password.as_deref().map(str::as_bytes)) {
            Ok(true) => {}
            Ok(false) => {
                self.stage = Stage::LoggingIn(Box::new(info));
                return Ok(Answer::Arranged);
            }
            Err(cause) => {
                let soon = turn.now.instant + GRACE_AFTER_REFUSAL;
                self.login_deadline.due =
                    Some(self.login_deadline.due.map_or(soon, |it| it.min(soon)));
                return Err(cause.into());
            }
        }
        let (may_repeat, is_manageable) = (info.is_fault_tolerant, info.is_manageable);
        // Advisories carry it to other clients.
        info.password = Some(Text::default());
        info.client_ip = Some(format!("tcp://{}", self.outbox.peer()).as_str().into());
        let label = Label { name: incarnation.decode().into_owned(), detail: Some(Arc::new(info)) };
        self.client.identify(&client_id, user, label)?;
        self.stage = Stage::Connected { id, may_repeat };
        self.login_deadline = LoginDeadline::default();
        self.login_state.iter().for_each(|it| it.set_awaited(false));
        if is_manageable {
            self.describe_cluster(turn.output);
        }
        Ok(Answer::Now)
    }

    pub fn finish_login(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let info = match &self.stage {
            Stage::LoggingIn(info) if !self.client.is_logging_in() => (**info).clone(),
            _ => return Ok(()),
        };
        self.stage = Stage::Anonymous;
        let (header, result) = (info.header, self.connect(info, turn));
        self.conclude(header, result, turn)
    }

    /// It is only a number in its children's ids.
    pub fn add_session(&mut self, info: &SessionInfo) -> Result<Answer, Failure> {
        info.id.iter().try_for_each(|id| self.client.list_session(id.value))?;
        Ok(Answer::Now)
    }

    pub fn may_repeat(&self) -> bool {
        matches!(self.stage, Stage::Connected { may_repeat: true, .. })
    }

    fn describe_cluster(&mut self, output: &mut Output) {
        let (connected_brokers, reconnect_to) = (Some(Text::default()), Some(Text::default()));
        let alone = ConnectionControl { connected_brokers, reconnect_to, ..Default::default() };
        self.outbox.send(&alone, output);
    }

    /// Removing what does not exist succeeds, since a client may be cleaning up after a refusal.
    pub fn remove(&mut self, info: &RemoveInfo, turn: &mut Turn<'_>) -> Result<Answer, Failure> {
        let is_known = self.version >= RemoveInfo::FIRST_VERSION_WITH_LAST_DELIVERED
            && info.last_delivered != RemoveInfo::LAST_DELIVERED_UNKNOWN;
        let last_delivered = is_known.then_some(info.last_delivered);
        match info.id.as_ref().ok_or(Refusal::Missing("id"))? {
            Identifier::Producer(id) => self.remove_producer(id),
            Identifier::Consumer(id) => {
                self.remove_watchers(|watcher| watcher == id);
                self.remove_consumer(id, last_delivered);
            }
            Identifier::Session(id) => {
                self.remove_producers(|session| session == id.value);
                self.remove_watchers(|watcher| watcher.session == id.value);
                self.remove_session_consumers(id.value, last_delivered);
                self.client.unlist_session(id.value);
            }
            Identifier::Connection(_) if matches!(self.stage, Stage::Connected { .. }) => {
                self.discard_parked(|_| true, turn).map_err(Failure::Fatal)?;
                self.remove_producers(|_| true);
                self.leave(last_delivered);
                if self.parking.has_parked() {
                    self.stage = Stage::Closing(info.header);
                    return Ok(Answer::Arranged);
                }
                self.become_anonymous(turn);
            }
            Identifier::Connection(_) => {}
            _ => return Err(Refusal::Missing("id of something that can be removed").into()),
        }
        Ok(Answer::WhenDurable)
    }

    pub fn finish_closing(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        match self.stage {
            Stage::Closing(header) if !self.parking.has_parked() => {
                self.become_anonymous(turn);
                self.conclude(header, Ok(Answer::WhenDurable), turn)
            }
            _ => Ok(()),
        }
    }

    /// The socket counts against no user any more, so it may not stay for ever.
    fn become_anonymous(&mut self, turn: &Turn<'_>) {
        self.stage = Stage::Anonymous;
        self.login_deadline = LoginDeadline::start(&self.client, turn.now.instant);
    }

    /// The peer has gone. Returns whether it was still connected.
    pub fn end(&mut self) -> bool {
        // Otherwise each restart would bring prefetched messages nearer to being dead letters.
        self.leave(self.client.broker().is_stopping().then_some(RemoveInfo::NOTHING_DELIVERED));
        self.hand_over_parked();
        matches!(std::mem::replace(&mut self.stage, Stage::Ended), Stage::Connected { .. })
    }

    /// Gives up transactions, consumers, temporary destinations and the client id.
    pub fn leave(&mut self, last_delivered: Option<i64>) {
        self.remove_watchers(|_| true);
        self.abandon_transactions();
        self.abandon_consumers(last_delivered);
    }
}
