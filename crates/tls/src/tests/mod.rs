mod authority;
mod files;
mod handshakes;

use authority::{Authority, request};
use ferrymq_uri::{Options, Side};

use crate::TlsSettings;

/// In `query`, `@` stands for the authority's directory.
fn settings(authority: &Authority, query: &str, side: Side) -> TlsSettings {
    let mut options = Options::parse(&query.replace('@', &authority.path("")));
    let settings = TlsSettings::read(&mut options, side);
    options.check().unwrap();
    settings
}

#[track_caller]
fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "`{part}` is not in: {}", text.as_ref());
}
