//! XPath 1.0 over a message's body, with every step paid for from the budget.
//!
//! Left out, and refused by name: variables, namespace prefixes, the `namespace`, `following` and
//! `preceding` axes, tests for comments and processing instructions, `id()` and `lang()`.

mod document;
mod evaluate;
mod functions;
mod parser;
mod tree;

use crate::budget::{Budget, Failed};

pub const MAX_BODY_BYTES: usize = 1 << 20;
const UNITS_PER_BODY_BYTE: usize = 4;

pub struct XPath(tree::Term);

impl XPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        parser::parse(text).map(Self)
    }

    /// False for a body that is not XML, has a DTD, or is beyond the limits.
    pub fn matches(&self, body: &str, budget: &Budget) -> Result<bool, Failed> {
        budget.spend(body.len() * UNITS_PER_BODY_BYTE)?;
        let Some(document) = document::parse(body) else { return Ok(false) };
        Ok(evaluate::Context::of(&document, budget).value(&self.0)?.boolean())
    }
}
