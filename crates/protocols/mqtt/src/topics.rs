//! MQTT's topic names and filters, and the broker's names for them.
//!
//! `/` and `.` change places, as do `+` and `*`, and `#` and `>`. So no two topics share a name.

use ferrymq_message::Destination;

pub(crate) const VIRTUAL_PREFIX: &str = "VirtualTopic/";
const SHARE_PREFIX: &str = "$share/";
const ADVISORY_PREFIX: &str = "ActiveMQ/Advisory/";

/// Of a topic name or a filter.
pub(crate) fn to_address(topic: &str) -> String {
    let swap = |it| match it {
        '/' => '.',
        '.' => '/',
        '+' => '*',
        '*' => '+',
        '#' => '>',
        '>' => '#',
        other => other,
    };
    topic.chars().map(swap).collect()
}

pub(crate) fn to_destination(topic: &str) -> Destination {
    Destination::multicast(&to_address(topic))
}

/// A topic name may have no wildcard, so `*` and `>` stay as they are.
pub(crate) fn from_address(address: &str) -> String {
    let swap = |it| match it {
        '.' => '/',
        '/' => '.',
        '+' => '*',
        '#' => '>',
        '\0' => char::REPLACEMENT_CHARACTER,
        other => other,
    };
    address.chars().map(swap).collect()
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
    topic.starts_with('$') || topic.starts_with(ADVISORY_PREFIX)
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
        assert_eq!(topics.map(to_address), addresses);
        assert_eq!(addresses.map(from_address), topics);
        assert_eq!(to_address("+/a/#"), "*.a.>");
        assert_eq!(from_address("a.*.>"), "a/*/>");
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
