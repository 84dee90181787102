//! `broker.properties`, and the system properties that start with `brokerconfig.`.
//!
//! They change the XML before it is read, so each has the fate of the element that it stands for.

mod acceptors;
mod edits;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use edits::Change;
use roxmltree::Node;
use tree::{Element, part};

use crate::diagnostics::{Report, Source};
use crate::properties::{self, Property};
use crate::xml::placeholders::Placeholders;

const FILE_NAME: &str = "broker.properties";
const VARIABLE: &str = "ARTEMIS_PROPERTIES";
const DEFAULT_PREFIX: &str = "brokerconfig.";
/// Each looks through the list that it changes.
const MAX_PROPERTIES: usize = 20_000;

/// The whole document with the properties in it, or `None` if there are none.
pub(super) fn merge(
    root: Node,
    core: Node,
    path: &Path,
    instance: &Path,
    placeholders: &Placeholders,
    report: &mut Report,
) -> Option<Source> {
    let mut sets = read_files(path, instance, placeholders, report);
    sets.push(of_system(core, placeholders, report));
    if let Some(excess) = sets.iter().flatten().nth(MAX_PROPERTIES) {
        let problem = format!("there are more than {MAX_PROPERTIES} properties; use wildcards");
        report.refuse(excess.at, problem);
        return None;
    }
    sets.iter().flatten().next()?;

    let mut document = Element::of(root);
    let changed = if core == root { &mut document } else { document.child("core", 0) };
    sets.iter().for_each(|set| apply(set, changed, placeholders, report));
    edits::sort_queues(changed, |queue| !root.range().contains(&queue.name.at));
    let mut parts = Vec::new();
    document.write(&mut parts);
    Some(report.join(&Vec::from_iter(parts.into_iter().map(|it| (it.at, it.value)))))
}

fn read_files(
    broker_xml: &Path,
    instance: &Path,
    placeholders: &Placeholders,
    report: &mut Report,
) -> Vec<Vec<Property>> {
    let named = placeholders.system_property(FILE_NAME).or_else(|| placeholders.variable(VARIABLE));
    let sources = match named.filter(|it| !it.trim().is_empty()) {
        Some(list) => {
            let files = list.split(',').flat_map(|it| files_at(instance.join(it.trim())));
            files.filter_map(|file| open(&file, report)).collect()
        }
        None => {
            let usual = broker_xml.with_file_name(FILE_NAME);
            Vec::from_iter((!is_empty(&usual)).then(|| report.open_if_present(&usual)).flatten())
        }
    };
    sources.iter().map(|it| properties::parse(&it.text, it.start, report)).collect()
}

/// A directory stands for its files, in the order of their names.
fn files_at(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    let is_read =
        |it: &PathBuf| it.extension().is_some_and(|it| it == "properties" || it == "json");
    let mut files = Vec::from_iter(entries.flatten().map(|it| it.path()).filter(is_read));
    files.sort();
    files
}

fn is_empty(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|it| it.len() == 0)
}

fn open(file: &Path, report: &mut Report) -> Option<Source> {
    let opened = if file.extension().is_some_and(|it| it == "json") {
        Err("properties in JSON are not supported yet; write them as a .properties file".to_owned())
    } else if is_empty(file) {
        return None;
    } else {
        report.open(file)
    };
    opened.map_err(|cause| report.refuse_file(file, cause)).ok()
}

fn of_system(core: Node, placeholders: &Placeholders, report: &mut Report) -> Vec<Property> {
    let named = core.children().find(|it| it.tag_name().name() == "system-property-prefix");
    let named = named.and_then(|it| placeholders.expand(it.text()?.trim()).ok());
    let prefix = named.as_deref().filter(|it| !it.is_empty()).unwrap_or(DEFAULT_PREFIX);
    let given = placeholders.system_names().filter(|name| name.starts_with(prefix));
    let placed = |name: &String| {
        let value = placeholders.system_property(name).unwrap_or_default();
        let at = report.invent(format!("-D{name}"), String::new()).start;
        Property { name: name[prefix.len()..].to_owned(), value, at, value_at: at }
    };
    given.map(placed).collect()
}

/// One file's properties, of which two say how the others are spelled.
fn apply(set: &[Property], core: &mut Element, placeholders: &Placeholders, report: &mut Report) {
    const SPELLING: [(&str, &str); 2] = [("key.surround", "\""), ("remove.value", "-")];
    let [quote, removal] = SPELLING.map(|(name, default)| {
        let given = set.iter().rfind(|it| it.name == name).map(|it| it.value.trim());
        given.filter(|it| !it.is_empty()).unwrap_or(default)
    });
    for property in set.iter().filter(|it| SPELLING.iter().all(|(name, _)| it.name != *name)) {
        let key = match placeholders.expand(&property.name) {
            Ok(key) => key,
            Err(cause) => {
                report.refuse(property.at, format!("this property's name {cause}"));
                continue;
            }
        };
        let change = Change {
            key: &key,
            path: &words(&key, quote),
            at: property.at,
            value: &part(&property.value, property.value_at),
            removes: property.value.trim() == removal,
            placeholders,
        };
        edits::apply(core, &change, report);
    }
}

/// Dots part them, unless they stand in quotes.
fn words<'a>(key: &'a str, quote: &str) -> Vec<&'a str> {
    let (mut words, mut rest) = (Vec::new(), key);
    while !rest.is_empty() {
        let quoted = rest.strip_prefix(quote).and_then(|inner| inner.split_once(quote));
        let (word, after) = match quoted {
            Some((word, after)) => (word, after.strip_prefix('.').unwrap_or(after)),
            None => rest.split_once('.').unwrap_or((rest, "")),
        };
        words.push(word);
        rest = after;
    }
    words
}
