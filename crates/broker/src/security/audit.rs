//! The audit log: who has done what, and from where. Each entry is one `tracing` event.
//!
//! Refusals and changes of users are at the level `info`, and what was allowed at `debug`. Each
//! kind has its own rate, so that a flood of one hides no other.

use std::fmt::{self, Display, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tracing::{Level, debug, enabled, info};

use crate::broker::now;
use crate::{Broker, Change, ConnectionFacts, Event, EventKind, EventKinds, Observer, Outlet};

/// The target of the audit log's events.
pub const AUDIT: &str = "ferrymq::audit";
const MAX_SHOWN_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Login,
    RefusedLogin,
    Denial,
    Destination,
    Management,
}

impl Entry {
    const ALL: [Self; 5] =
        [Self::Login, Self::RefusedLogin, Self::Denial, Self::Destination, Self::Management];

    fn is_refusal(self) -> bool {
        matches!(self, Self::RefusedLogin | Self::Denial)
    }

    fn lines_per_second(self) -> u64 {
        if self.is_refusal() { 100 } else { 1000 }
    }

    fn subject(self) -> &'static str {
        match self {
            Self::Login => "logins",
            Self::RefusedLogin => "refused logins",
            Self::Denial => "denials",
            Self::Destination => "destinations",
            Self::Management => "management",
        }
    }
}

/// Since the start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Verdicts {
    pub allowed: u64,
    pub refused: u64,
}

#[derive(Default)]
pub(crate) struct Tally([AtomicU64; 2]);

impl Tally {
    pub fn count(&self, is_allowed: bool) {
        self.0[usize::from(is_allowed)].fetch_add(1, Relaxed);
    }

    pub fn read(&self) -> Verdicts {
        let [refused, allowed] = self.0.each_ref().map(|it| it.load(Relaxed));
        Verdicts { allowed, refused }
    }
}

#[derive(Default)]
struct Rate {
    second: u64,
    written: u64,
    left_out: u64,
}

impl Rate {
    fn admits(&mut self, second: u64, limit: u64) -> bool {
        if second != self.second {
            (self.second, self.written) = (second, 0);
        }
        let has_room = self.written < limit;
        *(if has_room { &mut self.written } else { &mut self.left_out }) += 1;
        has_room
    }

    /// It tells nothing while more may be left out within the same second.
    fn take_left_out(&mut self, second: u64, limit: u64) -> u64 {
        let is_flooded = second == self.second && self.written >= limit;
        if is_flooded { 0 } else { std::mem::take(&mut self.left_out) }
    }
}

#[derive(Default)]
pub struct Audit {
    pub(crate) logins: Tally,
    pub(crate) rights: Tally,
    rates: [Mutex<Rate>; Entry::ALL.len()],
}

impl Audit {
    /// Of a login.
    pub fn write_refusal(&self, line: fmt::Arguments<'_>) {
        self.write(Entry::RefusedLogin, line);
    }

    pub(crate) fn write(&self, entry: Entry, line: fmt::Arguments<'_>) {
        if !entry.is_refusal() && !enabled!(target: AUDIT, Level::DEBUG) {
            return;
        }
        // A flood that never pauses is reported by its own next second.
        self.report_gap(entry);
        if !self.rates[entry as usize].lock().admits(second(), entry.lines_per_second()) {
            return;
        }
        match entry.is_refusal() {
            true => info!(target: AUDIT, "{line}"),
            false => debug!(target: AUDIT, "{line}"),
        }
    }

    pub fn report_gaps(&self) {
        Entry::ALL.into_iter().for_each(|entry| self.report_gap(entry));
    }

    fn report_gap(&self, entry: Entry) {
        let (limit, subject) = (entry.lines_per_second(), entry.subject());
        let count = self.rates[entry as usize].lock().take_left_out(second(), limit);
        if count > 0 {
            info!(
                target: AUDIT,
                "the audit log lacks {count} line(s) about {subject}, beyond its {limit} a second"
            );
        }
    }
}

fn second() -> u64 {
    now().unix_ms() / 1000
}

/// A user's text between backticks. It cannot end them, or the line, and is cut short.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.floor_char_boundary(MAX_SHOWN_BYTES)];
        f.write_char('`')?;
        shown.chars().try_for_each(|it| match it {
            '`' => f.write_str("\\u{60}"),
            '"' | '\'' => f.write_char(it),
            _ => it.escape_debug().fmt(f),
        })?;
        f.write_str(if shown.len() < self.0.len() { "…`" } else { "`" })
    }
}

/// A user, if there is one, and where from.
pub(crate) struct Actor<'a>(pub Option<&'a str>, pub &'a str);

impl Display for Actor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(user) => write!(f, "{} from {}", Quoted(user), self.1),
            None => write!(f, "a client from {}", self.1),
        }
    }
}

/// Writes down which destinations and subscriptions come and go.
struct Registrar;

impl Observer for Registrar {
    fn interest(&self) -> EventKinds {
        let is_on = enabled!(target: AUDIT, Level::DEBUG);
        EventKinds::switched(&[(is_on, EventKind::Destination), (is_on, EventKind::Subscription)])
    }

    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>) {
        let broker = outlet.broker();
        match event {
            Event::Destination { change, target, by } => {
                broker.audit_change(*change, by.as_deref(), target);
            }
            Event::Subscription { change, name, topic, by } => {
                let subscription = format_args!("the subscription {} to {topic}", Quoted(name));
                broker.audit_change(*change, by.as_deref(), &subscription);
            }
            _ => {}
        }
    }
}

impl Broker {
    /// After the recovery, which creates nothing new.
    pub(crate) fn start_auditing(&self) {
        self.add_observer(Box::new(Registrar));
    }

    pub(crate) fn audit_change(
        &self,
        change: Change,
        by: Option<&ConnectionFacts>,
        what: &dyn Display,
    ) {
        let verb = if change == Change::Added { "created" } else { "deleted" };
        let actor = by.map(|it| Actor(it.user.as_deref(), &it.peer));
        let actor = actor.as_ref().map_or(&"the broker" as &dyn Display, |it| it);
        self.security.audit.write(Entry::Destination, format_args!("{actor} has {verb} {what}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_between_its_backticks() {
        assert_eq!(Quoted("a`\n\\'\u{202e}").to_string(), r"`a\u{60}\n\\'\u{202e}`");
        assert_eq!(Quoted(&"é".repeat(500)).to_string(), format!("`{}…`", "é".repeat(128)));
    }

    #[test]
    fn lines_beyond_the_rate_are_counted_and_reported_once_their_second_is_over() {
        let mut rate = Rate::default();
        assert_eq!((0..10).filter(|_| rate.admits(1, 3)).count(), 3);
        assert_eq!([1, 2, 2].map(|second| rate.take_left_out(second, 3)), [0, 7, 0]);
        assert!(rate.admits(2, 3));
    }
}
