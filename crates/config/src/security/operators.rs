//! Who may log in to the admin port.

use std::path::{Path, PathBuf};

use ferrymq_login::{Control, LoginModule, LoginSettings, User, UserSource};

use super::SecuritySettings;
use crate::diagnostics::Report;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OperatorSettings {
    /// Each has one role, [`Self::ADMIN`] or [`Self::VIEWER`].
    pub users: Vec<User>,
    /// Without any, the roles are those of the broker's clients.
    pub modules: Vec<LoginModule>,
    pub admin_roles: Vec<String>,
    pub viewer_roles: Vec<String>,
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
        let others = others.filter(|it| !matches!(it.source, UserSource::Guest { .. }));
        let modules = own.filter(|it| !it.is_empty()).map(listed).chain(others.cloned()).collect();
        LoginSettings { modules, ..LoginSettings::default() }
    }
}

#[derive(Default)]
pub(crate) struct OperatorsDraft {
    pub settings: OperatorSettings,
    /// Where the first of its users, modules or roles is.
    pub at: Option<usize>,
}

impl OperatorsDraft {
    pub fn add_module(&mut self, module: LoginModule, at: usize, report: &mut Report) {
        if let Err(problem) = module.source.check() {
            report.obstruct(at, problem.to_string());
        }
        self.at.get_or_insert(at);
        self.settings.modules.push(module);
    }

    /// Without a `directory`, no file may be written.
    pub fn finish(
        self,
        clients: Option<&SecuritySettings>,
        directory: Option<&Path>,
        report: &mut Report,
    ) -> OperatorSettings {
        let Self { mut settings, at } = self;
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
