//! A name or a wildcard as its words, so that a rule can be compared with either.

use crate::{WildcardSyntax, pattern};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word<'a> {
    Plain(&'a str),
    One,
    /// Any number, or none.
    Any,
}

pub(super) struct Shape<'a>(Vec<Word<'a>>);

impl<'a> Shape<'a> {
    pub fn literal(name: &'a str, delimiter: char) -> Self {
        Self(name.split(delimiter).map(Word::Plain).collect())
    }

    /// Without a syntax, the wildcards are `*` and `>`, after which nothing counts.
    pub fn of(pattern: &'a str, syntax: Option<WildcardSyntax>) -> Self {
        let usual = WildcardSyntax { any_words: '>', ..WildcardSyntax::default() };
        let WildcardSyntax { delimiter, any_words, single_word, .. } = syntax.unwrap_or(usual);
        let mut words = Vec::new();
        for word in pattern.split(delimiter) {
            words.push(match word.parse::<char>() {
                Ok(it) if it == any_words => Word::Any,
                Ok(it) if it == single_word => Word::One,
                _ => Word::Plain(word),
            });
            if syntax.is_none() && words.last() == Some(&Word::Any) {
                break;
            }
        }
        Self(words)
    }

    /// For a wildcard, in words between `delimiter`s. If its own is another, only its start says
    /// anything about them.
    pub fn cut_at(delimiter: char, pattern: &'a str, syntax: Option<WildcardSyntax>) -> Self {
        if syntax.map_or('.', |it| it.delimiter) == delimiter {
            return Self::of(pattern, syntax);
        }
        let start = syntax.map_or(pattern::fixed_start(pattern), |it| it.fixed_start(pattern));
        let mut shape = Self::literal(start, delimiter);
        shape.0.pop();
        shape.0.push(Word::Any);
        shape
    }

    /// Whether this matches every name that `other` does.
    pub fn covers(&self, other: &Shape<'_>) -> bool {
        self.aligns(other, false)
    }

    /// Whether some name matches both.
    pub fn overlaps(&self, other: &Shape<'_>) -> bool {
        self.aligns(other, true)
    }

    fn aligns(&self, other: &Shape<'_>, may_narrow_other: bool) -> bool {
        use Word::*;
        // Whether the words so far can stand for so many of the other's.
        let mut reached = vec![false; other.0.len() + 2];
        reached[0] = true;
        for own in self.0.iter().map(Some).chain([None]) {
            let mut next = vec![false; reached.len()];
            for (index, its) in other.0.iter().map(Some).chain([None]).enumerate() {
                if !reached[index] {
                    continue;
                }
                match (own, its) {
                    (None, None) => return true,
                    (Some(Any), _) => (next[index], reached[index + 1]) = (true, true),
                    (_, Some(Any)) if may_narrow_other => {
                        (next[index], reached[index + 1]) = (true, true);
                    }
                    (Some(One), Some(One | Plain(_))) => next[index + 1] = true,
                    (Some(Plain(_)), Some(One)) => next[index + 1] |= may_narrow_other,
                    (Some(Plain(own)), Some(Plain(its))) => next[index + 1] |= own == its,
                    _ => {}
                }
            }
            reached = next;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts_of(words: &[&str], most: usize) -> Vec<String> {
        let mut texts: Vec<String> = words.iter().map(ToString::to_string).collect();
        if most > 1 {
            let shorter = texts_of(words, most - 1);
            texts.extend(
                shorter.iter().flat_map(|it| words.iter().map(move |w| format!("{it}.{w}"))),
            );
        }
        texts
    }

    #[test]
    fn covering_and_overlapping_agree_with_the_names_that_match() {
        let (syntax, names) = (WildcardSyntax::default(), texts_of(&["a", "b"], 6));
        let patterns = texts_of(&["a", "b", "*", "#"], 3);
        let matched =
            |it: &String| Vec::from_iter(names.iter().map(|name| syntax.matches(it, name)));
        let matched = Vec::from_iter(patterns.iter().map(matched));
        for (one, by_one) in patterns.iter().zip(&matched) {
            for (other, by_other) in patterns.iter().zip(&matched) {
                let [wide, narrow] = [one, other].map(|it| Shape::of(it, Some(syntax)));
                let mut pairs = by_one.iter().zip(by_other);
                let do_overlap = pairs.clone().any(|(a, b)| *a && *b);
                assert_eq!(wide.overlaps(&narrow), do_overlap, "{one} {other}");
                assert!(!wide.covers(&narrow) || pairs.all(|(a, b)| *a || !b), "{one} {other}");
                assert!(one != other || wide.covers(&narrow), "{one}");
            }
        }
    }

    #[test]
    fn a_wildcard_with_another_delimiter_may_match_anything_after_its_start() {
        let slashes = Some(WildcardSyntax { delimiter: '/', ..Default::default() });
        let shape = Shape::cut_at('/', "a/b.*", None);
        let covers = ["a/#", "a/*", "a/b/#"].map(|rule| Shape::of(rule, slashes).covers(&shape));
        assert_eq!(covers, [true, false, false]);
    }
}
