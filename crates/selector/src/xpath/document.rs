//! Reads a body as XML, if that can be done in bounded stack and linear time.

use roxmltree::{Document, ParsingOptions};

/// The XML parser recurses for each level.
const MAX_DEPTH: usize = 100;
/// It compares each attribute of an element with the others, and likewise namespaces in scope.
const MAX_ATTRIBUTES: usize = 256;
const MAX_NAMESPACES: usize = 64;

pub fn parse(body: &str) -> Option<Document<'_>> {
    check_shape(body)?;
    let options = ParsingOptions { allow_dtd: false, ..ParsingOptions::default() };
    Document::parse_with_options(body, options).ok()
}

/// Need only be right for as long as the body is well formed, since the parser stops there.
fn check_shape(mut rest: &str) -> Option<()> {
    // For each open element, the number of namespace declarations in scope.
    let mut open: Vec<usize> = Vec::new();
    while let Some((_, markup)) = rest.split_once('<') {
        rest = if let Some(comment) = markup.strip_prefix("!--") {
            comment.split_once("-->")?.1
        } else if let Some(data) = markup.strip_prefix("![CDATA[") {
            data.split_once("]]>")?.1
        } else if let Some(instruction) = markup.strip_prefix('?') {
            instruction.split_once("?>")?.1
        } else if markup.starts_with('!') {
            return None;
        } else if markup.starts_with('/') {
            open.pop()?;
            markup
        } else {
            start_tag(markup, &mut open)?
        };
    }
    Some(())
}

fn start_tag<'a>(mut rest: &'a str, open: &mut Vec<usize>) -> Option<&'a str> {
    let mut namespaces = open.last().copied().unwrap_or(0);
    for _ in 0..=MAX_ATTRIBUTES {
        let (before, from) = rest.split_at(rest.find(['>', '"', '\''])?);
        let (mark, after) = from.split_at(1);
        if mark == ">" {
            if !before.ends_with('/') {
                open.push(namespaces);
            }
            return (open.len() <= MAX_DEPTH && namespaces <= MAX_NAMESPACES).then_some(after);
        }
        namespaces += usize::from(before.contains("xmlns"));
        rest = after.split_once(mark)?.1;
    }
    None
}
