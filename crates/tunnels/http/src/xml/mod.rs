//! Commands as XStream writes ActiveMQ's Java objects: an element for each field, by its name.
//!
//! The XML is only ever data. A class name picks a row of a fixed table, or is refused.

mod classes;
mod document;
mod error;
mod fields;
mod message;
mod output;
mod properties;
#[cfg(test)]
mod tests;

use document::Document;
pub use error::XmlError;
use fields::{PACKAGE, read_object};
pub use output::Exceptions;
use output::Output;

use crate::codec::Command;

/// `None` is a document that says nothing: the end of an idle poll, or an old client's greeting.
pub fn read(xml: &[u8]) -> Result<Option<Command>, XmlError> {
    let document = Document::parse(xml)?;
    let root = document.root();
    if root.name() == "null" || root.name().strip_prefix(PACKAGE) == Some("WireFormatInfo") {
        return Ok(None);
    }
    read_object(root, Some(root.name())).map(Some)
}

/// Appends the document to `start`.
pub fn write(start: Vec<u8>, command: Option<&Command>, exceptions: Exceptions) -> Vec<u8> {
    let mut output = Output::new(start, exceptions);
    match command {
        Some(command) => output.item(command),
        None => output.markup("<null/>"),
    }
    output.finish()
}
