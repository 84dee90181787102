//! Checks passwords, and remembers those who have passed. Each of their requests is reviewed, so
//! a changed password or role counts at once.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ferrymq_broker::{Authenticator, BrokerError, Credentials, Identity, LoginAnswer, Quoted};
use parking_lot::Mutex;
use ring::hmac;
use ring::rand::{SystemRandom, generate};
use tokio::sync::oneshot;

use super::Role;
use super::passes::{Key, Passes};
use crate::error::{ApiError, ApiResult};
use crate::extract::blocking;

const SESSION_TIME: Duration = Duration::from_secs(12 * 3600);
/// A tool sends its password with each request, and a hash or a directory server is slow.
const BASIC_TIME: Duration = Duration::from_secs(60);

type Start = dyn Fn() -> Result<Arc<dyn Authenticator>, String> + Send + Sync;

/// Who may use the port.
pub struct Operators {
    /// It may block. It is called at the first login, so that an unused port costs no threads.
    pub start: Box<Start>,
    pub admin_roles: Vec<String>,
    /// In either list, `*` is everyone who has logged in.
    pub viewer_roles: Vec<String>,
    /// Whether one may log in from there.
    pub admits: Box<dyn Fn(IpAddr) -> bool + Send + Sync>,
}

struct Roll {
    operators: Operators,
    authenticator: Mutex<Option<Arc<dyn Authenticator>>>,
}

impl Roll {
    fn new(operators: Operators) -> Arc<Self> {
        Arc::new(Self { operators, authenticator: Mutex::default() })
    }

    fn started(&self) -> Result<Arc<dyn Authenticator>, String> {
        if let Some(known) = self.authenticator.lock().clone() {
            return Ok(known);
        }
        let fresh = (self.operators.start)()?;
        Ok(Arc::clone(self.authenticator.lock().get_or_insert(fresh)))
    }

    fn role_of(&self, identity: &Identity) -> Option<Role> {
        let has =
            |roles: &[String]| roles.iter().any(|it| it == "*" || identity.roles.contains(it));
        let Operators { admin_roles, viewer_roles, .. } = &self.operators;
        (has(admin_roles).then_some(Role::Admin)).or(has(viewer_roles).then_some(Role::Viewer))
    }
}

pub(crate) struct Gate {
    roll: Mutex<Arc<Roll>>,
    secret: OnceLock<hmac::Key>,
    sessions: Passes,
    basic: Passes,
    audit: Arc<ferrymq_broker::Audit>,
}

impl Gate {
    pub fn new(operators: Operators) -> Self {
        Self {
            roll: Mutex::new(Roll::new(operators)),
            secret: OnceLock::new(),
            sessions: Passes::lasting(SESSION_TIME),
            basic: Passes::lasting(BASIC_TIME),
            audit: Arc::default(),
        }
    }

    /// It may block.
    pub fn set_operators(&self, operators: Operators) {
        let (roll, is_in_use) = (Roll::new(operators), self.secret.get().is_some());
        if is_in_use && let Err(cause) = roll.started() {
            tracing::warn!("nobody can log in to the admin port: {cause}");
        }
        let _stopped_unlocked = std::mem::replace(&mut *self.roll.lock(), roll);
    }

    pub fn require_known_host(&self, host: IpAddr) -> ApiResult<()> {
        if (self.roll.lock().operators.admits)(host) {
            return Ok(());
        }
        let message = format!("the admin port is closed to {host}; add that to its allowed hosts");
        Err(ApiError::new(StatusCode::FORBIDDEN, "host_refused", message))
    }

    pub async fn admit_request(
        &self,
        user: String,
        password: Vec<u8>,
        peer: SocketAddr,
    ) -> ApiResult<(String, Role)> {
        // With the host in it, a guess from elsewhere cannot get past the back-off this way.
        let host = peer.ip().to_string();
        let key = self.key(&[host.as_bytes(), b" ", user.as_bytes(), b":", &password].concat())?;
        if let Some(known) = self.review(&self.basic, &key) {
            return Ok(known);
        }
        self.log_in(user, password, peer, (&self.basic, key)).await
    }

    /// Returns the session's token too.
    pub async fn open_session(
        &self,
        user: String,
        password: Vec<u8>,
        peer: SocketAddr,
    ) -> ApiResult<((String, Role), String)> {
        self.require_known_host(peer.ip())?;
        let token = URL_SAFE_NO_PAD.encode(random()?);
        let pass = (&self.sessions, self.key(token.as_bytes())?);
        Ok((self.log_in(user, password, peer, pass).await?, token))
    }

    pub fn resume(&self, token: &str) -> Option<(String, Role)> {
        self.review(&self.sessions, &self.key(token.as_bytes()).ok()?)
    }

    pub fn end_session(&self, token: &str) {
        self.key(token.as_bytes()).iter().for_each(|key| self.sessions.remove(key));
    }

    fn review(&self, passes: &Passes, key: &Key) -> Option<(String, Role)> {
        let (before, roll) = (passes.find(key, Instant::now())?, Arc::clone(&self.roll.lock()));
        let authenticator = roll.authenticator.lock().clone()?;
        let now = authenticator.review(&before).filter(|it| it.user == before.user);
        let verdict = now.and_then(|it| roll.role_of(&it).map(|role| (it.user, role)));
        verdict.or_else(|| {
            passes.remove(key);
            None
        })
    }

    async fn log_in(
        &self,
        user: String,
        password: Vec<u8>,
        peer: SocketAddr,
        (passes, key): (&Passes, Key),
    ) -> ApiResult<(String, Role)> {
        let roll = Arc::clone(&self.roll.lock());
        let starting = Arc::clone(&roll);
        let authenticator = blocking(move || starting.started()).await?.map_err(|cause| {
            self.audit.write_refusal(format_args!("nobody can log in to the admin port: {cause}"));
            let message = "the admin port's users cannot be read; the broker's log has the cause";
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "no_users", message)
        })?;
        let credentials = Credentials {
            user: Some(user),
            password: Some(password),
            certificate_subject: None,
            peer: peer.to_string(),
        };
        let (give, verdict) = oneshot::channel();
        let take = move |verdict| drop(give.send(verdict));
        let answer = LoginAnswer::audited(&self.audit, &credentials, " to the admin port", take);
        authenticator.log_in(credentials, answer);
        let identity = verdict.await.unwrap_or(Err(BrokerError::LoginsBusy))?;
        let Some(role) = roll.role_of(&identity) else {
            let user = Quoted(&identity.user);
            let message =
                format!("{user} has no role for the admin port; give it one (docs/admin.md)");
            self.audit.write_refusal(format_args!("refused a login from {peer}: {message}"));
            return Err(ApiError::new(StatusCode::FORBIDDEN, "no_role", message));
        };
        let user = identity.user.clone();
        passes.add(key, identity, Instant::now());
        Ok((user, role))
    }

    /// The time that looking it up takes then says nothing of a password or a token.
    fn key(&self, presented: &[u8]) -> ApiResult<Key> {
        let secret = match self.secret.get() {
            Some(secret) => secret,
            None => random()
                .map(|it| self.secret.get_or_init(|| hmac::Key::new(hmac::HMAC_SHA256, &it)))?,
        };
        hmac::sign(secret, presented).as_ref().try_into().map_err(ApiError::internal)
    }
}

fn random() -> ApiResult<[u8; 32]> {
    let bytes = generate(&SystemRandom::new());
    bytes.map(|it| it.expose()).map_err(|_| ApiError::internal("the system gives no random bytes"))
}
