//! Who may log in to the admin port.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ferrymq_login::{Control, LoginModule, LoginSettings, User, UserSource};

use super::SecuritySettings;
use super::hosts::Hosts;
use crate::classic::jetty_security::Constraint;
use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

/// Stands for everyone who has logged in.
pub(crate) const ANY_ROLE: &str = "*";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OperatorSettings {
    /// Each has one role, [`Self::ADMIN`] or [`Self::VIEWER`].
    pub users: Vec<User>,
    /// Without any, the roles are those of the broker's clients.
    pub modules: Vec<LoginModule>,
    pub admin_roles: Vec<String>,
    pub viewer_roles: Vec<String>,
    /// Without any, every host may come that is not denied.
    pub allowed_hosts: Vec<Hosts>,
    pub denied_hosts: Vec<Hosts>,
    /// Where a password is generated, if nobody else could log in.
    pub password_file: Option<PathBuf>,
}

impl OperatorSettings {
    /// No role in a file can start like these.
    pub const ADMIN: &str = "\0admin";
    pub const VIEWER: &str = "\0viewer";
    /// The user that a password alone is for.
    pub const OWNER: &str = "admin";
    pub const PASSWORD_VARIABLE: &str = "FERRYMQ_ADMIN_PASSWORD";

    pub fn admits(&self, host: IpAddr) -> bool {
        let has = |ranges: &[Hosts]| ranges.iter().any(|it| it.contains(host));
        (self.allowed_hosts.is_empty() || has(&self.allowed_hosts)) && !has(&self.denied_hosts)
    }

    fn has_roles(&self) -> bool {
        !(self.admin_roles.is_empty() && self.viewer_roles.is_empty())
    }

    /// The `owner` is asked first. Guests never get in, since the port always needs a password.
    pub fn login(&self, owner: Option<User>, clients: Option<&SecuritySettings>) -> LoginSettings {
        let listed = |users: Vec<User>| LoginModule {
            control: Control::Sufficient,
            source: UserSource::Listed(users),
        };
        let own = [Vec::from_iter(owner), self.users.clone()].into_iter();
        let of_clients = clients.filter(|_| self.modules.is_empty() && self.has_roles());
        let others = of_clients.map_or(&self.modules, |it| &it.login.modules).iter();
        let others = others.filter(|it| takes_passwords(it));
        let modules = own.filter(|it| !it.is_empty()).map(listed).chain(others.cloned()).collect();
        LoginSettings { modules, ..LoginSettings::default() }
    }
}

pub(crate) fn takes_passwords(module: &LoginModule) -> bool {
    use UserSource::{Certificates, Guest, Subjects};
    !matches!(module.source, Guest { .. } | Certificates(_) | Subjects)
}

#[derive(Default)]
pub(crate) struct OperatorsDraft {
    pub settings: OperatorSettings,
    /// Where the first of its users, modules or roles is.
    pub at: Option<usize>,
    /// It is a web server's, and may come to nobody without being wrong.
    pub is_taken_over: bool,
    pub constraints: Vec<Constraint>,
}

impl OperatorsDraft {
    pub fn add_module(&mut self, module: LoginModule, at: usize, report: &mut Report) {
        if let Err(problem) = module.source.check() {
            report.obstruct(at, problem.to_string());
        }
        self.at.get_or_insert(at);
        self.settings.modules.push(module);
    }

    pub fn add_hosts(&mut self, range: &Setting, is_allowed: bool) -> Outcome {
        let OperatorSettings { allowed_hosts, denied_hosts, .. } = &mut self.settings;
        let ranges = if is_allowed { allowed_hosts } else { denied_hosts };
        Hosts::read(range).map(|it| ranges.push(it))
    }

    /// Without a `directory`, no file may be written.
    pub fn finish(
        self,
        clients: Option<&SecuritySettings>,
        directory: Option<&Path>,
        report: &mut Report,
    ) -> OperatorSettings {
        let Self { mut settings, at, is_taken_over, .. } = self;
        if is_taken_over && (settings.modules.is_empty() || !settings.has_roles()) {
            (settings.modules, settings.admin_roles, settings.viewer_roles) = Default::default();
        }
        let of_clients = clients.iter().flat_map(|it| &it.login.modules);
        if settings.has_roles() && of_clients.filter(|it| takes_passwords(it)).eq(&settings.modules)
        {
            settings.modules.clear();
        }
        if let Err(problem) = UserSource::Listed(settings.users.clone()).check() {
            report.refuse(at, problem.to_string());
        }
        match (settings.has_roles(), settings.modules.is_empty()) {
            (true, true) if clients.is_none() => report.refuse(
                at,
                "the admin port has roles, and no login gives any; add a [[login]], or remove them",
            ),
            (false, false) => report.refuse(
                at,
                "no role may use the admin port; set `admin_roles` or `viewer_roles` in [admin]",
            ),
            _ => {}
        }
        let has_nobody = settings.login(None, clients).modules.is_empty();
        settings.password_file =
            directory.filter(|_| has_nobody).map(|it| it.join("admin-password"));
        settings
    }
}
