//! Jettison's JSON for XML: an element is a member, and namesakes are one member with an array.

use serde_json::Value as Json;

use super::{Element, Entry};

pub(super) fn write(root: &Element<'_>) -> String {
    let mut out = String::new();
    write_members(std::slice::from_ref(root), &mut out);
    out
}

/// Members would lose the order of a list's items, so each is an object of its own.
pub(super) fn write_in_order(list: &Element<'_>) -> String {
    let items: Vec<String> = list.children.iter().map(write).collect();
    format!("{{\"list\":[{}]}}", items.join(","))
}

fn write_members(elements: &[Element<'_>], out: &mut String) {
    let mut names = Vec::new();
    for element in elements {
        if !names.contains(&element.name) {
            names.push(element.name);
        }
    }
    out.push('{');
    for (index, name) in names.into_iter().enumerate() {
        let namesakes: Vec<_> = elements.iter().filter(|it| it.name == name).collect();
        let (open, close) = if namesakes.len() > 1 { ("[", "]") } else { ("", "") };
        out.extend([if index > 0 { ",\"" } else { "\"" }, name, "\":", open]);
        for (index, element) in namesakes.into_iter().enumerate() {
            out.extend((index > 0).then_some(','));
            write_content(element, out);
        }
        out.push_str(close);
    }
    out.push('}');
}

fn write_content(element: &Element<'_>, out: &mut String) {
    match &*element.text {
        _ if !element.children.is_empty() => write_members(&element.children, out),
        text if element.is_text || matches!(text, "" | "NaN" | "Infinity" | "-Infinity") => {
            out.push_str(&Json::from(text).to_string());
        }
        literal => out.push_str(literal),
    }
}

pub(super) fn read(body: &[u8]) -> Result<Vec<Entry>, String> {
    let root: Json = serde_json::from_slice(body).map_err(|cause| cause.to_string())?;
    let map = root.get("map").ok_or("it has no member \"map\"")?;
    let mut entries = Vec::new();
    for map in each(map).iter().filter(|map| *map != "") {
        let members = map.as_object().filter(|it| it.keys().all(|name| name == "entry"));
        let members = members.ok_or("\"map\" holds something other than \"entry\"")?;
        for entry in members.values().flat_map(each) {
            entries.push(read_entry(entry).ok_or("an entry is not an object of plain values")?);
        }
    }
    Ok(entries)
}

fn read_entry(entry: &Json) -> Option<Entry> {
    let mut children = Vec::new();
    for (name, values) in entry.as_object()? {
        for value in each(values) {
            let text = match value {
                Json::String(text) => text.clone(),
                Json::Array(_) | Json::Object(_) => return None,
                literal => literal.to_string(),
            };
            children.push((name.clone(), text));
        }
    }
    // Members have no order, and the key comes first.
    children.sort_by_key(|(name, _)| name != "string");
    Some(children)
}

fn each(member: &Json) -> &[Json] {
    member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice)
}
