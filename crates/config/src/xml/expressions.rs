//! Those of Spring's `#{…}` that only look a value up. No code is ever run.

use super::placeholders::Placeholders;
use crate::diagnostics::shorten;

const IS_CODE: &str = "which is Java code, and cannot run here; write the value, or ${NAME}";

/// An error continues a sentence that ends with the expression.
pub(super) fn evaluate(expression: &str, from: &Placeholders) -> Result<String, String> {
    let mut cause = String::new();
    for alternative in split_outside_quotes(expression, "?:") {
        match term(alternative.trim(), from).ok_or(IS_CODE)? {
            // `?:` passes over an empty text too.
            Ok(value) if value.is_empty() && !expression.ends_with(alternative) => {}
            Ok(value) => return Ok(value),
            Err(absent) => cause = absent,
        }
    }
    Err(cause)
}

/// `None` is anything but a literal or a look-up, and an error is a look-up that finds nothing.
fn term(text: &str, from: &Placeholders) -> Option<Result<String, String>> {
    if let Some(value) = literal(text) {
        return Some(Ok(value));
    }
    let (source, name) = split_look_up(text)?;
    let shown = shorten(&name);
    let undefined = |fix: String| format!("which is not defined; {fix}");
    let lacks_property = || undefined(format!("pass -D{shown}=VALUE"));
    let lacks_variable = || undefined(format!("set the environment variable {shown}"));
    Some(match source {
        "systemProperties" | "getProperty" => {
            from.system_property(&name).ok_or_else(lacks_property)
        }
        "systemEnvironment" | "getenv" => from.variable(&name).ok_or_else(lacks_variable),
        "environment" => from.relaxed(&name).ok_or_else(lacks_property),
        bean => {
            let path = format!("{bean}.{name}");
            let value = from.bean_properties.get(&path).cloned();
            value.or_else(|| from.system_property(&path)).ok_or_else(|| {
                undefined(format!(
                    "it would come from your own Java class, so pass -D{}=VALUE",
                    shorten(&path)
                ))
            })
        }
    })
}

/// A text in quotes, a boolean, or a number, which may be a product such as `64 * 1024`.
fn literal(text: &str) -> Option<String> {
    let product = || {
        let multiply = |all: i64, factor: &str| {
            all.checked_mul(factor.trim().trim_end_matches(['L', 'l']).parse().ok()?)
        };
        text.split('*').try_fold(1, multiply).map(|product| product.to_string())
    };
    let is_fraction = text.contains('.') && text.parse::<f64>().is_ok();
    let is_plain = is_fraction || matches!(text, "true" | "false");
    unquote(text).or_else(product).or_else(|| is_plain.then(|| text.to_owned()))
}

fn unquote(text: &str) -> Option<String> {
    let quote = text.get(..1).filter(|first| ["'", "\""].contains(first))?;
    let (inner, doubled) = (text[1..].strip_suffix(quote)?, quote.repeat(2));
    (!inner.replace(&doubled, "").contains(quote)).then(|| inner.replace(&doubled, quote))
}

/// `source['name']`, `source.name`, `source.getProperty('name')` or `T(System).getenv('name')`.
fn split_look_up(text: &str) -> Option<(&str, String)> {
    let of_system =
        ["T(java.lang.System).", "T(System)."].iter().find_map(|it| text.strip_prefix(it));
    let text = of_system.unwrap_or(text.trim_start_matches('@'));
    let (source, rest) = text.split_at(text.find(['.', '[', '('])?);
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
    };
    let within =
        |open: &str, close: &str| Some(rest.strip_prefix(open)?.strip_suffix(close)?.trim());
    let name = match of_system {
        Some(_) if matches!(source, "getenv" | "getProperty") => unquote(within("(", ")")?),
        Some(_) => None,
        None => match within("[", "]").or(within(".getProperty(", ")")).or(within(".get(", ")")) {
            Some(key) => unquote(key).or_else(|| is_name(key).then(|| key.to_owned())),
            None => rest.strip_prefix('.').filter(|it| is_name(it)).map(str::to_owned),
        },
    };
    name.filter(|_| is_name(source)).map(|name| (source, name))
}

fn split_outside_quotes<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut open_quote) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        match open_quote {
            Some(quote) if quote == c => open_quote = None,
            None if c == '\'' || c == '"' => open_quote = Some(c),
            None if text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}
