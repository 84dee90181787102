//! Puts users and rights in force.

use std::sync::Arc;

use ferrymq_broker::{AUDIT, Broker, Differences};
use ferrymq_config::SecuritySettings;
use ferrymq_login::{LoginModule, Logins, UserSource};

use crate::running::Connector;
use crate::{Error, ErrorKind};

/// Users that have been read, so that putting them in force cannot fail.
pub(crate) struct Prepared<'a>(Arc<Logins>, &'a SecuritySettings);

impl<'a> Prepared<'a> {
    pub fn new(settings: &'a SecuritySettings) -> Result<Self, Error> {
        let logins = Logins::start(&settings.login).map_err(ErrorKind::Config.because())?;
        Ok(Self(Arc::new(logins), settings))
    }

    /// A start goes on without the rights in LDAP. Here that would close every consumer.
    pub fn for_reload(settings: &'a SecuritySettings) -> Result<Self, Error> {
        let it = Self::new(settings)?;
        match it
            .0
            .missed_rights()
            .map(|cause| format!("the rights in LDAP cannot be read: {cause}"))
        {
            Some(problem) => Err(Error::new(ErrorKind::Config, problem)),
            None => Ok(it),
        }
    }

    pub fn enforce(self, broker: &Broker) {
        broker.set_security(Some((self.0, self.1.rights.as_ref())));
    }
}

/// The users' files are read again even if the settings are the same. A file that has lost its
/// logins, perhaps by mistake, opens no running broker.
pub(crate) fn renew(
    broker: &Broker,
    before: Option<&SecuritySettings>,
    wanted: Option<Prepared<'_>>,
    differences: &mut Differences,
) {
    match wanted {
        Some(wanted) => {
            let has_changed = before != Some(wanted.1);
            differences.applied.extend(has_changed.then(|| "users and rights".into()));
            let outcome = if has_changed { "changed" } else { "are as before" };
            tracing::info!(target: AUDIT, "a reload has read the users and rights, whose settings {outcome}");
            wanted.enforce(broker);
        }
        None => differences.hold_back("letting anyone in", &broker.requires_login(), &false),
    }
}

pub(crate) fn warn_if_open(security: Option<&SecuritySettings>, connectors: &[Connector]) {
    warnings(security, connectors).for_each(|warning| tracing::warn!("{warning}"));
}

/// A guest who may do anything is no better than no login.
fn warnings(
    security: Option<&SecuritySettings>,
    connectors: &[Connector],
) -> impl Iterator<Item = String> {
    let is_guest = |it: &LoginModule| matches!(it.source, UserSource::Guest { .. });
    let fix = match security {
        None => Some("add users"),
        Some(SecuritySettings { login, rights: None, .. })
            if login.modules.iter().any(is_guest) =>
        {
            Some("add rights that keep guests out")
        }
        Some(_) => None,
    };
    let is_exposed =
        |it: &&Connector| it.address.is_some_and(|it| !it.ip().to_canonical().is_loopback());
    connectors.iter().filter(is_exposed).filter_map(move |Connector { url, .. }| {
        Some(format!(
            "NO AUTHENTICATION: anyone who can reach {url} can read, send and delete every message; \
             {} (docs/security.md), or listen on localhost",
            fix?
        ))
    })
}

#[cfg(test)]
mod tests {
    use ferrymq_login::{Control, Guests, LoginSettings};

    use super::*;

    #[test]
    fn a_listener_beyond_loopback_is_warned_of_if_anyone_may_do_anything() {
        let connectors = ["0.0.0.0:1", "[::]:1", "127.0.0.1:1", "[::ffff:127.0.0.1]:1", "vm"]
            .map(|it| Connector { name: it.into(), url: it.into(), address: it.parse().ok() });
        let with = |source, rights| {
            let modules = vec![LoginModule { control: Control::Sufficient, source }];
            Some(SecuritySettings {
                login: LoginSettings { modules, ..Default::default() },
                rights,
            })
        };
        let guest =
            || UserSource::Guest { user: "g".into(), roles: vec![], admits: Guests::Anyone };
        let cases = [
            None,
            with(guest(), None),
            with(guest(), Some(Default::default())),
            with(UserSource::Subjects, None),
        ];
        assert_eq!(cases.map(|it| warnings(it.as_ref(), &connectors).count()), [2, 2, 0, 0]);
    }
}
