//! Makes a user's text safe for a terminal or a log: short, printable and free of passwords.

const MAX_QUOTED_CHARS: usize = 80;
const SECRET_WORDS: [&str; 8] =
    ["pass", "pasw", "psw", "pwd", "secret", "token", "credential", "apikey"];

/// Errs towards yes. Text that is refused may be malformed, so where a password begins and ends
/// cannot be known, and callers hide all of the text.
pub fn may_hold_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_user_info = text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    has_user_info || SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// A value, for use in a message.
pub fn quote(value: &str) -> String {
    if may_hold_secret(value) { "`***`".to_owned() } else { format!("`{}`", shorten(value)) }
}

pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// Spells out control characters, and those that are invisible or reorder a line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        let invisible = matches!(c, '\u{a0}' | '\u{ad}' | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202f}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
        if c.is_control() || invisible {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}
