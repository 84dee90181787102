//! Records which tables a reader consults, so that tests can describe a dialect without a second
//! list of its settings.

#![allow(dead_code)]

use crate::diagnostics::Report;
use crate::rules::{Fate, Rules};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Attributes,
    /// Or the keys of a TOML table.
    Children,
}

#[derive(Debug, Clone)]
pub(crate) struct Consulted {
    /// Where the element or table starts.
    pub at: usize,
    pub part: Part,
    pub rows: Vec<(&'static str, Fate<()>)>,
}

impl Report {
    pub fn consult<Action>(&mut self, at: usize, part: Part, rules: &Rules<Action>) {
        let rows = rules.iter().map(|(names, fate)| (*names, fate.without_action())).collect();
        self.consulted.push(Consulted { at, part, rows });
    }
}

impl<Action> Fate<Action> {
    fn without_action(&self) -> Fate<()> {
        match self {
            Self::Applied(_) => Fate::Applied(()),
            Self::NotNeeded(why) => Fate::NotNeeded(why),
            Self::NotYet(fix) => Fate::NotYet(fix),
            Self::Refused(why) => Fate::Refused(why),
        }
    }
}
