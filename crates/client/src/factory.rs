//! Where connections come from.

use std::sync::Arc;

use crate::settings::{self, InProcess, Password, Route, Settings};
use crate::{Connection, Error, RedeliveryPolicy, Result, driver};

/// Connects to the broker at `url`. It is short for [`ConnectionFactory::new`] and
/// [`connect`](ConnectionFactory::connect).
pub async fn connect(url: impl AsRef<str>) -> Result<Connection> {
    ConnectionFactory::new(url)?.connect().await
}

/// A checked URI and the settings for connections to it.
///
/// ```no_run
/// # async fn example() -> ferrymq_client::Result<()> {
/// let url = "failover:(tcp://one:61616,tcp://two:61616)?jms.prefetchPolicy.all=10";
/// let factory = ferrymq_client::ConnectionFactory::new(url)?.credentials("app", "secret");
/// let connection = factory.connect().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct ConnectionFactory {
    route: Arc<Route>,
    settings: Settings,
}

impl ConnectionFactory {
    /// Reads a URI as ActiveMQ's Java client does: `tcp://`, `nio://`, `auto://`, `ssl://`,
    /// `udp://`, `http://`, `https://`, or `failover:(…)` around them, each with its options.
    ///
    /// With TLS, the broker's certificate must be for the URI's host, and come from an authority
    /// in `trustStorePath`, or else from one of the system's. `keyStorePath` gives the client a
    /// certificate. Those files are read here, and again at a connect if they have changed.
    ///
    /// ```
    /// let error = ferrymq_client::ConnectionFactory::new("tcp://localhost:61616?jms.clientId=a");
    /// assert!(error.unwrap_err().to_string().ends_with("did you mean `jms.clientID`?"));
    /// ```
    pub fn new(url: impl AsRef<str>) -> Result<Self> {
        Self::read(url.as_ref(), None)
    }

    /// Like `new`, and lets `dialer` serve `vm://`. It is no part of the stable API.
    #[doc(hidden)]
    pub fn with_in_process(url: impl AsRef<str>, dialer: Arc<dyn InProcess>) -> Result<Self> {
        Self::read(url.as_ref(), Some(&*dialer))
    }

    fn read(url: &str, in_process: Option<&dyn InProcess>) -> Result<Self> {
        let (route, settings) = settings::read(url, in_process).map_err(Error::uri)?;
        Ok(Self { route: Arc::new(route), settings })
    }

    /// Sets the user and the password.
    pub fn credentials(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.settings.user = Some(user.into());
        self.settings.password = Some(Password(password.into()));
        self
    }

    /// Sets the client id, which durable subscriptions belong to. One connection at a time may
    /// have it.
    pub fn client_id(mut self, client_id: impl Into<String>) -> Self {
        self.settings.client_id = Some(client_id.into());
        self
    }

    /// Sets the policy of consumers that are not given their own.
    pub fn redelivery_policy(mut self, policy: RedeliveryPolicy) -> Self {
        self.settings.redelivery = policy;
        self
    }

    /// Connects and logs in. The connection gets one task on the current tokio runtime.
    ///
    /// With `failover:` it keeps trying, unless `startupMaxReconnectAttempts`,
    /// `maxReconnectAttempts` or `timeout` is set.
    pub async fn connect(&self) -> Result<Connection> {
        Box::pin(driver::start(self.route.clone(), self.settings.clone()))
            .await
            .map(Connection::new)
    }
}
