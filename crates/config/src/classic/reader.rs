//! Gives each attribute and child of an element the fate that its table lists.

use roxmltree::Node;

use super::placeholders::Placeholders;
use crate::diagnostics::{Report, shorten};
use crate::draft::Draft;
use crate::rules::Fate::NotNeeded;
use crate::rules::{self, Fate, Rules};
use crate::setting::{Apply, Setting};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub(super) type ReadElement<Target> = fn(&mut Reader, Node, &mut Target);

pub(super) enum Child<Target = Draft> {
    Once(ReadElement<Target>),
    Repeated(ReadElement<Target>),
}

// Deriving these would ask the same of `Target`.
impl<Target> Copy for Child<Target> {}

impl<Target> Clone for Child<Target> {
    fn clone(&self) -> Self {
        *self
    }
}

pub(super) const fn spring_id<Action>() -> (&'static str, Fate<Action>) {
    ("id", NotNeeded("it names a Spring bean"))
}

pub(super) struct Reader<'a> {
    pub placeholders: Placeholders<'a>,
    pub report: &'a mut Report,
}

impl Reader<'_> {
    pub fn attributes<T>(&mut self, element: Node, rules: &Rules<Apply<T>>, target: &mut T) {
        let file = element.document().input_text();
        let mut applied = Vec::new();
        let mut attributes: Vec<_> =
            element.attributes().filter(|a| a.namespace() != Some(SCHEMA_INSTANCE)).collect();
        attributes.sort_by_cached_key(|attribute| rules::row_of(rules, attribute.name()));
        for attribute in attributes {
            let (name, range) = (attribute.name(), attribute.range());
            let thing = format!("`{}` on <{}>", shorten(name), element.tag_name().name());
            let Some(apply) = rules::decide(rules, name, &thing, range.start, self.report) else {
                continue;
            };
            // With different prefixes, XML itself allows a name twice.
            if applied.contains(&name) {
                self.report.refuse(range.start, format!("{thing} is given twice; keep one"));
            }
            applied.push(name);
            let at = range.start + file[range.clone()].find(['"', '\'']).map_or(0, |open| open + 1);
            let spelling = &file[at..range.end];
            match self.placeholders.expand(attribute.value()) {
                Ok(text) => {
                    Setting { name, text: &text, at, spelling }.apply(apply, target, self.report);
                }
                Err(cause) => self.report.refuse(at, format!("{thing} {cause}")),
            }
        }
    }

    pub fn children<T>(&mut self, parent: Node, rules: &Rules<Child<T>>, target: &mut T) {
        let parent_name = parent.tag_name().name();
        let mut seen = Vec::new();
        for child in parent.children() {
            let (name, at) = (child.tag_name().name(), start_of(child));
            if child.is_text() && child.text().is_some_and(|text| !text.trim().is_empty()) {
                let problem = format!("<{parent_name}> takes no text; remove it or comment it out");
                self.report.refuse(at, problem);
            }
            if !child.is_element() {
                continue;
            }
            let thing = format!("<{}> in <{parent_name}>", shorten(name));
            match rules::decide(rules, name, &thing, at, self.report) {
                Some(Child::Once(_)) if seen.contains(&name) => {
                    self.report.refuse(at, format!("{thing} is given twice; keep one"));
                }
                Some(Child::Once(read)) => {
                    seen.push(name);
                    read(self, child, target);
                }
                Some(Child::Repeated(read)) => read(self, child, target),
                None => {}
            }
        }
    }

    /// Refuses an element that has none of the attributes `names`.
    pub fn require(&mut self, element: Node, names: &[&str], example: &str) {
        if !has_any_attribute(element, names) {
            let (kind, name) = (element.tag_name().name(), names[0]);
            let names = names.join("` or `");
            let problem = format!("<{kind}> has no `{names}`; add {name}=\"{example}\"");
            self.report.refuse(start_of(element), problem);
        }
    }

    /// An element that has only attributes.
    pub fn leaf<T>(&mut self, element: Node, rules: &Rules<Apply<T>>, target: &mut T) {
        self.attributes(element, rules, target);
        self.children(element, &[], target);
    }

    /// An element that has only children.
    pub fn wrapper<T>(&mut self, element: Node, rules: &Rules<Child<T>>, target: &mut T) {
        self.attributes(element, &[], target);
        self.children(element, rules, target);
    }

    /// A wrapper around exactly one child.
    pub fn choice<T>(&mut self, element: Node, rules: &Rules<Child<T>>, target: &mut T) {
        let name = element.tag_name().name();
        let mut children = element.children().filter(Node::is_element);
        match (children.next(), children.next()) {
            (Some(_), None) => self.wrapper(element, rules, target),
            (Some(_), Some(second)) => {
                self.report
                    .refuse(start_of(second), format!("<{name}> takes one element; keep one"));
            }
            (None, _) => {
                let example = rules::names(rules).next().unwrap_or_default();
                let problem = format!("<{name}> is empty; remove it, or put in a <{example}>");
                self.report.refuse(start_of(element), problem);
            }
        }
    }
}

/// The place of a node's first visible character.
pub(super) fn start_of(node: Node) -> usize {
    let file = node.document().input_text();
    file.len() - file[node.range().start..].trim_start().len()
}

pub(super) fn has_any_attribute(element: Node, names: &[&str]) -> bool {
    element.attributes().any(|attribute| names.contains(&attribute.name()))
}

pub(super) fn has_child(parent: Node, name: &str) -> bool {
    parent.children().any(|child| child.tag_name().name() == name)
}
