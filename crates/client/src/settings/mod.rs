//! Reads a client's URI: where to connect, and how the connection is to behave.

mod endpoint;
mod failover;
mod jms;

use std::time::Duration;

use ferrymq_uri::{Options, UriError, Value, scheme_of};

pub(crate) use endpoint::Endpoint;
pub use endpoint::{Dial, InProcess};
pub(crate) use failover::Failover;
pub(crate) use jms::{Password, Settings};

/// The brokers that a connection may use.
#[derive(Debug)]
pub(crate) struct Route {
    /// Never empty.
    pub endpoints: Vec<Endpoint>,
    pub failover: Option<Failover>,
}

pub(crate) fn read(
    uri: &str,
    in_process: Option<&dyn InProcess>,
) -> Result<(Route, Settings), UriError> {
    let scheme = scheme_of(uri)?;
    // Without parentheses, an option's value would run on into the next broker.
    let is_bare_list =
        scheme == "failover" && uri.split('(').next().is_some_and(|it| it.contains(','));
    let (uri, mut options) = match is_bare_list {
        true => (uri.to_owned(), Options::default()),
        false => split_off_jms_options(uri.trim()),
    };
    let settings = Settings::read(&mut options);
    check(options)?;
    let route = if scheme == "failover" {
        failover::read(&uri, in_process)?
    } else {
        let endpoint = Endpoint::read(&uri, &Options::default(), in_process)?;
        Route { endpoints: vec![endpoint], failover: None }
    };
    Ok((route, settings))
}

/// It works on the text, since the rest of a `vm:` URI is handed on as text.
fn split_off_jms_options(uri: &str) -> (String, Options) {
    let mut depth = 0_usize;
    let query_at = uri.find(|c| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '?' && depth == 0
    });
    let Some(query_at) = query_at else { return (uri.to_owned(), Options::default()) };
    let query = uri[query_at + 1..].replace("&amp;", "&");
    // What has no value may be the rest of a password, and is refused without being shown.
    let is_jms = |option: &&str| option.trim().starts_with("jms.") || !option.contains('=');
    let (jms, others): (Vec<&str>, Vec<&str>) = query.split(['&', ';']).partition(is_jms);
    let separator = if others.is_empty() { "" } else { "?" };
    let rest = format!("{}{separator}{}", &uri[..query_at], others.join("&"));
    (rest, Options::parse(&jms.join("&")))
}

/// Refuses what is left over, and logs what has no effect.
fn check(options: Options) -> Result<(), UriError> {
    options.check()?.iter().for_each(|notice| tracing::warn!("{notice}"));
    Ok(())
}

/// Refuses `jms.*` options in the wrong place, and lets a misspelt option be taken for one.
fn refuse_jms_options(options: &mut Options) -> Result<(), UriError> {
    if options.names().any(|name| name.starts_with("jms.") || name.contains(".jms.")) {
        return Err(UriError::new(
            "`jms.*` options are those of the whole connection; write failover:(URI,URI)?jms.OPTION=VALUE",
        ));
    }
    Settings::read(options);
    Ok(())
}

/// Pauses that grow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Backoff {
    pub first: Duration,
    pub multiplier: f64,
    pub max: Duration,
}

impl Backoff {
    /// As good as for ever, and safe to add to an instant.
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

    /// Step 0 is the first.
    pub fn delay(&self, step: u32) -> Duration {
        let factor = self.multiplier.max(1.0).powf(step.into()).min(1e18);
        let delay = Duration::try_from_secs_f64(self.first.as_secs_f64() * factor);
        delay.unwrap_or(Duration::MAX).min(self.max).min(Self::LONGEST)
    }
}

pub(crate) fn milliseconds(value: &Value<'_>) -> Result<Duration, String> {
    value.milliseconds().map(Duration::from_millis)
}

/// -1 is without a limit.
pub(crate) fn count_or_unlimited(value: &Value<'_>) -> Result<Option<u32>, String> {
    value.integer(-1..=i32::MAX).map(|count| count.try_into().ok())
}

pub(crate) fn multiplier(value: &Value<'_>) -> Result<f64, String> {
    let number = value.text.trim().parse().ok().filter(|it| (1.0..=1e6).contains(it));
    number.ok_or_else(|| value.invalid("is not a multiplier; write a number from 1 to 1000000"))
}
