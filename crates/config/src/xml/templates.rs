//! Finds the marks that a deployment tool should have replaced before the broker reads the file.

use ferrymq_uri::safe_text::may_hold_secret;

use crate::diagnostics::shorten;

const BRACKETS: [(&str, &str); 4] = [("#####", "#####"), ("{{", "}}"), ("{%", "%}"), ("<%", "%>")];

/// Continues a sentence that starts with what holds the mark.
pub(crate) fn unfilled(mark: &str) -> String {
    let mark = if may_hold_secret(mark) { "a mark".into() } else { format!("`{}`", shorten(mark)) };
    format!("holds {mark}, so the file is an unfilled template; fill it in, or write ${{NAME}}")
}

/// A mark that can be nothing else, wherever it stands.
pub(crate) fn find_bracketed(text: &str) -> Option<&str> {
    BRACKETS.iter().find_map(|(open, close)| {
        let start = text.find(open)?;
        let (inner, _) = text[start + open.len()..].split_once(close)?;
        let mark = &text[start..start + open.len() + inner.len() + close.len()];
        inner.contains(char::is_alphabetic).then_some(mark)
    })
}

/// `%name%` and `$NAME` count only where they cannot be meant: a password may hold anything, and
/// so may the quoted texts of a selector.
pub(crate) fn find_in_value<'t>(name: &str, text: &'t str) -> Option<&'t str> {
    if may_hold_secret(name) {
        return None;
    }
    text.split('\'').step_by(2).find_map(|part| {
        let is_plain = !may_hold_secret(part);
        let bare = || find_percents(part).or_else(|| find_dollar(part));
        find_bracketed(part).or_else(|| bare().filter(|_| is_plain))
    })
}

fn find_percents(text: &str) -> Option<&str> {
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|it| u8::from_str_radix(it, 16).is_ok());
    text.match_indices('%').find_map(|(start, _)| {
        let (name, after) = text[start + 1..].split_once('%')?;
        let is_name = name.len() > 2
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_url_encoded = is_escape(name) && is_escape(after);
        (is_name && !is_url_encoded).then(|| &text[start..start + name.len() + 2])
    })
}

/// `$SYS` is MQTT's, and `Outer$INNER` is Java's.
fn find_dollar(text: &str) -> Option<&str> {
    text.match_indices('$').find_map(|(start, _)| {
        let rest = &text[start + 1..];
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let name = &rest[..end];
        let is_variable = name.len() > 1
            && name != "SYS"
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && !name.contains(|c: char| c.is_ascii_lowercase())
            && !text[..start].ends_with(char::is_alphanumeric);
        is_variable.then(|| &text[start..=start + end])
    })
}
