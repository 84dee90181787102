//! JSON as tables and lists of fields. No text from the broker reaches a terminal unescaped.

use std::time::SystemTime;

use ferrymq_uri::safe_text::{escape, shorten};
use serde_json::Value;

use crate::data::words::Size;

/// A heading, and the field below it. A dot leads into an object.
pub type Column = (&'static str, &'static str);

/// Also spells out what JSON allows in a string and a terminal would act on.
pub fn json_line(value: &Value) -> String {
    let mut line = String::new();
    for c in value.to_string().chars() {
        let is_plain = matches!(c, ' '..='~') || escape(c.encode_utf8(&mut [0; 4])).starts_with(c);
        if is_plain { line.push(c) } else { line += &format!("\\u{:04x}", u32::from(c)) }
    }
    line + "\n"
}

pub fn quoted(name: &str) -> String {
    format!("'{}'", escape(name))
}

pub fn span(ms: u64) -> String {
    match ms / 1000 {
        0 => format!("{ms}ms"),
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

fn relative(unix_ms: u64) -> String {
    let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    match now_ms.checked_sub(unix_ms) {
        Some(ms) => format!("{} ago", span(ms)),
        None => format!("in {}", span(unix_ms - now_ms)),
    }
}

/// The end of a field's name says what its number is.
pub fn cell(field: &str, value: &Value) -> String {
    match (value, value.as_u64()) {
        (_, Some(bytes)) if field.ends_with("_bytes") => Size(bytes).to_string(),
        (_, Some(unix_ms)) if field.ends_with("_at") => relative(unix_ms),
        (_, Some(ms)) if field.ends_with("_ms") => span(ms),
        (Value::Number(share), _) if field.ends_with("_share") => {
            format!("{:.0}%", share.as_f64().unwrap_or_default() * 100.0)
        }
        (Value::Null, _) => "-".to_owned(),
        (Value::Bool(is_so), _) => if *is_so { "yes" } else { "no" }.to_owned(),
        (Value::String(text), _) => escape(text),
        (Value::Array(items), _) => Vec::from_iter(items.iter().map(|it| cell("", it))).join(","),
        _ => escape(&value.to_string()),
    }
}

/// Texts that name something are whole, so that they can be copied. Others are cut short.
pub fn table(columns: &[Column], rows: &[Value]) -> String {
    let mut lines = vec![String::new(); rows.len() + 1];
    for (heading, field) in columns {
        let values = || rows.iter().map(|row| field.split('.').fold(row, |it, name| &it[name]));
        let is_prose = ["preview", "selector", "filter", "dead_letter.cause"].contains(field);
        let shown =
            values().map(|it| cell(field, it)).map(|it| if is_prose { shorten(&it) } else { it });
        let cells = Vec::from_iter([heading.to_string()].into_iter().chain(shown));
        let width = cells.iter().map(|it| it.chars().count()).max().unwrap_or(0).min(200);
        let is_numeric = values().any(Value::is_number);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line +=
                &if is_numeric { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") };
        }
    }
    String::from_iter(lines.iter().map(|line| format!("{}\n", line.trim_end())))
}

/// Each on a line, by its name in the API.
pub fn fields(object: &Value) -> String {
    fn flatten(prefix: &str, object: &Value, lines: &mut Vec<(String, String)>) {
        for (name, value) in object.as_object().into_iter().flatten() {
            match value {
                Value::Object(_) => flatten(&format!("{prefix}{name}."), value, lines),
                _ => lines.push((escape(&format!("{prefix}{name}")), cell(name, value))),
            }
        }
    }
    let mut lines = Vec::new();
    flatten("", object, &mut lines);
    let width = lines.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(200);
    String::from_iter(lines.iter().map(|(name, value)| format!("{name:width$}  {value}\n")))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_form_lets_a_terminal_be_given_commands() {
        let row = json!({"name": "é\u{1b}[2J\u{9b}\u{7f}\u{202e}\n", "size_bytes": 2048});
        let columns = [("NAME", "name"), ("SIZE", "size_bytes")];
        for shown in [json_line(&row), fields(&row), table(&columns, std::slice::from_ref(&row))] {
            assert!(shown.chars().all(|it| matches!(it, ' '..='~' | '\n' | 'é')), "{shown:?}");
        }
        assert_eq!(serde_json::from_str::<Value>(&json_line(&row)).unwrap(), row);
    }

    #[test]
    fn numbers_are_on_the_right_and_have_units() {
        let rows = [json!({"a": "x", "b": {"size_bytes": 2048}}), json!({"a": "long"})];
        let shown = table(&[("A", "a"), ("SIZE", "b.size_bytes")], &rows);
        assert_eq!(shown, "A        SIZE\nx     2.0 KiB\nlong        -\n");
    }
}
