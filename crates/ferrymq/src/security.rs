//! Puts users and rights in force.

use std::sync::Arc;

use ferrymq_broker::{Authenticator, Broker, Differences};
use ferrymq_config::SecuritySettings;
use ferrymq_login::Logins;

use crate::running::Connector;
use crate::{Error, ErrorKind};

/// Users that have been read, so that putting them in force cannot fail.
pub(crate) struct Prepared<'a>(Arc<dyn Authenticator>, &'a SecuritySettings);

impl<'a> Prepared<'a> {
    pub fn new(settings: &'a SecuritySettings) -> Result<Self, Error> {
        let logins = Logins::start(&settings.login).map_err(ErrorKind::Config.because())?;
        Ok(Self(Arc::new(logins), settings))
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
            differences
                .applied
                .extend((before != Some(wanted.1)).then(|| "users and rights".into()));
            wanted.enforce(broker);
        }
        None => differences.hold_back("letting anyone in", &broker.requires_login(), &false),
    }
}

pub(crate) fn warn_if_open(broker: &Broker, connectors: &[Connector]) {
    let is_exposed =
        |it: &&Connector| it.address.is_some_and(|it| !it.ip().to_canonical().is_loopback());
    for connector in connectors.iter().filter(is_exposed).filter(|_| !broker.requires_login()) {
        tracing::warn!(
            "NO AUTHENTICATION: anyone who can reach {} can read, send and delete every message; \
             add users (docs/security.md), or listen on localhost",
            connector.url,
        );
    }
}
