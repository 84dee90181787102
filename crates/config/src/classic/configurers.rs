//! Spring's property configurers, and the beans that hold properties.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use roxmltree::Node;

use super::{encryptors, rows};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::properties::{self, Property};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::secrets::Veil;
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::placeholders::{Configurer, SystemRank};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader};

#[derive(Default)]
struct Sources {
    id: String,
    locations: Vec<Placed<String>>,
    inline: HashMap<String, String>,
    inline_wins: bool,
    skips_absent: bool,
    system: Option<SystemRank>,
    order: Option<i32>,
    cipher: Option<Placed<Veil>>,
}

const ATTRIBUTES: &Rules<Apply<Sources>> = &[
    ("id", Applied(|to, s, _| s.line_of_text().map(|id| to.id = id.to_owned()))),
    ("location locations", Applied(add_locations)),
    ("properties", Applied(add_lines)),
    (
        "ignoreResourceNotFound ignore-resource-not-found",
        Applied(|to, s, _| s.boolean().map(|on| to.skips_absent = on)),
    ),
    ("localOverride local-override", Applied(|to, s, _| s.boolean().map(|on| to.inline_wins = on))),
    ("systemPropertiesMode systemPropertiesModeName system-properties-mode", Applied(system_rank)),
    ("order", Applied(|to, s, _| s.integer(i32::MIN..=i32::MAX).map(|it| to.order = Some(it)))),
    ("searchSystemEnvironment", Applied(|_, s, _| rows::only(s, "true"))),
    ("placeholderPrefix", Applied(|_, s, _| rows::only(s, "${"))),
    ("placeholderSuffix", Applied(|_, s, _| rows::only(s, "}"))),
    ("valueSeparator value-separator", Applied(|_, s, _| rows::only(s, ":"))),
    (
        "ignoreUnresolvablePlaceholders ignore-unresolvable",
        NotNeeded("every configurer is asked, and a name that none defines is refused"),
    ),
    ("trimValues trim-values", NotNeeded("white space around a value never counts")),
    ("fileEncoding file-encoding", NotNeeded("a value that is not in UTF-8 is refused")),
];

const CHILDREN: &Rules<Child<Sources>> = &[
    ("location locations", Applied(Once(|r, node, to| r.wrapper(node, LOCATIONS, to)))),
    ("properties", Applied(Once(|r, node, to| r.wrapper(node, INLINE, to)))),
    ("prop", Applied(Repeated(read_prop))),
    ("encryptor", Applied(Once(|reader, it, to| to.cipher = encryptors::read(reader, it)))),
];

const LOCATIONS: &Rules<Child<Sources>> = &[
    (
        "value",
        Applied(Repeated(|reader, value, to| {
            reader.text(value, |location, report| location.apply(add_locations, to, report));
        })),
    ),
    rows::own_class(),
];

const INLINE: &Rules<Child<Sources>> = &[
    ("prop entry", Applied(Repeated(read_prop))),
    (
        "properties org.springframework.beans.factory.config.PropertiesFactoryBean",
        Applied(Repeated(|reader, bean, to| {
            let sources = read_sources(reader, bean);
            to.inline.extend(sources.load(reader));
        })),
    ),
    rows::own_class(),
];

pub(super) fn read(reader: &mut Reader, element: Node, _: &mut Draft) {
    // A configurer's own settings see only system properties and variables.
    let mut configurers = std::mem::take(&mut reader.placeholders.configurers);
    let sources = read_sources(reader, element);
    let is_older = element.tag_name().name().ends_with("PropertyPlaceholderConfigurer");
    let usual = if is_older || sources.inline_wins { SystemRank::Last } else { SystemRank::First };
    configurers.push(Configurer {
        system: sources.system.unwrap_or(usual),
        relaxes_names: !is_older && sources.system.is_none(),
        order: sources.order.unwrap_or(i32::MAX),
        properties: sources.load(reader),
    });
    configurers.sort_by_key(|configurer| configurer.order);
    reader.placeholders.configurers = configurers;
}

/// For `#{ID['name']}`.
pub(super) fn read_bean_properties(reader: &mut Reader, element: Node, _: &mut Draft) {
    let sources = read_sources(reader, element);
    let id = sources.id.clone();
    let entries = sources.load(reader).into_iter().map(|(name, it)| (format!("{id}.{name}"), it));
    reader.placeholders.bean_properties.extend(entries);
}

fn read_sources(reader: &mut Reader, element: Node) -> Sources {
    let mut sources = Sources::default();
    reader.attributes(element, ATTRIBUTES, &mut sources);
    reader.children(element, CHILDREN, &mut sources);
    sources
}

impl Sources {
    /// A later file wins over an earlier one, and files win over what is inline.
    fn load(self, reader: &mut Reader) -> HashMap<String, String> {
        let mut all = HashMap::new();
        for Placed { value: location, at } in &self.locations {
            let conf = reader.placeholders.system_property("activemq.conf").unwrap_or_default();
            match locate(location, Path::new(&conf)) {
                Err(problem) => reader.report.refuse(*at, problem),
                Ok(path) if self.skips_absent && !path.exists() => {
                    let notice = format!("{} is absent, which the file allows", path.display());
                    reader.report.notice(*at, notice);
                }
                Ok(path) => {
                    let entries = read_file(&path, *at, reader.report).into_iter();
                    all.extend(entries.map(|it| (it.name, it.value)));
                }
            }
        }
        let (mut weaker, stronger) =
            if self.inline_wins { (all, self.inline) } else { (self.inline, all) };
        weaker.extend(stronger);
        self.cipher.iter().for_each(|it| encryptors::decrypt(it, &mut weaker, reader.report));
        weaker
    }
}

/// `at` is where the file is named.
pub(super) fn read_file(path: &Path, at: usize, report: &mut Report) -> Vec<Property> {
    match report.open(path) {
        Ok(source) => properties::parse(&source.text, source.start, report),
        Err(cause) => {
            report.refuse(at, format!("this needs {}, but {cause}", path.display()));
            Vec::new()
        }
    }
}

/// ActiveMQ's class path starts with its `conf` directory.
fn locate(location: &str, conf: &Path) -> Result<PathBuf, &'static str> {
    let within = |prefixes: [&str; 2]| prefixes.iter().find_map(|it| location.strip_prefix(it));
    if let Some(path) = within(["file://", "file:"]) {
        Ok(path.into())
    } else if let Some(name) = within(["classpath*:", "classpath:"]) {
        Ok(conf.join(name.trim_start_matches('/')))
    } else if location.contains("://") {
        Err("properties are never fetched from a URL; copy the file here, and name the copy")
    } else {
        Ok(conf.join(location))
    }
}

fn add_locations(to: &mut Sources, list: &Setting, _: &mut Report) -> Outcome {
    let locations = list.text.split(',').map(str::trim).filter(|it| !it.is_empty());
    to.locations.extend(locations.filter_map(|location| list.placed(location.to_owned())));
    Ok(())
}

fn add_lines(to: &mut Sources, lines: &Setting, report: &mut Report) -> Outcome {
    let entries = properties::parse(lines.text, lines.at, report);
    to.inline.extend(entries.into_iter().map(|it| (it.name, it.value)));
    Ok(())
}

/// Its placeholders are resolved when it is used, as those in a file are.
fn read_prop(reader: &mut Reader, prop: Node, to: &mut Sources) {
    reader.require(prop, &["key"], "NAME");
    let value = prop.attribute("value").or(prop.text()).unwrap_or_default().trim();
    to.inline.insert(prop.attribute("key").unwrap_or_default().to_owned(), value.to_owned());
}

fn system_rank(to: &mut Sources, mode: &Setting, _: &mut Report) -> Outcome {
    let text = match mode.text.trim().trim_start_matches("SYSTEM_PROPERTIES_MODE_") {
        "0" => "never",
        "1" => "fallback",
        "2" => "override",
        word => word,
    };
    to.system = Setting { text, ..*mode }.one_of([
        ("never", Some(SystemRank::Never)),
        ("fallback", Some(SystemRank::Last)),
        ("override", Some(SystemRank::First)),
        ("environment", None),
    ])?;
    Ok(())
}
