//! Logging in, and keeping up with changes to users and rights.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Target;
use foldhash::{HashMap, HashSet};

use super::Client;
use crate::security::{Actor, Clearance, VerdictSlot};
use crate::{
    Broker, BrokerError, ConsumerId, Credentials, Credit, Identity, LoginAnswer, Notice, Right,
};

/// The key of the note that names the user of a kept session. No protocol's starts with a NUL.
pub(crate) const OWNER_NOTE: &[u8] = b"\0owner";

#[derive(Default)]
pub(super) struct Guard {
    /// That of the broker's security when this was last brought up to date.
    generation: u64,
    /// `None` while the broker has no security.
    pub standing: Option<Box<Standing>>,
    /// It acts for the broker or for an operator, so nothing is denied. It notices no change
    /// meanwhile.
    pub is_trusted: bool,
    certificate_subject: Option<Arc<str>>,
}

pub(super) struct Standing {
    pub clearance: Clearance,
    login: Login,
    /// Where it has been found to be allowed to send.
    pub sends: HashSet<Target>,
    /// What each was allowed by.
    pub consumers: HashMap<ConsumerId, Vec<Need>>,
    /// They get nothing more, however long their protocol takes to close them.
    pub revoked: HashSet<ConsumerId>,
    pub will: Option<Target>,
}

pub(super) struct Need {
    pub right: Right,
    pub target: Target,
    pub queue: Option<String>,
}

#[derive(Default)]
enum Login {
    #[default]
    Idle,
    Asked(VerdictSlot),
    Answered(Result<Identity, BrokerError>),
}

impl Broker {
    /// For the broker's own work, which needs no login and no rights.
    pub fn connect_trusted(self: &Arc<Self>, peer: String) -> Client {
        let mut client = self.connect(peer);
        client.guard.is_trusted = true;
        client
    }
}

impl Client {
    /// Of a client certificate that has been verified. Each login is then made with it.
    pub fn set_certificate_subject(&mut self, subject: Option<Arc<str>>) {
        self.guard.certificate_subject = subject;
    }

    pub fn has_certificate(&self) -> bool {
        self.guard.certificate_subject.is_some()
    }

    /// After `Ok(false)`, take no input while [`Client::is_logging_in`], and then ask again with
    /// the same. A connection that has a client id cannot become another user.
    pub fn log_in(
        &mut self,
        user: Option<&str>,
        password: Option<&[u8]>,
    ) -> Result<bool, BrokerError> {
        self.refresh_guard();
        let Some(standing) = &mut self.guard.standing else { return Ok(true) };
        let identity = match std::mem::take(&mut standing.login) {
            Login::Answered(verdict) => verdict?,
            asked @ Login::Asked(_) => {
                standing.login = asked;
                return Ok(false);
            }
            Login::Idle => {
                let credentials = Credentials {
                    user: user.map(str::to_owned),
                    password: password.map(<[u8]>::to_vec),
                    certificate_subject: self.guard.certificate_subject.clone(),
                    peer: self.facts.peer.clone(),
                };
                let slot = VerdictSlot::default();
                let answer = LoginAnswer::into_slot(
                    &slot,
                    &self.mailbox,
                    &self.broker.security.audit,
                    &credentials,
                );
                standing.clearance.regime.authenticator.log_in(credentials, answer);
                standing.login = Login::Asked(slot);
                return Ok(false);
            }
        };
        if self.facts.client_id.is_some() {
            let is_same = self.facts.user.as_ref() == Some(&identity.user);
            return if is_same { Ok(true) } else { self.witness(Err(BrokerError::OtherUser)) };
        }
        let actor = Actor(Some(&identity.user), &self.facts.peer.clone());
        self.take_seat(&identity.user)
            .inspect_err(|cause| self.broker.audit_denial(actor, cause))?;
        self.assume(Some(identity));
        Ok(true)
    }

    /// It ends only in [`Client::take_notices`], and so never behind a session's back.
    pub fn is_logging_in(&self) -> bool {
        self.guard.standing.as_ref().is_some_and(|it| matches!(it.login, Login::Asked(_)))
    }

    /// The name that it goes by: the one that it `claims`, unless the broker has users.
    pub(super) fn known_user(
        &mut self,
        claims: Option<String>,
    ) -> Result<Option<String>, BrokerError> {
        match self.clearance() {
            None => Ok(claims),
            Some(Clearance { identity: Some(it), .. }) => Ok(Some(it.user.clone())),
            Some(_) => Err(BrokerError::LoginRefused),
        }
    }

    /// Only the same user may take a client id over.
    pub(super) fn incarnation(&self, name: &str) -> String {
        self.logged_in_user().map_or_else(|| name.to_owned(), |user| format!("{user:?}{name}"))
    }

    pub(super) fn logged_in_user(&self) -> Option<&str> {
        Some(&self.guard.standing.as_ref()?.clearance.identity.as_ref()?.user)
    }

    pub(super) fn note_session_owner(&mut self) {
        if let Some(user) = self.logged_in_user().filter(|_| !self.has_note(OWNER_NOTE)) {
            self.put_note(Bytes::from_static(OWNER_NOTE), Bytes::copy_from_slice(user.as_bytes()));
        }
    }

    /// `None` if nothing is denied.
    #[inline]
    pub(super) fn clearance(&mut self) -> Option<&Clearance> {
        self.refresh_guard();
        self.known_clearance()
    }

    /// As of the last [`Client::refresh_guard`].
    #[inline]
    pub(super) fn known_clearance(&self) -> Option<&Clearance> {
        self.guard.standing.as_ref().filter(|_| !self.guard.is_trusted).map(|it| &it.clearance)
    }

    #[inline]
    pub(super) fn refresh_guard(&mut self) {
        let generation = self.broker.security.generation();
        if generation != self.guard.generation && !self.guard.is_trusted {
            self.guard.generation = generation;
            self.reconsider();
        }
    }

    /// For notices that have just been taken. What was delivered after a change is then seen to
    /// come after it.
    #[inline]
    pub(super) fn guard_notices(&mut self, notices: &mut Vec<Notice>) {
        self.refresh_guard();
        let identity = self.guard.standing.as_ref().and_then(|it| it.clearance.identity.as_ref());
        if identity.is_some_and(|it| it.has_expired()) {
            self.reconsider();
        }
        let Some(standing) = &mut self.guard.standing else { return };
        if let Login::Asked(slot) = &standing.login
            && let Some(verdict) = { slot.lock().take() }
        {
            standing.login = Login::Answered(verdict);
        }
        if !standing.revoked.is_empty() {
            let revoked = &standing.revoked;
            notices
                .retain(|it| !matches!(it, Notice::Delivery(it) if revoked.contains(&it.consumer)));
        }
    }

    pub(super) fn forget_consumer_rights(&mut self, id: ConsumerId) {
        if let Some(standing) = &mut self.guard.standing {
            standing.consumers.remove(&id);
            standing.revoked.remove(&id);
        }
    }

    pub(super) fn assume(&mut self, identity: Option<Identity>) {
        let Some(standing) = &mut self.guard.standing else { return };
        standing.sends.clear();
        standing.clearance.identity = identity.map(Arc::new);
        let mut identities = self.broker.security.identities.lock();
        let before = match standing.clearance.identity.clone() {
            Some(identity) => identities.insert(self.facts.number, identity),
            None => identities.remove(&self.facts.number),
        };
        let now = standing.clearance.identity.as_deref();
        self.broker.security.expiries.replace(self.facts.number, before.as_deref(), now);
    }

    #[cold]
    fn reconsider(&mut self) {
        let Some(regime) = self.broker.security.regime() else {
            self.assume(None);
            self.guard.standing = None;
            return;
        };
        let standing = self.guard.standing.get_or_insert_with(|| {
            Box::new(Standing {
                clearance: Clearance { regime: Arc::clone(&regime), identity: None },
                login: Login::Idle,
                sends: HashSet::default(),
                consumers: HashMap::default(),
                revoked: HashSet::default(),
                will: None,
            })
        });
        let before = standing.clearance.identity.take();
        let identity = before
            .and_then(|it| regime.authenticator.review(&it).filter(|now| now.user == it.user));
        // One that is under way is made again, with the users of now.
        (standing.clearance.regime, standing.login) = (regime, Login::Idle);
        self.assume(identity);
        self.revoke_what_is_denied();
    }

    fn revoke_what_is_denied(&mut self) {
        let Some(standing) = &mut self.guard.standing else { return };
        let Standing { clearance, consumers, revoked, will, .. } = &mut **standing;
        let is_locked_out = clearance.identity.is_none();
        let mut denials = Vec::new();
        for (id, needs) in consumers.iter().filter(|_| !is_locked_out) {
            let require = |it: &Need| clearance.require(it.right, &it.target, it.queue.as_deref());
            if let Err(cause) = needs.iter().try_for_each(require)
                && revoked.insert(*id)
            {
                denials.push((Some(*id), cause));
            }
        }
        if is_locked_out && self.facts.client_id.is_some() {
            revoked.extend(self.consumers.keys());
            denials.push((None, BrokerError::LoginRevoked));
        }
        let stopped = Vec::from_iter(revoked.iter().copied());
        let is_denied = |it: &Target| clearance.require(Right::Send, it, None).is_err();
        if is_locked_out || will.as_ref().is_some_and(is_denied) {
            self.forget_will();
        }
        stopped.into_iter().for_each(|id| self.grant(id, Credit::default()));
        for (consumer, cause) in denials {
            self.audit_denial(&cause);
            self.mailbox.post_and_wake(Notice::Revoked { consumer, cause: Box::new(cause) });
        }
    }
}
