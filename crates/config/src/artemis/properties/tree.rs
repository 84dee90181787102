//! An XML element that can be changed. Each of its parts remembers the place that it came from.

use roxmltree::Node;

use crate::setting::Placed;
use crate::xml::reader::start_of;

pub(super) type Part = Placed<String>;

pub(super) struct Element {
    pub name: Part,
    pub attributes: Vec<(Part, Part)>,
    pub text: Vec<Part>,
    pub children: Vec<Element>,
}

pub(super) fn part(text: impl Into<String>, at: usize) -> Part {
    Placed { value: text.into(), at }
}

impl Element {
    pub fn new(name: &str, at: usize) -> Self {
        Self { name: part(name, at), attributes: vec![], text: vec![], children: vec![] }
    }

    /// Attributes with a namespace are the schema's, and are left out.
    pub fn of(node: Node) -> Self {
        let mut element = Self::new(node.tag_name().name(), start_of(node));
        for attribute in node.attributes().filter(|it| it.namespace().is_none()) {
            let at = attribute.range().start;
            let value = part(attribute.value(), at + attribute.name().len() + "='".len());
            element.attributes.push((part(attribute.name(), at), value));
        }
        for child in node.children() {
            if child.is_element() {
                element.children.push(Self::of(child));
            } else if child.is_text() {
                element.text.extend(child.text().map(|it| part(it, child.range().start)));
            }
        }
        element
    }

    pub fn whole_text(&self) -> String {
        String::from_iter(self.text.iter().map(|it| it.value.as_str())).trim().to_owned()
    }

    pub fn has(&self, attribute: &str, value: &str) -> bool {
        self.attributes.iter().any(|it| it.0.value == attribute && it.1.value.trim() == value)
    }

    pub fn with(mut self, attribute: &str, value: &str) -> Self {
        self.attributes.push((part(attribute, self.name.at), part(value, self.name.at)));
        self
    }

    /// The last child that `is_meant`, or else `new`, which is added.
    pub fn find_or(&mut self, is_meant: impl Fn(&Self) -> bool, new: Self) -> &mut Self {
        let index = self.children.iter().rposition(is_meant).unwrap_or_else(|| {
            self.children.push(new);
            self.children.len() - 1
        });
        &mut self.children[index]
    }

    pub fn child(&mut self, name: &str, at: usize) -> &mut Self {
        self.find_or(|it| it.name.value == name, Self::new(name, at))
    }

    /// In place of any child or attribute of that name.
    pub fn set(&mut self, name: &str, at: usize, value: Part) {
        self.attributes.retain(|(own, _)| own.value != name);
        self.children.retain(|it| it.name.value != name);
        self.children.push(Self { text: vec![value], ..Self::new(name, at) });
    }

    /// Adds its XML, in pieces.
    pub fn write(&self, pieces: &mut Vec<Part>) {
        let Placed { value: name, at } = &self.name;
        pieces.push(part(format!("<{name}"), *at));
        for (attribute, value) in &self.attributes {
            pieces.push(part(" ", *at));
            pieces.push(part(format!("{}=\"", attribute.value), attribute.at));
            pieces.push(part(escape(&value.value) + "\"", value.at));
        }
        pieces.push(part(">", *at));
        pieces.extend(self.text.iter().map(|it| part(escape(&it.value), it.at)));
        self.children.iter().for_each(|child| child.write(pieces));
        pieces.push(part(format!("</{name}>"), *at));
    }
}

/// A character that XML cannot hold becomes one that every setting refuses.
fn escape(text: &str) -> String {
    let is_foreign = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_foreign, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace("]]>", "]]&gt;")
}
