//! A regular expression for whole names, in the dialect and within the limits of `REGEX`.

use crate::budget::Budget;
use crate::regex::Regex;

pub struct NamePattern(Regex);

impl NamePattern {
    /// The error says what is wrong, and how to put it right.
    pub fn parse(pattern: &str) -> Result<Self, String> {
        // On its own first, since the brackets below could make sense of `a)(b`.
        Regex::compile(pattern)?;
        Regex::compile(&format!(r"\A(?:{pattern})\z")).map(Self)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.occurs_in(name, &Budget::full()).unwrap_or(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_only_whole_names() {
        let pattern = NamePattern::parse(r"a\..*|b").unwrap();
        assert_eq!(
            ["a.x", "b", "ba.x", "bb"].map(|it| pattern.matches(it)),
            [true, true, false, false]
        );
        assert!(NamePattern::parse("a)(b").is_err());
    }
}
