//! One LDAP login module: it checks logins, and keeps the roles of open connections up to date.
//!
//! After an outage has been noticed, logins are refused at once, and only the module's own thread
//! waits for the server.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Instant;

use ferrymq_uri::safe_text::{escape, quote};
use parking_lot::Mutex;

use super::periodic::{Periodic, RETRY_PERIOD};
use super::session::{Dialler, Failure, Session};
use super::{Dn, Users};
use crate::LoadError;
use crate::chain::{MustWait, Opinion, Proof};

const AWAY: &str = "the LDAP server cannot be reached";
/// The name in requests that are made only to be answered.
const NOBODY: &str = "ferrymq-nobody";

/// What the directory says of one login. It is watched for as long as a connection holds it.
pub(crate) struct Account {
    /// As it was asked for.
    name: String,
    /// As the directory spells that.
    user: String,
    dn: String,
    /// Otherwise it only lends roles.
    has_bound: bool,
    standing: Mutex<Standing>,
}

struct Standing {
    /// Those of the module that watches it, which a reload replaces.
    settings: Arc<Users>,
    /// `None` once the user is gone.
    roles: Option<Vec<String>>,
    in_doubt_since: Option<Instant>,
}

/// The user and the roles, or the cause for the log.
type Verdict = Result<(String, Vec<String>), &'static str>;

pub(crate) struct Realm {
    shared: Arc<Shared>,
    _watcher: Periodic,
}

struct Shared {
    settings: Arc<Users>,
    dialler: Dialler,
    is_away: AtomicBool,
    accounts: Mutex<Vec<Weak<Account>>>,
    version: AtomicU64,
}

impl Realm {
    pub fn start(settings: &Users) -> Result<Self, LoadError> {
        let shared = Arc::new(Shared {
            settings: Arc::new(settings.clone()),
            dialler: Dialler::new(&settings.server)?,
            is_away: AtomicBool::new(false),
            accounts: Mutex::default(),
            version: AtomicU64::new(0),
        });
        let (watched, period) = (Arc::clone(&shared), settings.server.refresh_period);
        let mut due = Instant::now() + period;
        let _watcher = Periodic::start(move || {
            if watched.is_away.load(Relaxed) {
                watched.probe();
            }
            if due <= Instant::now() && watched.check_accounts() {
                due = Instant::now() + period;
            }
            period.min(RETRY_PERIOD)
        })?;
        Ok(Self { shared, _watcher })
    }

    pub fn version(&self) -> u64 {
        self.shared.version.load(Acquire)
    }

    /// Without a `password` it is a review. It adds to `roles` those of the `earlier` users.
    pub fn consult(
        &self,
        proof: &mut Proof,
        password: Option<&[u8]>,
        earlier: &[String],
        roles: &mut Vec<String>,
    ) -> Result<Opinion, MustWait> {
        let Users { only_lends, lends_roles, .. } = *self.shared.settings;
        let own = proof.user.clone().filter(|_| !only_lends);
        let earlier = if lends_roles { earlier } else { &[] };
        if password.is_some() && (own.is_some() || !earlier.is_empty()) {
            if self.shared.is_away.load(Relaxed) {
                return Ok(Err(AWAY));
            } else if !proof.may_wait {
                return Err(MustWait);
            }
        }
        let mut ask = |name: &str, is_own: bool| match password {
            Some(password) => self.log_in(name, is_own.then_some(password), &mut proof.accounts),
            None => self.review(name, is_own, &proof.accounts),
        };
        for user in earlier {
            match ask(user, false) {
                Ok((_, lent)) => roles.extend(lent),
                Err(cause) => return Ok(Err(cause)),
            }
        }
        Ok(own.map(|name| ask(&name, true)).transpose())
    }

    /// Without a `password` it only finds the roles. What it accepts, it adds to `accounts`.
    fn log_in(
        &self,
        name: &str,
        password: Option<&[u8]>,
        accounts: &mut Vec<Arc<Account>>,
    ) -> Verdict {
        let shared = &self.shared;
        let account = shared.look_up(name, password).map_err(|failure| {
            shared.report(&failure, "a login is refused");
            if failure.is_outage { AWAY } else { "LDAP has failed, as the log says" }
        })??;
        let account = Arc::new(account);
        shared.watch(&account);
        accounts.push(account);
        self.review(name, password.is_some(), accounts)
    }

    /// The roles now of the one in `accounts` that this module, or its forerunner, has accepted.
    fn review(&self, name: &str, has_bound: bool, accounts: &[Arc<Account>]) -> Verdict {
        let own = &self.shared.settings;
        for account in accounts.iter().filter(|it| it.name == name && it.has_bound == has_bound) {
            let mut standing = account.standing.lock();
            let (urls, search) = (&standing.settings.server.urls, &standing.settings.user);
            if *search == own.user && urls.iter().any(|it| own.server.urls.contains(it)) {
                if !Arc::ptr_eq(&std::mem::replace(&mut standing.settings, Arc::clone(own)), own) {
                    self.shared.watch(account);
                }
                let roles = standing.roles.clone().ok_or("the user is gone from LDAP")?;
                return Ok((account.user.clone(), roles));
            }
        }
        Err("LDAP has not accepted it")
    }
}

impl Shared {
    fn look_up(
        &self,
        name: &str,
        password: Option<&[u8]>,
    ) -> Result<Result<Account, &'static str>, Failure> {
        let session = &mut self.dialler.open()?;
        let person = match self.settings.find(session, name)? {
            Ok(person) => person,
            Err(cause) => {
                // The refusal is to take as many requests as that of a wrong password.
                let decoy = Dn::parse(&format!("cn={NOBODY}")).unwrap_or_default();
                let decoy = session.in_full(&decoy.under(&self.settings.user.base));
                drop(password.map(|_| session.accepts(decoy.text(), NOBODY)));
                return Ok(Err(cause));
            }
        };
        if let Some(password) = password {
            if !session.accepts(&person.dn, str::from_utf8(password).unwrap_or_default())? {
                return Ok(Err("LDAP does not accept the password"));
            }
            session.bind_for_searches()?;
        }
        let roles = Some(self.settings.roles_of(session, &person)?);
        let settings = Arc::clone(&self.settings);
        let standing = Mutex::new(Standing { settings, roles, in_doubt_since: None });
        let (name, dn, has_bound) = (name.to_owned(), person.dn, password.is_some());
        Ok(Ok(Account { name, user: person.name, dn, has_bound, standing }))
    }

    fn watch(&self, account: &Arc<Account>) {
        let mut accounts = self.accounts.lock();
        if accounts.len() == accounts.capacity() {
            accounts.retain(|it| it.strong_count() > 0);
            let count = accounts.len();
            accounts.reserve(count);
        }
        accounts.push(Arc::downgrade(account));
    }

    fn report(&self, failure: &Failure, consequence: &str) {
        if !failure.is_outage {
            tracing::warn!("{consequence}, because LDAP has failed: {failure}");
        } else if !self.is_away.swap(true, Relaxed) {
            tracing::warn!("{AWAY}, so its users cannot log in: {failure}");
        }
    }

    fn probe(&self) {
        let answer = self.dialler.open().and_then(|mut it| self.settings.find(&mut it, NOBODY));
        if !answer.is_err_and(|it| it.is_outage) {
            self.is_away.store(false, Relaxed);
            tracing::warn!("the LDAP server answers again");
        }
    }

    /// Returns whether the server has been there for all of them.
    fn check_accounts(&self) -> bool {
        let mut by_name = HashMap::<String, Vec<Arc<Account>>>::new();
        let accounts = Vec::from_iter(self.accounts.lock().iter().filter_map(Weak::upgrade));
        accounts.into_iter().for_each(|it| by_name.entry(it.name.clone()).or_default().push(it));
        let mut session = None;
        for (name, accounts) in by_name {
            let shown = escape(&quote(&name));
            let answer = (!self.is_away.load(Relaxed)).then(|| self.ask_again(&mut session, &name));
            if let Some(Err(failure)) = &answer {
                self.report(failure, &format!("the roles of {shown} stay as they were"));
            }
            let answer = answer.and_then(Result::ok);
            let changed = accounts.iter().filter(|it| self.update(it, answer.as_ref())).count();
            if changed > 0 {
                self.version.fetch_add(1, Release);
                match answer {
                    Some(_) => tracing::info!("{shown} has changed in LDAP"),
                    None => tracing::warn!("{shown} is logged out: LDAP has failed for too long"),
                }
            }
        }
        !self.is_away.load(Relaxed)
    }

    /// A session is kept only while it works.
    fn ask_again<'a>(
        &'a self,
        kept: &mut Option<Session<'a>>,
        name: &str,
    ) -> Result<Finding, Failure> {
        let mut session = kept.take().map_or_else(|| self.dialler.open(), Ok)?;
        session.begin_task();
        let finding = match self.settings.find(&mut session, name)? {
            Ok(person) => Some((self.settings.roles_of(&mut session, &person)?, person.dn)),
            Err(_) => None,
        };
        *kept = Some(session);
        Ok(finding)
    }

    /// Returns whether its roles have changed.
    fn update(&self, account: &Account, answer: Option<&Finding>) -> bool {
        let mut standing = account.standing.lock();
        if standing.roles.is_none() || !Arc::ptr_eq(&standing.settings, &self.settings) {
            return false;
        }
        let roles = match answer {
            Some(finding) => {
                standing.in_doubt_since = None;
                // With another DN, the name is now somebody else's.
                finding.clone().filter(|(_, dn)| *dn == account.dn).map(|(roles, _)| roles)
            }
            None => {
                let doubt = standing.in_doubt_since.get_or_insert_with(Instant::now).elapsed();
                standing.roles.clone().filter(|_| doubt < self.settings.server.outage_limit)
            }
        };
        std::mem::replace(&mut standing.roles, roles) != standing.roles
    }
}

/// The roles and the DN, unless the user is gone.
type Finding = Option<(Vec<String>, String)>;
