//! `LIKE`. Each stretch between two `%` is taken at the first place where it fits, which is never
//! worse than a later one, so no choice is ever undone.

use std::mem::take;

use crate::budget::{Budget, Failed};

pub struct Like {
    /// What comes before the first `%`.
    head: Stretch,
    /// What follows each `%`.
    others: Vec<Stretch>,
}

/// Literal runs, with one `_` between each two.
struct Stretch(Vec<String>);

impl Like {
    pub fn new(pattern: &str, escape: Option<char>) -> Self {
        let (mut stretches, mut runs, mut run) = (Vec::new(), Vec::new(), String::new());
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            // Before any other character, Classic takes the escape character for itself.
            match chars.next_if(|&next| Some(c) == escape && ['%', '_', c].contains(&next)) {
                Some(escaped) => run.push(escaped),
                None if c == '_' => runs.push(take(&mut run)),
                None if c == '%' => {
                    runs.push(take(&mut run));
                    stretches.push(Stretch(take(&mut runs)));
                }
                None => run.push(c),
            }
        }
        runs.push(run);
        stretches.push(Stretch(runs));
        Self { head: stretches.remove(0), others: stretches }
    }

    pub fn matches(&self, text: &str, budget: &Budget) -> Result<bool, Failed> {
        let Some(mut rest) = self.head.strip_from(text) else { return Ok(false) };
        let Some((tail, inner)) = self.others.split_last() else { return Ok(rest.is_empty()) };
        for stretch in inner {
            let Some(after) = stretch.find_in(rest, budget)? else { return Ok(false) };
            rest = after;
        }
        let tail_start = rest.char_indices().rev().take(tail.length()).last();
        Ok(tail.strip_from(&rest[tail_start.map_or(rest.len(), |it| it.0)..]).is_some())
    }
}

impl Stretch {
    /// In characters.
    fn length(&self) -> usize {
        self.0.iter().map(|run| run.chars().count() + 1).sum::<usize>() - 1
    }

    fn strip_from<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.0[1..].iter().try_fold(text.strip_prefix(&self.0[0])?, |rest, run| {
            rest.strip_prefix(|_| true)?.strip_prefix(run)
        })
    }

    /// What follows its first occurrence.
    fn find_in<'a>(&self, mut text: &'a str, budget: &Budget) -> Result<Option<&'a str>, Failed> {
        let length = self.length();
        loop {
            let start = text.find(&self.0[0]);
            budget.spend(start.unwrap_or(text.len()) + length)?;
            let Some(start) = start else { return Ok(None) };
            if let Some(after) = self.strip_from(&text[start..]) {
                return Ok(Some(after));
            }
            let Some(later) = text[start..].strip_prefix(|_| true) else { return Ok(None) };
            text = later;
        }
    }
}
