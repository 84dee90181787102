//! A file's bytes as text, however it was saved.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;

/// Returns the text with `\n` for every line ending, or the cause and the fix.
///
/// Bytes that are invalid in the encoding become U+FFFD. That does no harm in a comment, and a
/// value that holds it is refused.
pub(crate) fn read(file: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => "the file does not exist; check the path".to_owned(),
            _ if file.is_dir() => "this is a directory; name a file".to_owned(),
            _ => format!("the file cannot be read: {error}; check the path and its permissions"),
        })?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!(
            "the file is larger than the limit of {} MiB; check that it is the configuration",
            MAX_FILE_BYTES >> 20
        ));
    }
    let (text, ..) = encoding_of(&bytes)?.decode(&bytes);
    if text.contains('\0') {
        return Err("the file is not text in a known encoding; save it as UTF-8".to_owned());
    }
    // A tool that adds a byte-order mark does not always look for one first.
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn encoding_of(bytes: &[u8]) -> Result<&'static Encoding, String> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Ok(encoding);
    }
    // All dialects open with an ASCII character, which gives UTF-16 away.
    match bytes {
        [0, 1..=255, ..] => return Ok(UTF_16BE),
        [1..=255, 0, ..] => return Ok(UTF_16LE),
        _ => {}
    }
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    let Some(label) = declared_encoding(&head) else { return Ok(UTF_8) };
    // A declaration that reads as ASCII is not in UTF-16, whatever it says: that becomes UTF-8.
    Encoding::for_label_no_replacement(label.as_bytes())
        .map(Encoding::output_encoding)
        .ok_or_else(|| format!("the encoding `{label}` is not known; save and declare it as UTF-8"))
}

fn declared_encoding(head: &str) -> Option<&str> {
    let (declaration, _) = head.trim_start().strip_prefix("<?xml")?.split_once("?>")?;
    declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}
