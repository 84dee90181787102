//! Wildcards whose characters an operator chooses.

use std::cmp::Reverse;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WildcardSyntax {
    pub delimiter: char,
    /// Any number of words, or none, anywhere in a name.
    pub any_words: char,
    pub single_word: char,
    /// Without it, no queue's address is a wildcard.
    pub routes: bool,
}

impl Default for WildcardSyntax {
    fn default() -> Self {
        Self { delimiter: '.', any_words: '#', single_word: '*', routes: true }
    }
}

fn is(word: &str, wildcard: char) -> bool {
    word.strip_prefix(wildcard) == Some("")
}

impl WildcardSyntax {
    /// Artemis reads `activemq.management#`, which its own template has, as `activemq.management.#`.
    pub fn detach_last_wildcard(self, pattern: &mut String) {
        if let Some(start) = pattern.strip_suffix(self.any_words)
            && !(start.is_empty() || start.ends_with(self.delimiter))
        {
            pattern.insert(start.len(), self.delimiter);
        }
    }

    /// As in Artemis: names, then single-word wildcards by how late they come, then the others by
    /// length.
    pub fn generality(self, pattern: &str) -> impl Ord + use<> {
        let any_words = pattern.contains(self.any_words).then_some(Reverse(pattern.len()));
        let words = pattern.split(self.delimiter);
        (any_words, Vec::from_iter(words.map(|it| it.parse() == Ok(self.single_word))))
    }

    pub fn is_pattern(&self, name: &str) -> bool {
        name.split(self.delimiter).any(|it| is(it, self.any_words) || is(it, self.single_word))
    }

    /// What every name that matches starts with.
    pub(crate) fn fixed_start<'a>(&self, pattern: &'a str) -> &'a str {
        let start = pattern.split([self.any_words, self.single_word]).next().unwrap_or_default();
        start.trim_end_matches(self.delimiter)
    }

    pub fn matches(&self, pattern: &str, name: &str) -> bool {
        let (mut expected, mut words) = (pattern.split(self.delimiter), name.split(self.delimiter));
        // Only the last wildcard ever has to take more words, so this is at worst quadratic.
        let mut retry = None;
        loop {
            let next = expected.next();
            if next.is_some_and(|it| is(it, self.any_words)) {
                retry = Some((expected.clone(), words.clone()));
                continue;
            }
            match (next, words.next(), &mut retry) {
                (None, None, _) => return true,
                (Some(it), Some(word), _) if it == word || is(it, self.single_word) => {}
                (_, Some(_), Some((after, rest))) => {
                    rest.next();
                    (expected, words) = (after.clone(), rest.clone());
                }
                _ => return false,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_may_stand_anywhere_and_for_none() {
        let syntax = WildcardSyntax { delimiter: '/', single_word: '+', ..Default::default() };
        let names = ["a", "a/b", "a/b/c", "a/c", "a.b", "b/c/c"];
        for (pattern, expected) in [
            ("#", "a a/b a/b/c a/c a.b b/c/c"),
            ("a/#", "a a/b a/b/c a/c"),
            ("a/#/c", "a/b/c a/c"),
            ("#/c", "a/b/c a/c b/c/c"),
            ("#/b/#/+", "a/b/c b/c/c"),
            ("+", "a a.b"),
            ("a#", ""),
        ] {
            let matched = names.into_iter().filter(|it| syntax.matches(pattern, it));
            assert_eq!(Vec::from_iter(matched).join(" "), expected, "{pattern}");
        }
    }
}
