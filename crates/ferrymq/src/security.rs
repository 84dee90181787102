//! Puts users and rights in force.

use std::sync::Arc;

use ferrymq_broker::{AUDIT, Broker, Differences, Right, Rights, RightsRule, RuleKind};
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
    let fix = security.map_or(Some("add users"), |SecuritySettings { login, rights }| {
        let is_open = |module: &LoginModule| match &module.source {
            UserSource::Guest { roles, .. } => rights.as_ref().is_none_or(|it| is_free(it, roles)),
            _ => false,
        };
        login.modules.iter().any(is_open).then_some("set rights that keep guests out")
    });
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

/// Whether a rule for every name lets one with these `roles` consume, or any rule lets it manage.
fn is_free(rights: &Rights, roles: &[String]) -> bool {
    let every_name = rights.wildcards.map_or('>', |it| it.any_words).to_string();
    rights.rules.iter().filter(|it| it.kind != RuleKind::Temporary).any(|rule| {
        let grants = |right| {
            let mut granted = rule.grants.get(&right).into_iter().flatten();
            granted.any(|it| it == RightsRule::ANY_ROLE || roles.contains(it))
        };
        grants(Right::Manage) || (rule.pattern == every_name && grants(Right::Consume))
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
        let guest = || UserSource::Guest {
            user: "g".into(),
            roles: vec!["guests".into()],
            admits: Guests::Anyone,
        };
        let granting = |pattern: &str, right, role: &str| {
            let grants = [(right, vec![role.to_owned()])].into();
            let rule = RightsRule { pattern: pattern.into(), grants, ..Default::default() };
            with(guest(), Some(Rights { rules: vec![rule], ..Default::default() }))
        };
        let cases = [
            None,
            with(guest(), None),
            granting(">", Right::Consume, "guests"),
            granting(">", Right::Consume, "*"),
            granting("activemq.management", Right::Manage, "guests"),
            granting(">", Right::Consume, "members"),
            granting("lobby.>", Right::Consume, "guests"),
            with(UserSource::Subjects, None),
        ];
        let counts = cases.map(|it| warnings(it.as_ref(), &connectors).count());
        assert_eq!(counts, [2, 2, 2, 2, 2, 0, 0, 0]);
    }
}
