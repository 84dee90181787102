//! Java's `.properties` files, with their places.

use ferrymq_uri::properties::{self, BAD_ESCAPE, Entry};

use crate::diagnostics::Report;
use crate::setting::Setting;

#[derive(Clone)]
pub(crate) struct Property {
    pub name: String,
    pub value: String,
    /// The place of the name.
    pub at: usize,
    pub value_at: usize,
}

impl Property {
    pub fn setting(&self) -> Setting<'_> {
        Setting { name: &self.name, text: &self.value, at: self.value_at, spelling: "" }
    }
}

/// Every entry, in the order of `text`, whose first byte has the place `start`. A name may come
/// twice, and Java then takes the last.
pub(crate) fn parse(text: &str, start: usize, report: &mut Report) -> Vec<Property> {
    let (entries, bad_escapes) = properties::parse(text);
    bad_escapes.into_iter().for_each(|at| report.refuse(start + at, BAD_ESCAPE));
    let place = |Entry { name, value, at, value_at, .. }| Property {
        name,
        value,
        at: start + at,
        value_at: start + value_at,
    };
    entries.into_iter().map(place).collect()
}
