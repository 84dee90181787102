//! The small parts of a finding's sentences.

use super::{Dialect, Inquiry};
use crate::{ConnectionFacts, ConsumerFacts, Quoted};

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `3 messages wait`, from the verb's two forms.
pub(super) fn messages_that(count: u64, [one, many]: [&str; 2]) -> String {
    format!("{} {}", counted(count, "message"), if count == 1 { one } else { many })
}

pub(super) fn span(ms: u64) -> String {
    match ms / 1000 {
        0 => "less than a second".to_owned(),
        seconds @ ..120 => counted(seconds, "second"),
        seconds @ ..7200 => counted(seconds / 60, "minute"),
        seconds @ ..172_800 => counted(seconds / 3600, "hour"),
        seconds => counted(seconds / 86_400, "day"),
    }
}

pub(super) fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) if bytes.trailing_zeros() >= shift => {
            format!("{} {unit}", bytes >> shift)
        }
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => counted(bytes, "byte"),
    }
}

pub(super) fn client(connection: &ConnectionFacts) -> String {
    let mut text = match &connection.client_id {
        Some(id) => format!("client id {}", Quoted(id)),
        None => "a client".to_owned(),
    };
    text.extend(connection.user.as_ref().map(|user| format!(", user {},", Quoted(user))));
    format!("{text} from {}", connection.peer.escape_debug())
}

pub(super) fn consumer(facts: &ConsumerFacts) -> String {
    format!("consumer {} ({})", facts.id.number(), client(&facts.connection))
}

/// `named` is the first few of `count`.
pub(super) fn listing(named: impl Iterator<Item = String>, count: usize) -> String {
    let mut parts = Vec::from_iter(named);
    if count > parts.len() {
        parts.push(format!("and {} more", count - parts.len()));
    }
    parts.join("; ")
}

/// Whoever names a queue must not be able to add to a command that an operator pastes.
pub(super) fn shell_word(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-:/".contains(it);
    let is_shown = |it: char| it.is_alphanumeric() || it == ' ' || it.is_ascii_graphic();
    if name.starts_with('-') || name.contains(['\'', '`']) || !name.chars().all(is_shown) {
        "QUEUE".to_owned()
    } else if name.chars().all(is_plain) {
        name.to_owned()
    } else {
        format!("'{name}'")
    }
}

/// A setting as ferrymq.toml, activemq.xml and broker.xml spell it. An empty one is not in that
/// dialect, and can have come only from the environment, which has TOML's keys.
pub(super) type Spellings = [&'static str; 3];

impl Inquiry<'_> {
    pub(super) fn setting(&self, [native, classic, artemis]: Spellings) -> &'static str {
        let own = match self.dialect {
            Dialect::Native => native,
            Dialect::Classic => classic,
            Dialect::Artemis => artemis,
        };
        if own.is_empty() { native } else { own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_word_of_a_command_or_is_left_out() {
        let names = ["a.b::c", "a b;$(c)", "a'b", "--all", "a\u{1b}[2J", "a`b"];
        assert_eq!(
            names.map(shell_word),
            ["a.b::c", "'a b;$(c)'", "QUEUE", "QUEUE", "QUEUE", "QUEUE"]
        );
    }

    #[test]
    fn sizes_and_spans_have_units() {
        assert_eq!([1, 1536, 64 << 20].map(size), ["1 byte", "1.5 KiB", "64 MiB"]);
        assert_eq!([1000, 150_000, 7_200_000].map(span), ["1 second", "2 minutes", "2 hours"]);
    }
}
