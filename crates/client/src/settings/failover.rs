//! `failover:(URI,URI)?OPTIONS`.

use std::time::Duration;

use ferrymq_uri::safe_text::quote;
use ferrymq_uri::{Composite, Options, UriError};

use super::endpoint::name_of;
use super::{Backoff, Endpoint, InProcess, Route, count_or_unlimited, milliseconds, multiplier};

#[derive(Debug, Clone)]
pub(crate) struct Failover {
    /// The pause between losing a connection and the first attempt.
    pub initial_delay: Duration,
    /// The pauses between attempts, each of which tries every broker.
    pub backoff: Backoff,
    pub max_attempts: Option<u32>,
    pub max_startup_attempts: Option<u32>,
    pub warn_every: u32,
    pub randomizes: bool,
    /// How long a call waits while there is no connection.
    pub timeout: Option<Duration>,
}

pub(super) fn read(uri: &str, in_process: Option<&dyn InProcess>) -> Result<Route, UriError> {
    let Composite { members, path, mut options, .. } = Composite::parse(uri)?;
    if members.is_empty() || !path.is_empty() {
        return Err(UriError::new("it is no list of brokers; write failover:(URI,URI)"));
    }
    super::refuse_jms_options(&mut options)?;
    let nested = options.split_off("nested.");
    let failover = Failover::read(&mut options);
    let has_priority = options.take("priorityBackup", |it| it.boolean()) == Some(true);
    let preferred = options.take("priorityURIs", |it| Ok(it.text.to_owned()));
    if !has_priority {
        options.notice("priorityURIs", "is not needed without priorityBackup=true");
    }
    super::check(options)?;

    let endpoints = members.iter().map(|member| Endpoint::read(member, &nested, in_process));
    let mut endpoints = endpoints.collect::<Result<Vec<_>, _>>()?;
    if endpoints.iter().all(Endpoint::is_in_process) {
        super::check(nested)?;
    }
    match preferred {
        _ if !has_priority => {}
        None => endpoints[0].is_preferred = true,
        Some(list) => list.split(',').try_for_each(|uri| prefer(uri.trim(), &mut endpoints))?,
    }
    Ok(Route { endpoints, failover: Some(failover) })
}

fn prefer(uri: &str, endpoints: &mut [Endpoint]) -> Result<(), UriError> {
    let name = name_of(uri);
    let Some(endpoint) = endpoints.iter_mut().find(|it| it.name == name) else {
        return Err(UriError::new(format!(
            "`priorityURIs` has {}, which is not in the list of brokers; add it there",
            quote(uri)
        )));
    };
    endpoint.is_preferred = true;
    Ok(())
}

impl Failover {
    fn read(options: &mut Options) -> Self {
        let mut delay = |name| options.take(name, milliseconds);
        let initial_delay = delay("initialReconnectDelay").unwrap_or(Duration::from_millis(10));
        // From nothing it could not grow.
        let first = delay("reconnectDelay").unwrap_or(initial_delay).max(Duration::from_millis(1));
        let max = delay("maxReconnectDelay").unwrap_or(Duration::from_secs(30));
        let mut factor = options.take("backOffMultiplier reconnectDelayExponent", multiplier);
        if options.take("useExponentialBackOff", |it| it.boolean()) == Some(false) {
            options.notice("backOffMultiplier", "is not needed with useExponentialBackOff=false");
            factor = Some(1.0);
        }
        let max_attempts = options.take("maxReconnectAttempts", count_or_unlimited).flatten();
        let at_startup = options.take("startupMaxReconnectAttempts", count_or_unlimited).flatten();

        options.not_needed(
            "trackMessages trackTransactionProducers maxCacheSize",
            "every send is kept until the broker confirms it",
        );
        options.not_needed("backup backupPoolSize", "a connection is opened when it is needed");
        options.take("updateURIsSupported reconnectSupported rebalanceUpdateURIs", |it| {
            it.require(false, "is not supported yet: only the listed brokers are used")
        });
        options.not_yet("updateURIsURL", "list the brokers in the URI");
        Self {
            initial_delay,
            backoff: Backoff { first, multiplier: factor.unwrap_or(2.0), max },
            max_attempts,
            max_startup_attempts: at_startup.or(max_attempts),
            warn_every: options
                .take("warnAfterReconnectAttempts", count_or_unlimited)
                .map_or(10, Option::unwrap_or_default),
            randomizes: options.take("randomize", |it| it.boolean()).unwrap_or(true),
            timeout: options.take("timeout", |it| it.time_limit()).flatten(),
        }
    }
}
