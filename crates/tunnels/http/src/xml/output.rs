//! Writes elements. It never writes a reference: each value stands in full.

use std::fmt::Display;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::fields::{Object, PACKAGE};

/// How much of an exception is written. A Java peer that meets more than its JVM and XStream
/// allow it to rebuild loses the connection.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Exceptions {
    /// A `Throwable` with no message, which every peer can rebuild.
    #[default]
    Bare,
    /// A `Throwable` with the message.
    Message,
    /// The class as well, with JMS's in `jakarta.jms`.
    Jakarta,
    /// The class as FerryMQ names it.
    Javax,
}

pub struct Output {
    xml: Vec<u8>,
    pub exceptions: Exceptions,
}

impl Output {
    pub fn new(xml: Vec<u8>, exceptions: Exceptions) -> Self {
        Self { xml, exceptions }
    }

    pub fn finish(self) -> Vec<u8> {
        self.xml
    }

    pub fn markup(&mut self, markup: &str) {
        self.xml.extend_from_slice(markup.as_bytes());
    }

    pub fn element(&mut self, name: &str, content: impl FnOnce(&mut Self)) {
        self.typed_element(name, &[], content);
    }

    /// `class` is the parts of a class name, or none.
    pub fn typed_element(&mut self, name: &str, class: &[&str], content: impl FnOnce(&mut Self)) {
        self.join(&["<", name]);
        if !class.is_empty() {
            self.markup(" class=\"");
            class.iter().for_each(|part| self.text(part));
            self.markup("\"");
        }
        self.markup(">");
        content(self);
        self.join(&["</", name, ">"]);
    }

    /// The root, or a member of an array: such an element is named after its class.
    pub fn item(&mut self, object: &impl Object) {
        self.join(&["<", PACKAGE, object.class(), ">"]);
        object.write(self);
        self.join(&["</", PACKAGE, object.class(), ">"]);
    }

    pub fn text(&mut self, text: &str) {
        for character in text.chars() {
            // A carriage return that stood for itself would be read as a line feed.
            if character.is_control() || matches!(character, '<' | '>' | '&' | '"') {
                self.plain(format_args!("&#x{:x};", u32::from(character)));
            } else {
                self.markup(character.encode_utf8(&mut [0; 4]));
            }
        }
    }

    /// For what needs no escaping.
    pub fn plain(&mut self, value: impl Display) {
        write!(self.xml, "{value}").expect("a vector takes every write");
    }

    pub fn base64(&mut self, bytes: &[u8]) {
        let (start, length) = (self.xml.len(), bytes.len().div_ceil(3) * 4);
        // With room for the fields that follow, so that a large body is not moved.
        self.xml.reserve(length + 1024);
        self.xml.resize(start + length, 0);
        BASE64_STANDARD.encode_slice(bytes, &mut self.xml[start..]).expect("there is room");
    }

    fn join(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.markup(part));
    }
}
