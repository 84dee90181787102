//! Gives each attribute and child of an element the fate that its table lists.

use ferrymq_uri::safe_text::may_hold_secret;
use roxmltree::{Attribute, Node};

use super::placeholders::Placeholders;
use super::templates;
use crate::diagnostics::{Report, shorten};
use crate::draft::Draft;
use crate::rules::Fate::NotNeeded;
use crate::rules::{self, Fate, Rules};
use crate::setting::{Apply, Setting};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub(crate) type ReadElement<Target> = fn(&mut Reader, Node, &mut Target);

pub(crate) enum Child<Target = Draft> {
    Once(ReadElement<Target>),
    Repeated(ReadElement<Target>),
    /// Once, and it holds a value.
    Text(Apply<Target>),
}

// Deriving these would ask the same of `Target`.
impl<Target> Copy for Child<Target> {}

impl<Target> Clone for Child<Target> {
    fn clone(&self) -> Self {
        *self
    }
}

pub(crate) const fn spring_id<Action>() -> (&'static str, Fate<Action>) {
    ("id", NotNeeded("it names a Spring bean"))
}

pub(crate) struct Reader<'a> {
    pub placeholders: Placeholders<'a>,
    pub report: &'a mut Report,
}

impl Reader<'_> {
    pub fn attributes<T>(&mut self, element: Node, rules: &Rules<Apply<T>>, target: &mut T) {
        #[cfg(test)]
        self.report.consult(Some(element), crate::survey::Part::Attributes, rules);
        let file = element.document().input_text();
        let mut applied = Vec::new();
        let mut attributes: Vec<_> = element.attributes().filter(is_setting).collect();
        attributes.sort_by_cached_key(|attribute| rules::row_of(rules, attribute.name()));
        for attribute in attributes {
            let (name, range) = (attribute.name(), attribute.range());
            let thing = format!("`{}` on {}", shorten(name), describe(element));
            let Some(apply) = rules::decide(rules, name, &thing, range.start, self.report) else {
                continue;
            };
            // With different prefixes, XML itself allows a name twice.
            if applied.contains(&name) {
                self.report.refuse(range.start, format!("{thing} is given twice; keep one"));
            }
            applied.push(name);
            let at = start_of_value(element, &attribute);
            let spelling = &file[at..range.end];
            match self.expand(name, attribute.value()) {
                Ok(text) => {
                    Setting { name, text: &text, at, spelling }.apply(apply, target, self.report);
                }
                Err(cause) => self.report.refuse(at, format!("{thing} {cause}")),
            }
        }
    }

    pub fn children<T>(&mut self, parent: Node, rules: &Rules<Child<T>>, target: &mut T) {
        self.read_children(parent, parent.children().collect(), rules, target);
    }

    /// In the order of the rows, so that one may depend on those above it.
    pub fn children_by_row<T>(&mut self, parent: Node, rules: &Rules<Child<T>>, target: &mut T) {
        self.read_children(parent, by_row(parent, rules), rules, target);
    }

    fn read_children<T>(
        &mut self,
        parent: Node,
        children: Vec<Node>,
        rules: &Rules<Child<T>>,
        target: &mut T,
    ) {
        let is_repeated = |child| matches!(child, Child::Repeated(_));
        self.decide_each(
            parent,
            children,
            rules,
            is_repeated,
            |reader, child, action| match action {
                Child::Once(read) | Child::Repeated(read) => read(reader, child, target),
                Child::Text(apply) => {
                    reader.value(child, |it, report| it.apply(apply, target, report))
                }
            },
        );
    }

    /// Children that each hold a value, in the order of the rows.
    pub fn values<T>(
        &mut self,
        parent: Node,
        rules: &Rules<Apply<T>>,
        mut take: impl FnMut(&Setting, Apply<T>, &mut Report),
    ) {
        self.decide_each(
            parent,
            by_row(parent, rules),
            rules,
            |_| false,
            |reader, child, apply| {
                reader.value(child, |setting, report| take(setting, apply, report));
            },
        );
    }

    /// An element whose settings may each be an attribute or a child.
    pub fn attributes_and_values<T>(
        &mut self,
        element: Node,
        rules: &Rules<Apply<T>>,
        target: &mut T,
    ) {
        self.attributes(element, rules, target);
        self.values(element, rules, |setting, apply, report| setting.apply(apply, target, report));
    }

    fn decide_each<Action: Copy>(
        &mut self,
        parent: Node,
        children: Vec<Node>,
        rules: &Rules<Action>,
        is_repeated: impl Fn(Action) -> bool,
        mut read: impl FnMut(&mut Self, Node, Action),
    ) {
        #[cfg(test)]
        self.report.consult(Some(parent), crate::survey::Part::Children, rules);
        let parent_name = parent.tag_name().name();
        let mut seen = Vec::new();
        for child in children {
            let (name, at) = (child.tag_name().name(), start_of(child));
            if child.is_text() && child.text().is_some_and(|text| !text.trim().is_empty()) {
                let problem = format!("<{parent_name}> takes no text; remove it or comment it out");
                self.report.refuse(at, problem);
            }
            if !child.is_element() {
                continue;
            }
            let thing = format!("{} in {}", describe(child), describe(parent));
            if rules::row_of(rules, name).is_none() && has_child(child, "bean") {
                self.report.refuse(at, format!("{thing} cannot be used: {}", rules::JAVA_CODE));
                continue;
            }
            match rules::decide(rules, name, &thing, at, self.report) {
                Some(action) if is_repeated(action) => read(self, child, action),
                Some(_) if seen.contains(&name) => {
                    self.report.refuse(at, format!("{thing} is given twice; keep one"));
                }
                Some(action) => {
                    seen.push(name);
                    read(self, child, action);
                }
                None => {}
            }
        }
    }

    /// An element's text, or its `string`, which is how Artemis gives a filter.
    fn value(&mut self, element: Node, take: impl FnOnce(&Setting, &mut Report)) {
        let mut string = None;
        let rule: Apply<Option<(String, usize)>> = |to, it, _| {
            *to = Some((it.text.to_owned(), it.at));
            Ok(())
        };
        let (name, rules) = (element.tag_name().name(), [("string", Fate::Applied(rule))]);
        self.attributes(element, if name == "filter" { &rules } else { &[] }, &mut string);
        match string {
            Some((text, at)) => {
                self.children(element, &[], &mut ());
                take(&Setting { name, text: &text, at, spelling: "" }, self.report);
            }
            None => self.text(element, take),
        }
    }

    /// Comments may stand within the text.
    pub fn text(&mut self, element: Node, take: impl FnOnce(&Setting, &mut Report)) {
        let name = element.tag_name().name();
        if let Some(inner) = element.children().find(Node::is_element) {
            let problem = format!("<{name}> takes only a value; remove the element in it");
            return self.report.refuse(start_of(inner), problem);
        }
        let parts = || element.children().filter(Node::is_text);
        let first = parts().find(|it| it.text().is_some_and(|text| !text.trim().is_empty()));
        let at = start_of(first.unwrap_or(element));
        let spelling = element.document().input_text().get(at..element.range().end).unwrap_or("");
        match self.expand(name, &String::from_iter(parts().filter_map(|it| it.text()))) {
            Ok(text) => take(&Setting { name, text: text.trim(), at, spelling }, self.report),
            Err(cause) => self.report.refuse(at, format!("<{name}> {cause}")),
        }
    }

    /// An error continues a sentence that starts with the setting's name.
    pub fn expand(&self, name: &str, text: &str) -> Result<String, String> {
        match templates::find_in_value(name, text) {
            Some(mark) => Err(templates::unfilled(mark)),
            None => self.placeholders.expand(text).map_err(|problem| {
                // The braces may be a piece of the password itself.
                match may_hold_secret(name) && problem.starts_with("uses #{") {
                    true => "uses a #{…} that gives no value; write ${NAME} instead".to_owned(),
                    false => problem,
                }
            }),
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
                #[cfg(test)]
                self.report.consult(Some(element), crate::survey::Part::Children, rules);
                let example = rules::names(rules).next().unwrap_or_default();
                let problem = format!("<{name}> is empty; remove it, or put in a <{example}>");
                self.report.refuse(start_of(element), problem);
            }
        }
    }
}

/// The place of a node's first visible character.
pub(crate) fn start_of(node: Node) -> usize {
    let file = node.document().input_text();
    file.len() - file[node.range().start..].trim_start().len()
}

pub(crate) fn start_of_value(element: Node, attribute: &Attribute) -> usize {
    let (file, range) = (element.document().input_text(), attribute.range());
    range.start + file[range].find(['"', '\'']).map_or(0, |open| open + 1)
}

/// A Spring bean goes by its class, which is also the name of its element once it is rewritten.
fn describe(element: Node) -> String {
    let name = element.tag_name().name();
    let class = element.attribute("class").filter(|_| name == "bean");
    match class.unwrap_or(name).rsplit_once('.') {
        Some((_, class)) => format!("the bean `{}`", shorten(class.trim())),
        None => format!("<{}>", shorten(name)),
    }
}

pub(crate) fn is_setting(attribute: &Attribute) -> bool {
    !matches!(attribute.namespace(), Some(SCHEMA_INSTANCE | roxmltree::NS_XML_URI))
}

pub(crate) fn has_any_attribute(element: Node, names: &[&str]) -> bool {
    element.attributes().any(|attribute| names.contains(&attribute.name()))
}

pub(crate) fn has_child(parent: Node, name: &str) -> bool {
    parent.children().any(|child| child.tag_name().name() == name)
}

fn by_row<'a, 'text, Action>(
    parent: Node<'a, 'text>,
    rules: &Rules<Action>,
) -> Vec<Node<'a, 'text>> {
    let mut children: Vec<_> = parent.children().collect();
    children.sort_by_cached_key(|child| rules::row_of(rules, child.tag_name().name()));
    children
}
