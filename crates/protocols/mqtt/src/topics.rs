//! MQTT's topic names and filters, and the broker's names for them.
//!
//! `/`, `+` and `#` change places with the broker's delimiter and wildcards, so no two topics share
//! a name.

use ferrymq_broker::WildcardSyntax;
use ferrymq_message::Destination;

use crate::envelope::{Amendment, put_amendment};

pub(crate) const VIRTUAL_PREFIX: &str = "VirtualTopic/";
const SHARE_PREFIX: &str = "$share/";
/// The second is for a delimiter other than `.`.
const ADVISORY_PREFIXES: [&str; 2] = ["ActiveMQ/Advisory/", "ActiveMQ.Advisory."];

/// The characters that stand in an address for MQTT's `/`, `+` and `#`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Spelling([char; 3]);

impl Spelling {
    pub const CLASSIC: Self = Self(['.', '*', '>']);
    const MQTT: Self = Self(['/', '+', '#']);

    /// Classic's wildcards work in any broker, but only between dots.
    pub fn of(wildcards: Option<WildcardSyntax>) -> Self {
        let own = wildcards.filter(|it| it.delimiter != '.');
        own.map_or(Self::CLASSIC, |it| Self([it.delimiter, it.single_word, it.any_words]))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut characters = text.chars();
        Some(Self([characters.next()?, characters.next()?, characters.next()?]))
    }

    /// What a message needs, so that its topics can be read without a connection.
    pub fn amendments(self) -> Vec<u8> {
        let mut amendments = Vec::new();
        if self != Self::CLASSIC {
            put_amendment(&mut amendments, Amendment::Spelling as u8, &String::from_iter(self.0));
        }
        amendments
    }

    /// Of a topic name or a filter.
    pub fn address(self, topic: &str) -> String {
        topic.chars().map(|it| Self::MQTT.translate(it, self)).collect()
    }

    pub fn destination(self, topic: &str) -> Destination {
        Destination::multicast(&self.address(topic))
    }

    /// A topic name may have no wildcard, so those become `*` and `>`.
    pub fn topic(self, address: &str) -> String {
        let spell = |it| match self.translate(it, Self::MQTT) {
            '+' => '*',
            '#' => '>',
            '\0' => char::REPLACEMENT_CHARACTER,
            other => other,
        };
        address.chars().map(spell).collect()
    }

    /// A plain character that is special in `to` becomes one that has become free.
    fn translate(self, mut character: char, to: Self) -> char {
        let index_in = |it: Self, character| it.0.iter().position(|own| *own == character);
        if let Some(index) = index_in(self, character) {
            return to.0[index];
        }
        while let Some(index) = index_in(to, character) {
            character = self.0[index];
        }
        character
    }
}

/// What Classic's virtual-topic strategy puts in front of a topic or a filter.
pub(crate) fn prefix_for(topic: &str, uses_virtual_topics: bool) -> &'static str {
    if uses_virtual_topics && !topic.starts_with(VIRTUAL_PREFIX) { VIRTUAL_PREFIX } else { "" }
}

/// What a client calls a topic that its filter has matched, with that prefix or without.
pub(crate) fn shown(topic: &str, is_virtual: bool) -> &str {
    topic.strip_prefix(VIRTUAL_PREFIX).filter(|_| is_virtual).unwrap_or(topic)
}

pub(crate) fn is_valid_name(topic: &str) -> bool {
    !topic.is_empty() && !topic.bytes().any(|it| matches!(it, b'+' | b'#'))
}

/// Whether a filter that starts with a wildcard leaves it out.
pub(crate) fn is_reserved(topic: &str) -> bool {
    topic.starts_with('$') || ADVISORY_PREFIXES.iter().any(|prefix| topic.starts_with(prefix))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Filter<'a> {
    /// Of a shared subscription.
    pub group: Option<&'a str>,
    pub levels: &'a str,
}

impl<'a> Filter<'a> {
    /// Sections 4.7.1 and 4.8.2 of MQTT 5.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (group, levels) = match text.strip_prefix(SHARE_PREFIX) {
            Some(rest) => rest.split_once('/').map(|(group, levels)| (Some(group), levels))?,
            None => (None, text),
        };
        let is_plain = |level: &str| level == "+" || !level.contains(['+', '#']);
        let mut from_last = levels.rsplit('/');
        let is_valid = !levels.is_empty()
            && group.is_none_or(is_valid_name)
            && from_last.next().is_some_and(|last| last == "#" || is_plain(last))
            && from_last.all(is_plain);
        is_valid.then_some(Self { group, levels })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_stay_distinct_and_come_back() {
        let topics = ["a/b", "a.b", "a//b", "/a/b", "a/b/", "a/*", "a/>", "é/,", "/"];
        let addresses = ["a.b", "a/b", "a..b", ".a.b", "a.b.", "a.+", "a.#", "é.,", "."];
        let classic = Spelling::CLASSIC;
        assert_eq!(topics.map(|it| classic.address(it)), addresses);
        assert_eq!(addresses.map(|it| classic.topic(it)), topics);
        assert_eq!(classic.address("+/a/#"), "*.a.>");
        assert_eq!(classic.topic("a.*.>"), "a/*/>");
    }

    #[test]
    fn another_delimiter_brings_its_own_wildcards() {
        for (characters, filter, name) in [
            ("/+#", "+/a.b/#", "a/b:c*"),
            (":*#", "*:a.b:#", "a:b/c+"),
            (":#*", "#:a.b:*", "a:b/c+"),
        ] {
            let spelling = Spelling::parse(characters).unwrap();
            assert_eq!(["+/a.b/#", "a/b:c*"].map(|it| spelling.address(it)), [filter, name]);
            assert_eq!(spelling.topic(name), "a/b:c*");
        }
    }

    /// MQTT 3.1.1: 4.7.1-2 4.7.1-3 4.7.3-1. MQTT 5: 4.7.1-1 4.7.1-2 4.7.3-1 4.8.2-1 4.8.2-2.
    #[test]
    fn wildcards_stand_only_for_whole_levels() {
        for valid in ["#", "+", "/", "a/+/#", "+/+", "$share/g/#", "$share/g//", "$shared"] {
            assert!(Filter::parse(valid).is_some(), "{valid}");
        }
        for invalid in ["", "a#", "#/a", "a+/b", "$share/g", "$share//a", "$share/+/a", "$share/g/"]
        {
            assert_eq!(Filter::parse(invalid), None, "{invalid}");
        }
    }
}
