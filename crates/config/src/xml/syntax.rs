//! XML syntax, within limits. Nothing outside the file is ever fetched.

use roxmltree::{Document, Error, Node, TextPos};

use super::templates;
use crate::diagnostics::{Report, Source, shorten};

const MAX_DEPTH: usize = 64;

/// The offsets of the nodes are their places. It gives `None` if the syntax is refused.
pub(crate) fn with_root<T>(
    source: &Source,
    report: &mut Report,
    read: impl FnOnce(Node, &mut Report) -> T,
) -> Option<T> {
    let text = blank_declaration(&source.padded());
    let document = parse(&text, source.start, report)?;
    Some(read(document.root_element(), report))
}

/// Turns the XML declaration into spaces, which keeps every place. The text is decoded already,
/// and a declaration that follows a blank line would be an error.
fn blank_declaration(text: &str) -> String {
    let rest = text.trim_start();
    let Some(end) = rest.find("?>").filter(|_| rest.starts_with("<?xml")) else {
        return text.to_owned();
    };
    let (head, body) = text.split_at(text.len() - rest.len() + end + "?>".len());
    let blank = head.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    blank.chain(body.chars()).collect()
}

fn parse<'a>(text: &'a str, start: usize, report: &mut Report) -> Option<Document<'a>> {
    let document =
        Document::parse(text).inspect_err(|error| refuse(text, start, error, report)).ok()?;
    let mut elements = document.descendants().filter(|node| node.is_element());
    if let Some(deep) = elements.find(|element| element.ancestors().nth(MAX_DEPTH + 1).is_some()) {
        let problem = format!("elements are nested more than {MAX_DEPTH} deep; nest them less");
        report.refuse(deep.range().start, problem);
        return None;
    }
    Some(document)
}

fn refuse(text: &str, start: usize, error: &Error, report: &mut Report) {
    let at = match error {
        Error::DtdDetected => {
            let problem = "the file has a DTD, and neither DTDs nor entities are read; remove \
                           the <!DOCTYPE>";
            return report.refuse(text.find("<!DOCTYPE"), problem);
        }
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => text.len(),
        _ => offset_of(text, error.pos()).max(start),
    };
    let line_start = text[..text.floor_char_boundary(at)].rfind('\n').map_or(0, |end| end + 1);
    if let Some(mark) = text[line_start..].lines().next().and_then(templates::find_bracketed) {
        return report.refuse(at, format!("this line {}", templates::unfilled(mark)));
    }
    // Only names are repeated: the parser's own words may quote a piece of a password.
    let cause = match error {
        Error::UnknownEntityReference(..) | Error::MalformedEntityReference(_) => {
            "`&` starts no known entity; write it as `&amp;`".to_owned()
        }
        Error::InvalidAttributeValue(_) | Error::InvalidChar(b'"' | b'\'', b'<', _) => {
            "a value holds `<`; close its quotes, or write `&lt;`".to_owned()
        }
        Error::UnexpectedCloseTag(open, ..) => {
            format!("<{0}> is still open here; close it with </{0}>", shorten(open))
        }
        Error::DuplicatedAttribute(name, _) => {
            format!("`{}` is given twice; keep one", shorten(name))
        }
        Error::UnknownNamespace(prefix, _) => {
            format!("the prefix `{0}` is not declared; add xmlns:{0}=\"…\"", shorten(prefix))
        }
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            "it ends too soon; close what is open, or restore the whole file".to_owned()
        }
        Error::NoRootNode => "it has no element; add a <broker>".to_owned(),
        Error::InvalidComment(_) => "this comment has `--` inside it; remove that".to_owned(),
        Error::NonXmlChar(..) => "this character is not allowed; remove it".to_owned(),
        Error::UnexpectedDeclaration(_) => "<?xml …?> is not first; move it to the top".to_owned(),
        Error::InvalidChar2("a whitespace", ..) => {
            "an attribute's quotes close too early, or no space follows them; correct it".to_owned()
        }
        _ if !text.trim_start().starts_with('<') => {
            "it does not start with `<`; if it is TOML, rename it to end in .toml".to_owned()
        }
        _ => "this is not expected here; check the tags and the quotes".to_owned(),
    };
    report.refuse(at, format!("the file is not well-formed XML: {cause}"));
}

fn offset_of(text: &str, position: TextPos) -> usize {
    let lines_above = text.split_inclusive('\n').take((position.row as usize).saturating_sub(1));
    let line_start: usize = lines_above.map(str::len).sum();
    let before = text[line_start..].chars().take((position.col as usize).saturating_sub(1));
    line_start + before.map(char::len_utf8).sum::<usize>()
}
