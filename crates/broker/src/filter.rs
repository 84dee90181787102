//! Looks into messages, through the protocols that they belong to.

use std::sync::Arc;

use ferrymq_message::{Field, Format, Message, Operand, Revision};
use ferrymq_selector::{Candidate, Selector, SelectorError};
use ferrymq_store::Entry;

/// The filter of a defined queue or of a divert.
pub fn parse_filter(text: &str) -> Result<Selector, SelectorError> {
    Selector::parse_filter(text)
}

/// A message of a format that is not among these matches no selector.
#[derive(Clone, Copy)]
pub(crate) struct Formats(pub &'static [&'static dyn Format]);

impl Formats {
    /// With the `entry` of a message that is already in a queue.
    pub fn selects(self, selector: &Selector, message: &Message, entry: Option<&Entry>) -> bool {
        self.of(message).is_some_and(|format| {
            selector.matches(&Candidate {
                format,
                message,
                overlay: entry.and_then(|entry| entry.overlay.as_deref()),
                expires_at: entry.map_or(message.header.expires_at, |entry| entry.expires_at),
                delivery_count: entry.map_or(0, |entry| entry.delivery_count),
            })
        })
    }

    pub fn field(self, message: &Message, field: Field) -> Operand<'_> {
        self.of(message).map_or(Operand::Null, |format| format.field(message, field))
    }

    pub fn property<'a>(self, message: &'a Message, name: &str) -> Operand<'a> {
        self.of(message).map_or(Operand::Null, |format| format.property(message, name))
    }

    /// A message that cannot be rewritten goes on as it is, rather than being lost.
    pub fn revise(self, message: &mut Message, revision: &Revision<'_>) {
        if let Some(revised) = self.of(message).and_then(|it| it.revise(message, revision)) {
            *message = revised;
        }
    }

    pub fn of(self, message: &Message) -> Option<&'static dyn Format> {
        self.0.iter().copied().find(|format| format.tag() == message.format)
    }
}

/// Which of its addresses' messages a subscription's queue takes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub selector: Option<Arc<Selector>>,
    /// A client id.
    pub not_from: Option<Arc<str>>,
}

impl Filter {
    pub fn admits(&self, formats: Formats, message: &Message, sender: Option<&str>) -> bool {
        self.not_from.as_deref().is_none_or(|excluded| sender != Some(excluded))
            && self.selector.as_ref().is_none_or(|it| formats.selects(it, message, None))
    }
}
