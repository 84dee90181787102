//! `scheme://location?options`, and `scheme:(member,member)/path?options`.

use crate::safe_text::{escape, quote};
use crate::{Options, nearest};

const MAX_URI_BYTES: usize = 8 << 10;

/// What is wrong with a URI, and the fix. It never repeats a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UriError(String);

impl UriError {
    pub fn new(message: impl AsRef<str>) -> Self {
        Self(escape(message.as_ref()))
    }

    pub fn unknown_scheme(scheme: &str, known: &[&str]) -> Self {
        let fix = match nearest(known.iter().copied(), scheme) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("use one of: {}", known.join(", ")),
        };
        Self::new(format!("the scheme {} is not known; {fix}", quote(scheme)))
    }
}

/// In lower case.
pub fn scheme_of(text: &str) -> Result<String, UriError> {
    split_scheme(text).map(|(scheme, _)| scheme)
}

fn split_scheme(text: &str) -> Result<(String, &str), UriError> {
    if text.len() > MAX_URI_BYTES {
        return Err(UriError::new(format!("it is longer than {MAX_URI_BYTES} bytes; shorten it")));
    }
    let (scheme, rest) = text.split_once(':').unwrap_or_default();
    let scheme = scheme.trim();
    let is_word = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    // `localhost:61616` has no scheme, though it has a colon.
    if !is_word || rest.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(no_scheme());
    }
    Ok((scheme.to_ascii_lowercase(), rest))
}

fn no_scheme() -> UriError {
    UriError::new("it has no scheme; write tcp://HOST:PORT")
}

pub struct Uri {
    /// In lower case.
    pub scheme: String,
    /// Between `://` and `?`, without white space.
    pub location: String,
    pub options: Options,
}

impl Uri {
    pub fn parse(text: &str) -> Result<Self, UriError> {
        let (scheme, rest) = split_scheme(text)?;
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let location: String = location.split_whitespace().collect();
        let location = location.strip_prefix("//").ok_or_else(no_scheme)?.to_owned();
        Ok(Self { scheme, location, options: Options::parse(query) })
    }
}

/// A URI that lists others.
pub struct Composite {
    /// In lower case.
    pub scheme: String,
    pub members: Vec<String>,
    /// What follows the list, without its slash.
    pub path: String,
    pub options: Options,
}

impl Composite {
    /// Without parentheses, options belong to the member that they follow, as in ActiveMQ.
    pub fn parse(text: &str) -> Result<Self, UriError> {
        let (scheme, rest) = split_scheme(text)?;
        let rest = rest.trim();
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let (list, rest) = match rest.strip_prefix('(') {
            Some(inner) => {
                let end = find_outside_parentheses(inner, ')').ok_or_else(unbalanced)?;
                (&inner[..end], &inner[end + 1..])
            }
            None if rest.starts_with(['?', '/']) => ("", rest),
            None => (rest, ""),
        };
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let path = match path.trim() {
            "" => "",
            path => path.strip_prefix('/').ok_or_else(unbalanced)?,
        };
        let (members, options) = (split_members(list), Options::parse(query));
        Ok(Self { scheme, members, path: path.to_owned(), options })
    }
}

fn unbalanced() -> UriError {
    UriError::new("its parentheses do not enclose a list; write SCHEME:(URI,URI)?OPTION=VALUE")
}

fn split_members(mut list: &str) -> Vec<String> {
    let mut members: Vec<String> = Vec::new();
    while !list.is_empty() {
        let end = find_outside_parentheses(list, ',').unwrap_or(list.len());
        members.extend(Some(list[..end].trim()).filter(|it| !it.is_empty()).map(str::to_owned));
        list = list.get(end + 1..).unwrap_or("");
    }
    members
}

fn find_outside_parentheses(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            _ if c == wanted && depth == 0 => return Some(at),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
