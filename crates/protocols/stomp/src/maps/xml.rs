//! XStream's XML, indented as it does.

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::Event;

use super::{Element, Entry};

pub(super) fn write(root: &Element<'_>) -> String {
    let mut out = String::new();
    write_element(root, 0, &mut out);
    out
}

fn write_element(element: &Element<'_>, depth: usize, out: &mut String) {
    let (name, indent) = (element.name, "  ".repeat(depth));
    if element.children.is_empty() && matches!(name, "map" | "list" | "null") {
        return out.extend([&indent, "<", name, "/>"]);
    }
    let text = escape(&*element.text).replace('\r', "&#xd;").replace('\0', "&#x0;");
    out.extend([&indent, "<", name]);
    let (attributes, children) =
        element.children.split_at(element.children.partition_point(|it| it.name.starts_with('@')));
    for attribute in attributes {
        out.extend([" ", &attribute.name[1..], "=\"", &escape(&*attribute.text), "\""]);
    }
    out.extend([">", &text]);
    for child in children {
        out.push('\n');
        write_element(child, depth + 1, out);
    }
    if !element.children.is_empty() {
        out.extend(["\n", &indent]);
    }
    out.extend(["</", name, ">"]);
}

pub(super) fn read(body: &[u8]) -> Result<Vec<Entry>, String> {
    let body = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
    let mut reader = Reader::from_str(body);
    reader.config_mut().expand_empty_elements = true;
    let (mut entries, mut entry, mut depth) = (Vec::new(), Entry::new(), 0);
    let mut text = String::new();
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|_| "it is not well-formed XML")?;
        let spelled = body.get(start..reader.buffer_position() as usize).unwrap_or_default();
        match (event, depth) {
            (Event::Start(tag), 0) if tag.name().0 == "map" => depth += 1,
            (Event::Start(tag), 1) if tag.name().0 == "entry" => depth += 1,
            (Event::Start(_), 2) => depth += 1,
            (Event::Text(_) | Event::GeneralRef(_), 3) => {
                text += &unescape(spelled).map_err(|_| "it has an unknown entity")?;
            }
            (Event::CData(data), 3) => text += &data,
            (Event::End(tag), 3) => {
                entry.push((tag.name().0.to_owned(), std::mem::take(&mut text)));
                depth -= 1;
            }
            (Event::End(_), 2) => {
                entries.push(std::mem::take(&mut entry));
                depth -= 1;
            }
            (Event::End(_), _) => return Ok(entries),
            (Event::Text(_), _) if spelled.trim().is_empty() => {}
            (Event::Decl(_) | Event::Comment(_), _) => {}
            _ => return Err("it is not a <map> of <entry> elements with plain values".to_owned()),
        }
    }
}
