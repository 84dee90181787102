//! Who may connect, and what they may do. Both can be swapped while connections are open: each
//! [`Client`](crate::Client) notices a new generation, and then looks at what it holds again.
//!
//! Checking a password is the work of an [`Authenticator`], on threads of its own.

mod audit;
mod expiry;
mod quotas;
mod rulebook;
mod shape;

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferrymq_message::Target;
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::mailbox::Mailbox;
use crate::queue::{Queue, QueueHandle};
use crate::{Broker, BrokerError, Notice, Right, Rights};
pub use audit::{AUDIT, Audit, Quoted, Verdicts};
pub(crate) use audit::{Actor, Entry};
pub(crate) use quotas::CREATORS_TABLE;
pub(crate) use rulebook::Rulebook;

/// What a connection logs in with. It has no `Debug`, which would show the password.
#[derive(Clone, Default)]
pub struct Credentials {
    pub user: Option<String>,
    pub password: Option<Vec<u8>>,
    /// Of a client certificate that has been verified.
    pub certificate_subject: Option<Arc<str>>,
    /// Where it comes from.
    pub peer: String,
}

pub struct Identity {
    pub user: String,
    pub roles: Vec<String>,
    /// What its [`Authenticator`] needs to review it. It is never a password that was sent.
    pub proof: Box<dyn Any + Send + Sync>,
    /// When it is to be reviewed, though nothing has changed.
    pub expires_at: Option<std::time::SystemTime>,
}

pub trait Authenticator: Send + Sync {
    /// It must not block.
    fn log_in(&self, credentials: Credentials, answer: LoginAnswer);

    /// What an earlier login, perhaps by another authenticator, comes to now. It must be quick.
    fn review(&self, identity: &Identity) -> Option<Identity>;

    /// It changes whenever reviews, or its rights, may come out differently.
    fn version(&self) -> u64;

    /// The `configured` ones together with its own, if it has any. It must be quick.
    fn rights(&self, _configured: &Rights) -> Option<Rights> {
        None
    }
}

type Verdict = Result<Identity, BrokerError>;
pub(crate) type VerdictSlot = Arc<Mutex<Option<Verdict>>>;

/// Dropping it says that the login could not be checked now.
pub struct LoginAnswer(Option<Box<Take>>);

/// It is also given the cause of a refusal, if there is one to log.
type Take = dyn FnOnce(Verdict, Option<&dyn Display>) + Send;

impl LoginAnswer {
    pub fn new(take: impl FnOnce(Verdict) + Send + 'static) -> Self {
        Self(Some(Box::new(move |verdict, _| take(verdict))))
    }

    pub(crate) fn into_slot(
        slot: &VerdictSlot,
        mailbox: &Arc<Mailbox>,
        audit: &Arc<Audit>,
        credentials: &Credentials,
    ) -> Self {
        let (slot, mailbox) = (Arc::clone(slot), Arc::clone(mailbox));
        Self::audited(audit, credentials, "", move |verdict| {
            *slot.lock() = Some(verdict);
            mailbox.post_and_wake(Notice::Room);
        })
    }

    /// The verdict is counted and logged even if nobody has waited for it. `place` follows the peer.
    pub fn audited(
        audit: &Arc<Audit>,
        credentials: &Credentials,
        place: &'static str,
        take: impl FnOnce(Verdict) + Send + 'static,
    ) -> Self {
        let audit = Arc::clone(audit);
        let claimed = credentials.user.as_deref().or(credentials.certificate_subject.as_deref());
        let (asker, peer) =
            (Actor(claimed, &credentials.peer).to_string(), credentials.peer.clone());
        Self(Some(Box::new(move |verdict, cause| {
            audit.logins.count(verdict.is_ok());
            match &verdict {
                Ok(Identity { user, .. }) => {
                    audit.write(
                        Entry::Login,
                        format_args!("{} has logged in from {peer}{place}", Quoted(user)),
                    );
                }
                Err(error) => {
                    let cause = cause.unwrap_or(error);
                    audit.write(
                        Entry::RefusedLogin,
                        format_args!("refused the login of {asker}{place}: {cause}"),
                    );
                }
            }
            take(verdict);
        })))
    }

    /// A refusal has no cause, so that no protocol can give one away.
    pub fn give(mut self, identity: Option<Identity>) {
        self.settle(identity.ok_or(BrokerError::LoginRefused), None);
    }

    /// Only the audit log gets the cause, in which any text of a user must have been escaped.
    pub fn refuse(mut self, cause: &dyn Display) {
        self.settle(Err(BrokerError::LoginRefused), Some(cause));
    }

    fn settle(&mut self, verdict: Verdict, cause: Option<&dyn Display>) {
        if let Some(take) = self.0.take() {
            take(verdict, cause);
        }
    }
}

impl Drop for LoginAnswer {
    fn drop(&mut self) {
        self.settle(Err(BrokerError::LoginsBusy), None);
    }
}

/// What is in force.
pub(crate) struct Regime {
    pub authenticator: Arc<dyn Authenticator>,
    /// Without one, whoever has logged in may do anything.
    pub rulebook: Option<Rulebook>,
    /// The rights without those of the authenticator, if that has any.
    configured: Option<Rights>,
}

#[derive(Default)]
pub(crate) struct Security {
    regime: Mutex<Option<Arc<Regime>>>,
    generation: AtomicU64,
    known_version: AtomicU64,
    /// By connection.
    pub identities: Mutex<HashMap<u64, Arc<Identity>>>,
    pub expiries: expiry::Expiries,
    pub audit: Arc<Audit>,
    pub ledger: Mutex<quotas::Ledger>,
}

impl Security {
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    pub fn regime(&self) -> Option<Arc<Regime>> {
        self.regime.lock().clone()
    }
}

/// What one connection may do.
#[derive(Clone)]
pub(crate) struct Clearance {
    pub regime: Arc<Regime>,
    /// Until it has one, it may do nothing.
    pub identity: Option<Arc<Identity>>,
}

impl Clearance {
    /// `queue` is one of the target's address.
    pub fn require(
        &self,
        right: Right,
        target: &Target,
        queue: Option<&str>,
    ) -> Result<(), BrokerError> {
        let identity = self.identity.as_ref().ok_or(BrokerError::LoginRefused)?;
        let rulebook = self.regime.rulebook.as_ref();
        if rulebook.is_none_or(|it| it.allows(identity, right, target, queue)) {
            return Ok(());
        }
        Err(BrokerError::Denied(format!(
            "the user '{}' is not authorized to {} {target}; grant that to one of its roles",
            identity.user.escape_debug(),
            right.verb(),
        )))
    }

    pub fn allows(clearance: Option<&Self>, right: Right, target: &Target) -> bool {
        clearance.is_none_or(|it| it.require(right, target, None).is_ok())
    }
}

impl Broker {
    /// With `None`, anyone may do anything. Without rights, anyone who has logged in may.
    pub fn set_security(&self, security: Option<(Arc<dyn Authenticator>, Option<&Rights>)>) {
        let regime = security.map(|(authenticator, rights)| {
            self.security.known_version.store(authenticator.version(), Relaxed);
            self.new_regime(authenticator, rights)
        });
        // Its authenticator may take a while to stop.
        let _replaced = std::mem::replace(&mut *self.security.regime.lock(), regime);
        self.begin_generation();
    }

    fn new_regime(
        &self,
        authenticator: Arc<dyn Authenticator>,
        own: Option<&Rights>,
    ) -> Arc<Regime> {
        let joined = own.and_then(|it| authenticator.rights(it));
        let configured = own.filter(|_| joined.is_some()).cloned();
        let rights = joined.or_else(|| own.cloned());
        let rulebook = rights.map(|it| Rulebook::new(it, self.settings().wildcards));
        Arc::new(Regime { authenticator, rulebook, configured })
    }

    /// It leaves alone a regime that a reload has put in place meanwhile.
    fn renew_rights(&self) {
        let Some(old) = self.security.regime().filter(|it| it.configured.is_some()) else { return };
        let new = self.new_regime(Arc::clone(&old.authenticator), old.configured.as_ref());
        if let Some(it) = self.security.regime.lock().as_mut().filter(|it| Arc::ptr_eq(it, &old)) {
            *it = new;
        }
    }

    pub fn requires_login(&self) -> bool {
        self.security.regime.lock().is_some()
    }

    pub(crate) fn notice_changed_users(&self) {
        self.wake_expired_logins();
        if let Some(version) = self.security.regime().map(|it| it.authenticator.version())
            && self.security.known_version.swap(version, Relaxed) != version
        {
            tracing::info!(target: AUDIT, "the users, their roles or the rights have changed");
            self.renew_rights();
            self.begin_generation();
        }
    }

    fn begin_generation(&self) {
        self.security.generation.fetch_add(1, Release);
        let mailboxes = Vec::from_iter(self.roster.mailboxes.lock().values().cloned());
        for mailbox in mailboxes.iter().filter_map(|it| it.upgrade()) {
            mailbox.post_and_wake(Notice::Room);
        }
    }

    /// Whether a consumer of the wildcard `pattern` may be given the queue `name`, which that
    /// matches as a text. The queue may stand for more than its name does.
    pub(crate) fn may_span(&self, pattern: &str, name: &str) -> bool {
        let Some(regime) = self.security.regime() else { return true };
        match &regime.rulebook {
            Some(rulebook) => rulebook.spans(pattern, name),
            // A reload may bring rights while the consumer lasts.
            None => Rulebook::new(Rights::default(), self.settings.wildcards).spans(pattern, name),
        }
    }

    /// Whether each of a queue's consumers may see the messages of `target`.
    pub(crate) fn may_show(&self, target: &Target, queue: &QueueHandle) -> bool {
        let Some(regime) = self.security.regime() else { return true };
        queue.inspect(Queue::consumer_stats).iter().all(|consumer| {
            let number = consumer.facts.connection.number;
            let identity = self.security.identities.lock().get(&number).cloned();
            let clearance = Clearance { regime: Arc::clone(&regime), identity };
            clearance.require(Right::Browse, target, None).is_ok()
        })
    }
}
