//! Wildcards in names: `*` is one word between dots, and `>` is all the rest, or nothing.

use ferrymq_message::Destination;

pub fn is_pattern(name: &str) -> bool {
    name.split('.').any(|word| word == "*" || word == ">")
}

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let mut words = name.split('.');
    for expected in pattern.split('.') {
        if expected == ">" {
            return true;
        }
        if words.next().is_none_or(|word| expected != "*" && expected != word) {
            return false;
        }
    }
    words.next().is_none()
}

/// Every name that matches starts with this: the words before the first wildcard.
pub(crate) fn fixed_start(pattern: &str) -> &str {
    let words = pattern.split('.').take_while(|word| !matches!(*word, "*" | ">"));
    &pattern[..words.map(|word| word.len() + 1).sum::<usize>().saturating_sub(1)]
}

pub(crate) fn covers(pattern: &Destination, destination: &Destination) -> bool {
    pattern.routing == destination.routing && matches(&pattern.address, &destination.address)
}

/// Whether some name matches both.
pub fn overlap(one: &str, other: &str) -> bool {
    let (mut one, mut other) = (one.split('.'), other.split('.'));
    loop {
        match (one.next(), other.next()) {
            (Some(">"), _) | (_, Some(">")) | (None, None) => return true,
            (Some(a), Some(b)) if a == b || a == "*" || b == "*" => {}
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stand_for_whole_words() {
        let names = ["a", "a.b", "a.b.c", "ab", "b.b"];
        for (pattern, expected) in [
            ("a", "a"),
            ("*", "a ab"),
            (">", "a a.b a.b.c ab b.b"),
            ("a.>", "a a.b a.b.c"),
            ("*.b", "a.b b.b"),
            ("a.*.>", "a.b a.b.c"),
            ("a*", ""),
        ] {
            let matched: Vec<_> = names.into_iter().filter(|it| matches(pattern, it)).collect();
            assert_eq!(matched.join(" "), expected, "{pattern}");
        }
        assert_eq!(["a*", "a.*", "a>.b", ">"].map(is_pattern), [false, true, false, true]);
    }

    #[test]
    fn a_pattern_has_a_fixed_start() {
        let patterns = ["a.b.>", "a.*.c", "*.b", ".>", "a..*", "a*.b"];
        assert_eq!(patterns.map(fixed_start), ["a.b", "a", "", "", "a.", "a*.b"]);
    }

    #[test]
    fn patterns_overlap_if_a_name_can_match_both() {
        let others = ["a.b.c", "*.b.>", ">", "a.c.>", "a.b", "a"];
        assert_eq!(others.map(|it| overlap("a.b.*", it)), [true, true, true, false, false, false]);
    }
}
