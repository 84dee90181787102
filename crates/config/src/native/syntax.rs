//! TOML syntax, and the way out of its usual mistakes.

use toml::de::DeTable;

use crate::diagnostics::Report;

pub(super) fn parse<'a>(text: &'a str, report: &mut Report) -> Option<DeTable<'a>> {
    if text.trim_start().starts_with('<') {
        report.refuse(0, "the file is named .toml but holds XML; rename it to end in .xml");
        return None;
    }
    let (document, mut errors) = DeTable::parse_recoverable(text);
    if errors.is_empty() {
        return Some(document.into_inner());
    }
    // An error with no place, or a second one on a line, is an echo of another.
    if errors.iter().any(|error| error.span().is_some()) {
        errors.retain(|error| error.span().is_some());
    }
    errors.sort_by_key(|error| error.span().map(|span| span.start));
    let mut next_line_at = 0;
    for error in errors {
        let at = error.span().map(|span| text.floor_char_boundary(span.start));
        if let Some(at) = at {
            if at < next_line_at {
                continue;
            }
            next_line_at = at + text[at..].find('\n').unwrap_or(text.len()) + 1;
        }
        let line = at.map_or("", |at| line_around(text, at));
        let fix = match error.message() {
            _ if line.starts_with("```") => "remove this Markdown fence",
            _ if line.contains(['\u{a0}', '“', '”', '‘', '’']) => {
                "retype the line with plain spaces and straight quotes"
            }
            cause if cause.contains("duplicate") => "keep one",
            cause if cause.contains("recurs") => "nest it less deeply",
            cause if cause.contains("escape") || cause.contains("unicode") => {
                "put text that has backslashes in 'single quotes'"
            }
            _ => "write key = value, with text and sizes in \"quotes\"",
        };
        report.refuse(at, format!("the file is not valid TOML: {}; {fix}", error.message()));
    }
    None
}

fn line_around(text: &str, at: usize) -> &str {
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or_default()
}
