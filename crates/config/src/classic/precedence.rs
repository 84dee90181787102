//! Orders the entries of a map so that the first to cover a destination is Classic's choice.
//!
//! Classic takes the entry whose whole name is the destination's. Failing that, it compares the
//! entries that cover it in pairs: a pattern gives way to an entry whose text it matches, and
//! otherwise the text that sorts first wins. That is not a total order, so `sort_by` cannot do it.

use ferrymq_broker::{Scope, is_pattern};

use crate::diagnostics::{Report, quote};
use crate::policy::patterns::{includes, share_a_name};
use crate::policy::selection::Selection;

/// One name of an entry.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    entry: usize,
    selection: &'a Selection,
    scope: &'a Scope,
}

/// `element` is what the file calls an entry.
pub(super) fn sort<P: Clone>(
    entries: &[(Selection, P)],
    element: &str,
    report: &mut Report,
) -> Vec<(Scope, P)> {
    let candidates = entries.iter().enumerate().flat_map(|(entry, (selection, _))| {
        selection.scopes.iter().map(move |scope| Candidate { entry, selection, scope })
    });
    let (mut sorted, rest): (Vec<_>, Vec<_>) = candidates.partition(Candidate::is_exact);

    // Each waits with the number of those still waiting that win against it.
    let losses = |it: &Candidate| rest.iter().filter(|other| other.wins_against(it)).count();
    let mut waiting: Vec<_> = rest.iter().map(|it| (*it, losses(it))).collect();
    while let Some(index) = (0..waiting.len()).min_by_key(|index| waiting[*index].1) {
        let (next, losses) = waiting.remove(index);
        if losses > 0 {
            let notice = format!(
                "the <{element}> for {} overlaps others that ActiveMQ puts in no fixed order; \
                 it applies before them",
                quote(next.text())
            );
            report.notice(next.selection.at, notice);
        }
        for (other, losses) in &mut waiting {
            *losses -= usize::from(next.wins_against(other));
        }
        sorted.push(next);
    }
    sorted.into_iter().map(|it| (it.scope.clone(), entries[it.entry].1.clone())).collect()
}

impl Candidate<'_> {
    fn text(&self) -> &str {
        &self.selection.text
    }

    /// Classic compares a list by its whole text, as neither an exact name nor a pattern.
    fn is_list(&self) -> bool {
        self.text().contains(',')
    }

    fn is_exact(&self) -> bool {
        !self.is_list() && !is_pattern(self.text())
    }

    fn wins_against(&self, other: &Self) -> bool {
        if self.entry == other.entry || !share_a_name(self.scope, other.scope) {
            return false;
        }
        let ranks = match (self.matches_text_of(other), other.matches_text_of(self)) {
            // Classic's choice is then left to the order of a hash set. The narrower one wins here.
            (true, true) => (includes(self.scope, other.scope), includes(other.scope, self.scope)),
            one_or_neither => one_or_neither,
        };
        // Java compares strings by their UTF-16 units.
        let by_text = || self.text().encode_utf16().cmp(other.text().encode_utf16());
        ranks.0.cmp(&ranks.1).then_with(by_text).is_lt()
    }

    /// Reads the other's text as a name. In it, `*` is any word to a pattern that ends in `>`.
    fn matches_text_of(&self, other: &Self) -> bool {
        if self.is_list() {
            return false;
        }
        let is_open_ended = self.text().rsplit('.').next() == Some(">");
        let (mut pattern, mut name) = (self.text().split('.'), other.text().split('.'));
        loop {
            match (pattern.next(), name.next()) {
                (Some(">"), _) | (None, None) => return true,
                (Some(a), Some(b)) if a == b || a == "*" || (is_open_ended && b == "*") => {}
                _ => return false,
            }
        }
    }
}
