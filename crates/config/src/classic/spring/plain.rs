//! The rewritten elements, and their text.

use std::collections::HashSet;

use roxmltree::Node;

use crate::xml::reader::start_of;

pub(super) struct Element {
    pub name: String,
    pub at: usize,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Content>,
}

pub(super) struct Attribute {
    pub name: String,
    pub at: usize,
    pub value: Value,
}

pub(super) enum Content {
    Element(Element),
    Value(Value),
}

pub(super) struct Value {
    pub text: String,
    pub at: usize,
}

/// The pieces of a document, each with the place that it came from.
#[derive(Default)]
struct Text(Vec<(usize, String)>);

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name != "xmlns"
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Value {
    pub fn of_attribute(element: Node, attribute: roxmltree::Attribute) -> Self {
        let range = attribute.range();
        let quote = element.document().input_text()[range.clone()].find(['"', '\'']);
        Self { text: attribute.value().to_owned(), at: range.start + quote.map_or(0, |at| at + 1) }
    }

    pub fn named(element: Node, name: &str) -> Option<Self> {
        element.attribute_node(name).map(|attribute| Self::of_attribute(element, attribute))
    }

    /// Comments may stand within the text.
    pub fn of_text(element: Node) -> Option<Self> {
        let parts = || element.children().filter(Node::is_text);
        let first = parts().find(|it| it.text().is_some_and(|text| !text.trim().is_empty()))?;
        let text = String::from_iter(parts().filter_map(|it| it.text()));
        Some(Self { text: text.trim().to_owned(), at: start_of(first) })
    }
}

impl Element {
    pub fn new(name: impl Into<String>, source: Node) -> Self {
        let (attributes, children) = Default::default();
        Self { name: name.into(), at: start_of(source), attributes, children }
    }

    /// Takes the settings of `other` that it does not have itself.
    pub fn inherit(&mut self, mut other: Self) {
        let name_of = |child: &Content| match child {
            Content::Element(child) => child.name.clone(),
            Content::Value(_) => String::new(),
        };
        let attributes = self.attributes.iter().map(|it| it.name.clone());
        let own: HashSet<_> = attributes.chain(self.children.iter().map(name_of)).collect();
        other.attributes.retain(|attribute| !own.contains(&attribute.name));
        other.children.retain(|child| !own.contains(&name_of(child)));
        self.attributes.append(&mut other.attributes);
        self.children.append(&mut other.children);
    }

    pub fn write(&self) -> Vec<(usize, String)> {
        let mut text = Text::default();
        text.element(self);
        text.0
    }
}

impl Text {
    fn put(&mut self, at: usize, pieces: &[&str]) {
        self.0.push((at, pieces.concat()));
    }

    fn append(&mut self, text: &str) {
        if let Some((_, last)) = self.0.last_mut() {
            last.push_str(text);
        }
    }

    fn element(&mut self, element: &Element) {
        self.put(element.at, &["<", &element.name]);
        for Attribute { name, at, value } in &element.attributes {
            self.append(" ");
            self.put(*at, &[name, "=\""]);
            self.value(value);
            self.append("\"");
        }
        self.append(">");
        let is_value = |child: &&Content| matches!(child, Content::Value(_));
        let is_list = element.children.iter().filter(is_value).count() > 1;
        for child in &element.children {
            match child {
                Content::Element(child) => self.element(child),
                Content::Value(value) if is_list => {
                    self.put(value.at, &["<value>"]);
                    self.value(value);
                    self.append("</value>");
                }
                Content::Value(value) => self.value(value),
            }
        }
        self.put(element.at, &["</", &element.name, ">"]);
    }

    fn value(&mut self, value: &Value) {
        let mut at = value.at;
        self.put(at, &[]);
        for c in value.text.chars() {
            // How it is written here, and its length in the file.
            let (escaped, length) = match c {
                '&' => ("&amp;", 5),
                '<' => ("&lt;", 4),
                '>' => ("&gt;", 1),
                '"' => ("&quot;", 1),
                '\n' => ("&#10;", 1),
                '\r' => ("&#13;", 1),
                '\t' => ("&#9;", 1),
                plain => {
                    self.append(plain.encode_utf8(&mut [0; 4]));
                    at += plain.len_utf8();
                    continue;
                }
            };
            self.append(escaped);
            at += length;
            self.put(at, &[]);
        }
    }
}
