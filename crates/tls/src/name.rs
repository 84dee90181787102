//! Distinguished names, spelt as Java's `X500Principal.toString` does, since users' files hold them.

use crate::der::{self, Item, Reader, SET};
use crate::error::{Flaw, Parsed};

const COMMON_NAME: &str = "2.5.4.3";
const KEYWORDS: [(&str, &str); 18] = [
    (COMMON_NAME, "CN"),
    ("2.5.4.4", "SURNAME"),
    ("2.5.4.5", "SERIALNUMBER"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("2.5.4.12", "T"),
    ("2.5.4.42", "GIVENNAME"),
    ("2.5.4.43", "INITIALS"),
    ("2.5.4.44", "GENERATION"),
    ("2.5.4.46", "DNQ"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
    ("1.2.840.113549.1.9.1", "EMAILADDRESS"),
    ("1.3.6.1.4.1.42.2.11.2.1", "IP"),
];

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    /// The most specific one.
    pub common_name: Option<String>,
}

impl Name {
    pub fn read(from: &mut Reader<'_>) -> Parsed<Self> {
        let mut levels = from.enter(der::SEQUENCE)?;
        let (mut spelt, mut common_name) = (Vec::new(), None);
        while !levels.is_empty() {
            let (mut attributes, mut parts) = (levels.enter(SET)?, Vec::new());
            while !attributes.is_empty() {
                let (oid, mut rest) = attributes.identified()?;
                let value = rest.any()?;
                let text = text_of(value)?;
                let shown = text.as_deref().map_or_else(|| hexadecimal(value.whole), quoted);
                parts.push(match KEYWORDS.iter().find(|(known, _)| *known == oid) {
                    Some((_, keyword)) => format!("{keyword}={shown}"),
                    None => format!("OID.{oid}={shown}"),
                });
                if oid == COMMON_NAME {
                    common_name = text;
                }
            }
            spelt.push(parts.join(" + "));
        }
        spelt.reverse();
        Ok(Self { text: spelt.join(", "), common_name })
    }

    /// Tools encode one name in different kinds of string, so the bytes cannot be compared.
    pub fn is(&self, other: &Self) -> bool {
        self.text.eq_ignore_ascii_case(&other.text)
    }
}

/// Malformed text is refused, or two names could be spelt alike.
fn text_of(value: Item<'_>) -> Parsed<Option<String>> {
    Ok(Some(match value.tag {
        0x0c => str::from_utf8(value.content).map_err(|_| Flaw::Damaged)?.to_owned(),
        0x13 | 0x14 | 0x16 | 0x1b => value.content.iter().copied().map(char::from).collect(),
        0x1e => der::from_utf16(value.content)?,
        _ => return Ok(None),
    }))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold("#".to_owned(), |text, byte| text + &format!("{byte:02X}"))
}

fn quoted(value: &str) -> String {
    let has_odd_space = value.starts_with(' ') || value.ends_with(' ') || value.contains("  ");
    if has_odd_space || value.contains([',', '+', '=', '\n', '<', '>', '#', ';', '\\', '"']) {
        format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        value.to_owned()
    }
}
