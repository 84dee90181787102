//! Java's `find`, `replaceAll` and `split`, on an engine that never backtracks.

mod dialect;

use std::ops::Range;

use regex_automata::util::captures::Captures;
use regex_automata::{Input, meta};

use crate::budget::{Budget, Failed};
use crate::lexer::span;

/// What compiling a pattern that comes from the message costs.
pub const COMPILE_UNITS: usize = 4 << 20;
const MAX_PATTERN_BYTES: usize = 4 << 10;
const MAX_COMPILED_BYTES: usize = 128 << 10;
const MAX_CACHE_BYTES: usize = 128 << 10;
const MAX_NESTING: u32 = 32;
/// Matching keeps a position for every group in every state.
const MAX_GROUPS: usize = 32;
/// At worst, each byte of text is tried against the whole automaton.
const COMPILED_BYTES_PER_UNIT: usize = 256;
/// What a match costs beyond the search, such as a list's member.
const MATCH_UNITS: usize = 64;

#[derive(Clone)]
pub struct Regex {
    engine: meta::Regex,
    units_per_byte: usize,
}

impl Regex {
    pub fn compile(pattern: &str) -> Result<Self, String> {
        let too_large = || {
            format!(
                "the regular expression exceeds {MAX_PATTERN_BYTES} bytes, {MAX_GROUPS} capturing \
                 groups, or {MAX_COMPILED_BYTES} bytes once compiled; shorten it, or lower its \
                 repetition counts"
            )
        };
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(too_large());
        }
        // With `crlf`, a dot stops at both line ends, as in Java.
        let mut parser =
            regex_syntax::ParserBuilder::new().crlf(true).nest_limit(MAX_NESTING).build();
        let tree = parser.parse(&dialect::translate(pattern)?).map_err(|error| {
            let cause = match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                _ => "bad syntax".to_owned(),
            };
            format!("the regular expression is invalid ({cause}); correct it")
        })?;
        if tree.properties().explicit_captures_len() > MAX_GROUPS {
            return Err(too_large());
        }
        let limits = meta::Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(MAX_CACHE_BYTES);
        let built = meta::Builder::new().configure(limits).build_from_hir(&tree);
        let engine = built.map_err(|_| too_large())?;
        Ok(Self { units_per_byte: 1 + engine.memory_usage() / COMPILED_BYTES_PER_UNIT, engine })
    }

    pub fn occurs_in(&self, text: &str, budget: &Budget) -> Result<bool, Failed> {
        budget.spend(text.len().saturating_mul(self.units_per_byte))?;
        Ok(self.engine.is_match(text))
    }

    pub fn replace(&self, text: &str, template: &str, budget: &Budget) -> Result<String, Failed> {
        let (mut result, mut copied) = (String::new(), 0);
        self.each_match(text, budget, |found, groups| {
            result.push_str(&text[copied..found.start]);
            copied = found.end;
            budget.spend(template.len())?;
            let mut rest = template;
            while !rest.is_empty() {
                let piece = next_piece(&mut rest, groups, text).ok_or(Failed)?;
                budget.spend(piece.len())?;
                result.push_str(piece);
            }
            Ok(true)
        })?;
        Ok(result + &text[copied..])
    }

    /// A positive limit caps the number of parts, and 0 drops the empty ones at the end.
    pub fn split<'a>(
        &self,
        text: &'a str,
        limit: i32,
        budget: &Budget,
    ) -> Result<Vec<&'a str>, Failed> {
        let (mut parts, mut start) = (Vec::new(), 0);
        self.each_match(text, budget, |found, _| {
            let has_room = usize::try_from(limit) != Ok(parts.len() + 1);
            if has_room && found.end > 0 {
                parts.push(&text[start..found.start]);
                start = found.end;
            }
            Ok(has_room)
        })?;
        parts.push(&text[start..]);
        while limit == 0 && start > 0 && parts.pop_if(|last| last.is_empty()).is_some() {}
        Ok(parts)
    }

    /// Goes on while `see` says so. Unlike the engine's own iterator, and like Java, it finds an
    /// empty match right after another match.
    fn each_match(
        &self,
        text: &str,
        budget: &Budget,
        mut see: impl FnMut(Range<usize>, &Captures) -> Result<bool, Failed>,
    ) -> Result<(), Failed> {
        let (mut groups, mut from) = (self.engine.create_captures(), 0);
        while from <= text.len() {
            // Any one search may read to the end.
            budget.spend((text.len() - from + MATCH_UNITS).saturating_mul(self.units_per_byte))?;
            self.engine.search_captures(&Input::new(text).range(from..), &mut groups);
            let Some(found) = groups.get_match() else { break };
            if !see(found.range(), &groups)? {
                break;
            }
            let step = || text[found.end()..].chars().next().map_or(1, char::len_utf8);
            from = found.end() + if found.is_empty() { step() } else { 0 };
        }
        Ok(())
    }
}

/// Takes `$1`, `${name}`, `\c` or plain text off a replacement, and gives what it stands for.
fn next_piece<'a>(rest: &mut &'a str, groups: &Captures, text: &'a str) -> Option<&'a str> {
    let Some(reference) = rest.strip_prefix('$') else {
        let (plain, length) = match rest.strip_prefix('\\') {
            Some(escaped) => (escaped, escaped.chars().next()?.len_utf8()),
            None => (*rest, span(rest, |c| c != '$' && c != '\\')),
        };
        *rest = &plain[length..];
        return Some(&plain[..length]);
    };
    let index = if let Some(named) = reference.strip_prefix('{') {
        let (name, after) = named.split_once('}')?;
        *rest = after;
        groups.group_info().to_index(groups.pattern()?, name)?
    } else {
        // The longest run of digits that still names a group.
        let digits = span(reference, |c| c.is_ascii_digit()).min(2);
        let (length, index) = (1..=digits).rev().find_map(|length| {
            let index: usize = reference[..length].parse().ok()?;
            (index < groups.group_len()).then_some((length, index))
        })?;
        *rest = &reference[length..];
        index
    };
    Some(groups.get_group(index).map_or("", |group| &text[group.range()]))
}
