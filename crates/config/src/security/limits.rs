//! The limits on each user and on each connection, in every dialect.

use ferrymq_broker::{Quota, Quotas};
use ferrymq_transport::Allowance;
use ferrymq_uri::{Options, Value};

use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::setting::{Outcome, Setting};

/// Each with its name in `ferrymq.toml`.
pub(crate) const QUOTAS: [(&str, Quota); 3] = [
    ("max_connections", Quota::Connections),
    ("max_sessions", Quota::Sessions),
    ("max_queues", Quota::Queues),
];

type Field = fn(&mut Allowance) -> &mut Option<u32>;

/// A listener's options. Classic has the first two, as attributes of its connector.
const ALLOWANCES: [(&str, Field); 5] = [
    ("maximumConsumersAllowedPerConnection", |it| &mut it.consumers),
    ("maximumProducersAllowedPerConnection", |it| &mut it.producers),
    ("maximumSessionsAllowedPerConnection", |it| &mut it.sessions),
    ("maximumTemporaryDestinationsAllowedPerConnection", |it| &mut it.temporaries),
    ("maximumTransactionsAllowedPerConnection", |it| &mut it.transactions),
];
const MOST: u32 = i32::MAX as u32;

/// One entry, while it is being read.
#[derive(Default)]
pub(crate) struct UserLimitDraft {
    /// Without one, it is for every user.
    user: Option<String>,
    quotas: Quotas,
}

impl UserLimitDraft {
    pub fn set_user(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        name.line_of_text().map(|it| self.user = Some(it.to_owned()))
    }

    /// -1 is no limit.
    pub fn set(&mut self, quota: Quota, count: &Setting) -> Outcome {
        self.quotas.insert(quota, count.integer(-1..=i32::MAX)?.try_into().ok());
        Ok(())
    }

    pub fn add_to(self, draft: &mut Draft, at: usize, report: &mut Report) {
        let limits = &mut draft.broker.user_limits;
        let whom = self.user.as_deref().map_or("every user".to_owned(), quote);
        let quotas = match self.user {
            Some(user) => limits.by_user.entry(user).or_default(),
            None => &mut limits.usual,
        };
        if !std::mem::replace(quotas, self.quotas).is_empty() {
            report.warn(at, format!("this replaces the earlier limits of {whom}; keep one entry"));
        }
        draft.security.limits_at.get_or_insert(at);
    }
}

pub(crate) fn set_login_timeout(draft: &mut Draft, time: &Setting, _: &mut Report) -> Outcome {
    time.integer(1..=3_600_000).map(|ms| draft.broker.login_timeout_ms = ms)
}

/// The greatest is how Classic says that there is none.
fn allowed(count: &Value<'_>) -> Result<Option<u32>, String> {
    Ok(Some(count.integer(0..=MOST)?).filter(|it| *it != MOST))
}

pub(crate) fn read_allowance(options: &mut Options) -> Allowance {
    let mut allowance = Allowance::default();
    for (name, field) in ALLOWANCES {
        options.set(name, field(&mut allowance), allowed);
    }
    allowance
}

/// From an attribute that is named like one of the options.
pub(crate) fn set_allowance(allowance: &mut Allowance, setting: &Setting) -> Outcome {
    let count = allowed(&Value { name: setting.name, text: setting.text })?;
    let named = ALLOWANCES.iter().filter(|(name, _)| *name == setting.name);
    named.for_each(|(_, field)| *field(allowance) = count.or(*field(allowance)));
    Ok(())
}

/// Those that are set, by the names of their options.
pub(crate) fn spell_allowance(
    mut allowance: Allowance,
) -> impl Iterator<Item = (&'static str, u32)> {
    ALLOWANCES.into_iter().filter_map(move |(name, field)| Some((name, (*field(&mut allowance))?)))
}
