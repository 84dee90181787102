//! Puts users and rights in force.

use std::sync::Arc;

use ferrymq_broker::{Authenticator, Broker};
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
