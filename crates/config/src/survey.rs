//! Records which tables a reader consults, so that tests can describe a dialect without a second
//! list of its settings.

use roxmltree::Node;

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
    /// The names of the element and of those around it, from the root. Empty for TOML.
    pub path: Vec<String>,
    pub part: Part,
    pub rows: Vec<(&'static str, Fate<()>)>,
}

impl Report {
    pub fn consult<Action>(&mut self, element: Option<Node>, part: Part, rules: &Rules<Action>) {
        let around = element.iter().flat_map(Node::ancestors).filter(Node::is_element);
        let mut path = Vec::from_iter(around.map(|it| it.tag_name().name().to_owned()));
        path.reverse();
        let rows = rules.iter().map(|(names, fate)| (*names, fate.without_action())).collect();
        self.consulted.push(Consulted { path, part, rows });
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
