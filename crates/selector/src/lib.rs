//! JMS message selectors, as ActiveMQ Classic reads them, and Artemis's filters. Internal: its API
//! may change in any release.
//!
//! This crate knows no queue and no protocol. Whatever the selector and the message, parsing and
//! matching take bounded stack, memory and work.

mod budget;
mod candidate;
mod datum;
mod dialect;
mod error;
mod evaluate;
mod lexer;
mod like;
mod name_pattern;
mod number;
mod parser;
mod regex;
#[cfg(test)]
mod tests;
mod tree;
mod xpath;

use std::fmt;

pub use candidate::Candidate;
pub use error::SelectorError;
pub use name_pattern::NamePattern;
use tree::Program;

pub struct Selector {
    text: Box<str>,
    program: Program,
}

impl Selector {
    /// A blank text selects every message.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        Self::read(text, false)
    }

    /// Also takes what Artemis adds: its names for the headers, its prefixes, and quoted names.
    pub fn parse_filter(text: &str) -> Result<Self, SelectorError> {
        Self::read(text, true)
    }

    fn read(text: &str, is_artemis: bool) -> Result<Self, SelectorError> {
        let program = parser::parse(text, is_artemis).map_err(|fault| fault.within(text))?;
        Ok(Self { text: text.into(), program })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The one `JMSCorrelationID` that a message must have to match, if the selector plainly
    /// names one.
    pub fn required_correlation_id(&self) -> Option<&str> {
        self.program.root.required_correlation_id()
    }

    /// Whether it needs no header field and no body.
    pub fn reads_only_properties(&self) -> bool {
        self.program.reads_only_properties
    }

    /// False too when the answer is unknown, or cannot be worked out for this message.
    pub fn matches(&self, candidate: &Candidate<'_>) -> bool {
        evaluate::matches(&self.program, candidate)
    }
}

impl fmt::Debug for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Selector").field(&self.text).finish()
    }
}
