//! Asks modules in turn, by the control flags of JAAS.
//!
//! A review is the same walk without the password: it holds wherever the stored one is still the
//! one that the login matched.

use std::sync::Arc;

use ferrymq_broker::{Credentials, Identity};
use parking_lot::Mutex;

use crate::directory::{Directory, Stamp};
use crate::ldap::{Account, Realm};
use crate::password::{Fingerprint, Password};
use crate::tokens::{OTHER_ISSUER, TokenProof, Verifier};
use crate::{Control, Guests, LoadError, LoginModule, UserSource};

#[derive(Clone)]
pub(crate) struct Proof {
    pub user: Option<String>,
    has_password: bool,
    pub certificate_subject: Option<Arc<str>>,
    matched: Vec<Fingerprint>,
    token: TokenProof,
    pub accounts: Vec<Arc<Account>>,
    /// Its thread is one of those that wait for servers.
    pub may_wait: bool,
}

impl Proof {
    /// Some clients send empty texts where they have none.
    pub fn of(credentials: &Credentials) -> Self {
        Self {
            user: credentials.user.clone().filter(|it| !it.is_empty()),
            has_password: credentials.password.as_ref().is_some_and(|it| !it.is_empty()),
            certificate_subject: credentials.certificate_subject.clone(),
            matched: Vec::new(),
            token: TokenProof::default(),
            accounts: Vec::new(),
            may_wait: false,
        }
    }

    fn holds_for(&mut self, stored: &Password, given: Option<&[u8]>) -> bool {
        if given.is_some_and(|it| stored.accepts(it)) {
            self.matched.push(stored.fingerprint);
        }
        self.matched.contains(&stored.fingerprint)
    }
}

pub(crate) struct Module {
    settings: LoginModule,
    directory: Mutex<Arc<Directory>>,
    /// Of the files when they were last tried. It is held while they are read.
    stamp: Mutex<Stamp>,
    verifier: Verifier,
    pub realm: Option<Realm>,
}

/// The user and the roles, `None` for neither yes nor no, or the cause for the log.
pub(crate) type Opinion = Result<Option<(String, Vec<String>)>, &'static str>;

/// The login has come to a module that must ask a server.
pub(crate) struct MustWait;

impl Module {
    pub fn load(settings: &LoginModule) -> Result<Self, LoadError> {
        let stamp = Mutex::new(settings.source.stamp());
        let directory = Mutex::new(Arc::new(Directory::load(&settings.source)?));
        let verifier = Verifier::start(&settings.source)?;
        let realm = match &settings.source {
            UserSource::Ldap(users) => Some(Realm::start(users)?),
            _ => None,
        };
        Ok(Self { settings: settings.clone(), directory, stamp, verifier, realm })
    }

    /// Reads its files again if they have changed. Returns what they are like now.
    pub fn refresh(&self) -> Stamp {
        let mut known = self.stamp.lock();
        let stamp = self.settings.source.stamp();
        if std::mem::replace(&mut *known, stamp.clone()) != stamp {
            match Directory::load(&self.settings.source) {
                Ok(directory) => *self.directory.lock() = Arc::new(directory),
                Err(cause) => tracing::warn!("the users stay as they were, because {cause}"),
            }
        }
        [stamp, self.verifier.stamp()].concat()
    }

    pub fn takes_tokens(&self) -> bool {
        matches!(self.settings.source, UserSource::Tokens(_))
    }

    fn ask(&self, directory: &Directory, proof: &mut Proof, password: Option<&[u8]>) -> Opinion {
        let subject = proof.certificate_subject.clone().ok_or("it has no client certificate");
        let user = match &self.settings.source {
            UserSource::Listed(_) | UserSource::Passwords { .. } => {
                let user = proof.user.clone().ok_or("it names no user")?;
                let Some(stored) = directory.passwords.get(&user) else {
                    std::hint::black_box(
                        directory.decoy.as_ref().zip(password).map(|(it, given)| it.accepts(given)),
                    );
                    return Err("there is no such user");
                };
                proof.holds_for(stored, password).then_some(user).ok_or("the password is wrong")?
            }
            UserSource::Certificates(_) => {
                directory.user_of(&subject?).ok_or("no user has its certificate's subject")?.clone()
            }
            UserSource::Subjects => subject?.to_string(),
            UserSource::Tokens(settings) => {
                let is_needed =
                    [Control::Required, Control::Requisite].contains(&self.settings.control);
                return match self.verifier.ask(
                    settings,
                    &directory.keys,
                    &mut proof.token,
                    password,
                ) {
                    Ok(None) if is_needed => Err("it has no token"),
                    opinion => opinion,
                };
            }
            UserSource::Ldap(_) => return Err("only its server can tell"),
            UserSource::Guest { user, roles, admits } => {
                let is_guest = match admits {
                    Guests::Anyone => true,
                    Guests::WithoutPassword => !proof.has_password,
                    Guests::WithoutCredentials => !proof.has_password && proof.user.is_none(),
                };
                return Ok(is_guest.then(|| (user.clone(), roles.clone())));
            }
        };
        let roles = directory.roles_of(&user).to_vec();
        Ok(Some((user, roles)))
    }
}

/// Without a `password` it is a review. The user is that of the first module which accepts.
pub(crate) fn run(
    modules: &[Module],
    mut proof: Proof,
    password: Option<&[u8]>,
) -> Result<Result<Identity, &'static str>, MustWait> {
    let (mut users, mut roles) = (Vec::<String>::new(), Vec::new());
    let (mut veto, mut first_refusal) = (None, None);
    for module in modules {
        let (control, directory) = (module.settings.control, Arc::clone(&module.directory.lock()));
        if let UserSource::Passwords { lends_roles: true, .. } = module.settings.source {
            users.iter().for_each(|user| roles.extend_from_slice(directory.roles_of(user)));
        }
        let opinion = match &module.realm {
            Some(realm) => realm.consult(&mut proof, password, &users, &mut roles)?,
            None => module.ask(&directory, &mut proof, password),
        };
        match opinion {
            Ok(None) => {}
            Ok(Some((user, its_roles))) => {
                users.push(user);
                roles.extend(its_roles);
                if control == Control::Sufficient && veto.is_none() {
                    break;
                }
            }
            Err(cause) if control == Control::Requisite => return Ok(Err(veto.unwrap_or(cause))),
            Err(cause) if control == Control::Required => veto = veto.or(Some(cause)),
            // That a token is nobody's password says nothing.
            Err(cause) if module.takes_tokens() && cause != OTHER_ISSUER => {
                first_refusal = Some(cause)
            }
            Err(cause) => first_refusal = first_refusal.or(Some(cause)),
        }
    }
    let user = users.into_iter().next().ok_or(first_refusal.unwrap_or("no module accepts it"));
    roles.sort();
    roles.dedup();
    let expires_at = proof.token.expires_at.take();
    Ok(veto.map_or(user, Err).map(|user| Identity {
        user,
        roles,
        expires_at,
        proof: Box::new(proof),
    }))
}
