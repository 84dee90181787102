//! Distinguished names, and filters that keep a user's text as text.

use ldap3::{dn_escape, ldap_escape};

/// The library reads a filter recursively.
const MAX_FILTER_PARTS: usize = 100;

/// A distinguished name, as in RFC 4514, with the spaces and quotes that RFC 2253 allowed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dn {
    text: String,
    /// Each type and value, the entry's own first. Of a part with several, it is the first.
    parts: Vec<(String, String)>,
}

impl Dn {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut parts, mut is_further) = (text.trim_start(), Vec::new(), false);
        while !rest.is_empty() {
            let (kind, value) = rest.split_once('=')?;
            let (value, tail) = read_value(value.trim_start())?;
            let is_type = |it: char| it.is_ascii_alphanumeric() || "-.".contains(it);
            let kind = Some(kind.trim()).filter(|it| !it.is_empty() && it.chars().all(is_type))?;
            parts.extend((!is_further).then(|| (kind.to_owned(), value)));
            is_further = tail.starts_with('+');
            rest = tail.get(1..).map_or(Some(""), |it| (!it.is_empty()).then_some(it))?;
        }
        Some(Self { text: text.trim_start().to_owned(), parts })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn parts(&self) -> &[(String, String)] {
        &self.parts
    }

    /// The type and the parent of a name that is `TYPE={0},PARENT`.
    pub fn as_template(&self) -> Option<(&str, Self)> {
        let (kind, _) = self.parts.first().filter(|(_, value)| value == "{0}")?;
        let (_, parent) = self.text.split_once(',').unwrap_or_default();
        Some((kind, Self::parse(parent).filter(|it| !it.text.contains('{'))?))
    }

    pub(super) fn under(&self, suffix: &Self) -> Self {
        let texts = [self.text(), suffix.text()].into_iter().filter(|it| !it.is_empty());
        Self {
            text: Vec::from_iter(texts).join(","),
            parts: [self.parts(), suffix.parts()].concat(),
        }
    }
}

/// Returns the value, and the text from its separator on.
fn read_value(text: &str) -> Option<(String, &str)> {
    let (bytes, mut value) = (text.as_bytes(), Vec::new());
    // Spaces count only if something follows them, or they are escaped or quoted.
    let (mut at, mut kept, mut is_quoted) = (0, 0, false);
    while let Some(&byte) = bytes.get(at).filter(|it| is_quoted || !b",;+".contains(it)) {
        at += 1;
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => {
                let digits = text.get(at..at + 2).and_then(crate::ciphers::from_hex);
                value.push(digits.as_ref().map_or(bytes.get(at), |it| it.first()).copied()?);
                at += if digits.is_some() { 2 } else { 1 };
            }
            _ => value.push(byte),
        }
        if byte != b' ' || is_quoted {
            kept = value.len();
        }
    }
    value.truncate(kept);
    Some((String::from_utf8(value).ok().filter(|_| !is_quoted)?, text.get(at..)?))
}

/// A filter of RFC 4515, in which `{0}` and `{1}` may stand for values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter(String);

#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Name(&'a str),
    Dn(&'a str),
}

impl Filter {
    /// The error follows the setting's name and value.
    pub fn parse(text: &str, argument_count: usize) -> Result<Self, String> {
        let it = Self(text.to_owned());
        let sample = it.fill(&[Argument::Name("x"); 2][..argument_count.min(2)]);
        if text.matches('(').count() > MAX_FILTER_PARTS {
            Err(format!("has over {MAX_FILTER_PARTS} parts; simplify it"))
        } else if argument_count > 0 && sample.contains(['{', '\'']) {
            let known = ["{0}", "{0} and {1}"][usize::from(argument_count > 1)];
            Err(format!("can have only {known} in braces; write \\7b for a {{, and \\27 for a '"))
        } else if argument_count > 0 && sample == text {
            Err("would find the same for everyone; put {0} in it".to_owned())
        } else if ldap3::parse_filter(&sample).is_err() {
            Err("is no LDAP filter; write one such as (&(objectClass=person)(cn=…))".to_owned())
        } else {
            Ok(it)
        }
    }

    pub(super) fn known(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub(super) fn fill(&self, arguments: &[Argument]) -> String {
        let (mut filled, mut at) = (String::new(), 0);
        for (start, _) in self.0.match_indices('{') {
            let index = ["{0}", "{1}"].iter().position(|it| self.0[start..].starts_with(it));
            let Some(argument) = index.and_then(|it| arguments.get(it)) else { continue };
            // A second `=`, as in (member=uid={1},ou=users), makes the name a part of a DN.
            let item = self.0[..start].rsplit('(').next().unwrap_or_default();
            let value = match *argument {
                Argument::Name(name) if item.matches('=').count() > 1 => dn_escape(name),
                Argument::Name(text) | Argument::Dn(text) => text.into(),
            };
            filled.extend([&self.0[at..start], &ldap_escape(value)]);
            at = start + "{0}".len();
        }
        filled + &self.0[at..]
    }

    /// Those that it compares with `{0}`.
    pub(super) fn compared_attributes(&self) -> impl Iterator<Item = &str> {
        let compared = self.0.split(['(', ')']).filter_map(|item| item.strip_suffix("={0}"));
        compared.filter(|it| it.chars().all(|it| it.is_ascii_alphanumeric() || it == '-'))
    }
}
