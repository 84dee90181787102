//! A listener's options as they were given, so that its URI can be written out again.

use std::fmt::Write;

use ferrymq_uri::safe_text::may_hold_secret;

use crate::Listener;

#[derive(Clone, Default)]
pub(crate) struct Spelling(Vec<(String, String)>);

impl FromIterator<(String, String)> for Spelling {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(options: I) -> Self {
        Self(options.into_iter().collect())
    }
}

impl Spelling {
    /// For what a dialect says outside the URI.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.remove(name);
        self.0.push((name.to_owned(), value.to_string()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(given, _)| given.strip_prefix("transport.").unwrap_or(given) != name);
    }

    pub fn uri(&self, listener: &Listener, hides_secrets: bool) -> String {
        self.after(super::plain_uri(listener), hides_secrets)
    }

    pub fn after(&self, mut uri: String, hides_secrets: bool) -> String {
        for (index, (name, value)) in self.0.iter().enumerate() {
            let _ = write!(uri, "{}{name}=", if index == 0 { '?' } else { '&' });
            let is_hidden = hides_secrets && (may_hold_secret(name) || may_hold_secret(value));
            for c in if is_hidden { "***" } else { value }.chars() {
                match c.is_ascii_control() || " %&;+?$".contains(c) {
                    true => _ = write!(uri, "%{:02X}", u32::from(c)),
                    false => uri.push(c),
                }
            }
        }
        uri
    }
}
