//! How a broker shares its store with others, and that while it is being read.

use ferrymq_artemis::{Pair, PublicAddress};
use ferrymq_store_sql::{Lease, SqlLocker};
use ferrymq_uri::Uri;

use crate::database::DatabaseDraft;
use crate::diagnostics::{Place, Report};
use crate::setting::{Outcome, Placed, Setting};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failover {
    pub role: FailoverRole,
    /// How long a start waits for the lock before it fails. `None` is for ever.
    pub max_wait_ms: Option<u64>,
    /// Whether a broker that has lost the lock becomes a standby. If not, it fails.
    pub restarts: bool,
    /// Whether a backup hands over to a primary that asks.
    pub allows_failback: bool,
    /// Whether it is then a standby. If not, it stops.
    pub restarts_after_failback: bool,
    /// Whether a backup may take over after this broker has been stopped on purpose.
    pub fails_over_on_stop: bool,
    /// How often a file's lock is checked while nothing is written.
    pub check_period_ms: Option<u64>,
    pub pair: Option<Pair>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailoverRole {
    /// It takes the lock when it can, and keeps it.
    Peer,
    /// It asks for the lock too.
    Primary,
    /// It leaves the lock to a primary that asks.
    Backup,
}

impl FailoverRole {
    pub(crate) const NAMES: [(&str, Self); 3] =
        [("peer", Self::Peer), ("primary", Self::Primary), ("backup", Self::Backup)];
}

impl Default for Failover {
    fn default() -> Self {
        Self {
            role: FailoverRole::Peer,
            max_wait_ms: None,
            restarts: true,
            allows_failback: true,
            restarts_after_failback: true,
            fails_over_on_stop: true,
            check_period_ms: None,
            pair: None,
        }
    }
}

#[derive(Default)]
pub(crate) struct FailoverDraft {
    pub settings: Failover,
    /// Where a `<locker>` of a database is chosen.
    pub database_locker_at: Place,
    check_period_ms: Option<Placed<u64>>,
    pub own: Option<Placed<PublicAddress>>,
    pub partner: Option<Placed<PublicAddress>>,
}

impl FailoverDraft {
    pub fn set_max_wait(&mut self, wait: &Setting, _: &mut Report) -> Outcome {
        wait.milliseconds_or_never().map(|ms| self.settings.max_wait_ms = ms)
    }

    /// With 0 Classic never checks, and FerryMQ does as often as by default.
    pub fn set_check_period(&mut self, period: &Setting, _: &mut Report) -> Outcome {
        self.check_period_ms = period.milliseconds_or_off()?.and_then(|ms| period.placed(ms));
        Ok(())
    }

    /// A database's lease takes its period from here.
    pub fn finish(
        mut self,
        is_persistent: bool,
        database: &mut DatabaseDraft,
        report: &mut Report,
    ) -> Failover {
        self.settings.pair = match (self.own.take(), self.partner.take()) {
            (Some(own), Some(partner)) => Some(Pair { own: own.value, partner: partner.value }),
            (Some(half), None) | (None, Some(half)) => {
                report.refuse(half.at, "`own_url` and `partner_url` go together; add the other");
                None
            }
            (None, None) => None,
        };
        if !is_persistent {
            return Failover::default();
        }
        if database.at.is_some() {
            self.check_period_ms
                .iter()
                .for_each(|it| set_renewal(&mut database.locker, it, report));
            // Two brokers without a lock would take the store from each other for ever.
            self.settings.restarts &= database.locker != SqlLocker::None;
        } else if let Some(at) = self.database_locker_at {
            let problem = "a journal can be locked only by its file, and this is a database's \
                           locker; remove it if the file system has locks";
            report.refuse(at, problem);
        } else {
            self.settings.check_period_ms = self.check_period_ms.map(|it| it.value);
        }
        self.settings
    }
}

fn set_renewal(locker: &mut SqlLocker, period: &Placed<u64>, report: &mut Report) {
    let SqlLocker::Lease(Lease { duration_ms, renewal_period_ms, .. }) = locker else {
        return report.notice(period.at, "this period is not needed: there is no lease to renew");
    };
    if period.value < *duration_ms {
        *renewal_period_ms = period.value;
        return;
    }
    let warning = format!(
        "a lease of {duration_ms} ms would end before a renewal after {} ms, so it is renewed \
         every {renewal_period_ms} ms; shorten this period",
        period.value
    );
    report.warn(period.at, warning);
}

pub(crate) const TRIES_OFTEN: &str = "a standby tries a file's lock every 50 ms";

/// `tcp://HOST:PORT` or `ssl://HOST:PORT`. Of an Artemis connector's options only `sslEnabled` counts.
pub(crate) fn public_address(url: &Setting) -> Result<Option<Placed<PublicAddress>>, String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("`{}` is not valid: {cause}", url.name);
    let Uri { scheme, location, mut options } = Uri::parse(url.text).map_err(|it| invalid(&it))?;
    let is_secure = match scheme.as_str() {
        "tcp" => options.take("sslEnabled", |it| it.boolean()).unwrap_or(false),
        "ssl" => true,
        _ => return Err(invalid(&"its scheme is neither tcp nor ssl; write tcp://HOST:PORT")),
    };
    let address = location.trim_end_matches('/').parse::<ferrymq_uri::Address>();
    Ok(url.placed(PublicAddress { address: address.map_err(|it| invalid(&it))?, is_secure }))
}
