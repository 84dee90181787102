//! The beans at the top of a file, however deep in `<beans>` they stand, and their names.

use std::collections::HashMap;

use roxmltree::Node;

use super::name_of;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::Apply;
use crate::xml::reader::{Reader, start_of};

const SEPARATORS: [char; 5] = [',', ';', ' ', '\n', '\t'];

const BEANS: &Rules<Apply<String>> = &[
    ("profile", Applied(|to, s, _| s.text_or_nothing().map(|profiles| *to = profiles.to_owned()))),
    (
        "default-lazy-init default-autowire-candidates default-init-method default-destroy-method",
        NotNeeded("it tunes how Spring makes its objects"),
    ),
    (
        "default-autowire default-merge",
        Applied(|_, s, _| match s.text.trim() {
            "default" | "no" | "false" => Ok(()),
            _ => Err(s.invalid("lets Spring guess at settings; remove it, and write them out")),
        }),
    ),
];

#[derive(Default)]
pub(super) struct Definitions<'a, 'text> {
    pub all: Vec<Node<'a, 'text>>,
    by_name: HashMap<&'a str, Node<'a, 'text>>,
    aliases: HashMap<&'a str, &'a str>,
}

impl<'a, 'text> Definitions<'a, 'text> {
    pub fn collect(reader: &mut Reader, root: Node<'a, 'text>) -> Self {
        let mut definitions = Self::default();
        definitions.add(reader, root);
        definitions
    }

    pub fn named(&self, name: &str) -> Option<Node<'a, 'text>> {
        let name = name.trim();
        self.by_name.get(self.aliases.get(name).copied().unwrap_or(name)).copied()
    }

    pub fn names(&self) -> Vec<&'a str> {
        let mut names: Vec<_> = self.by_name.keys().copied().collect();
        names.sort_unstable();
        names
    }

    fn add(&mut self, reader: &mut Reader, node: Node<'a, 'text>) {
        match name_of(node) {
            "beans" => self.add_beans(reader, node),
            "alias" => self.aliases.extend(node.attribute("alias").zip(node.attribute("name"))),
            kind => {
                // As in Spring, a later bean takes the name of an earlier one.
                let names = node.attribute("name").filter(|_| kind == "bean").unwrap_or_default();
                let names = names.split(SEPARATORS).chain(node.attribute("id").map(str::trim));
                self.by_name.extend(names.filter(|it| !it.is_empty()).map(|name| (name, node)));
                self.all.push(node);
            }
        }
    }

    fn add_beans(&mut self, reader: &mut Reader, beans: Node<'a, 'text>) {
        let mut profiles = String::new();
        reader.attributes(beans, BEANS, &mut profiles);
        if profiles.contains(['&', '|', '(']) {
            let problem = "an expression in `profile` is not supported yet; list the names";
            return reader.report.refuse(start_of(beans), problem);
        }
        let active = reader.placeholders.relaxed("spring.profiles.active");
        if !is_active(&profiles, active.as_deref().filter(|it| !it.is_empty())) {
            let notice = "<beans> is not needed: -Dspring.profiles.active leaves out its `profile`";
            return reader.report.notice(start_of(beans), notice);
        }
        for child in beans.children() {
            if child.is_element() {
                self.add(reader, child);
            } else if child.is_text() && child.text().is_some_and(|it| !it.trim().is_empty()) {
                let problem = "<beans> takes no text; remove it or comment it out";
                reader.report.refuse(start_of(child), problem);
            }
        }
    }
}

fn is_active(profiles: &str, active: Option<&str>) -> bool {
    let is_on = |name: &str| active.unwrap_or("default").split(SEPARATORS).any(|it| it == name);
    let mut wanted = profiles.split(SEPARATORS).filter(|it| !it.is_empty());
    profiles.is_empty()
        || wanted.any(|name| name.strip_prefix('!').map_or_else(|| is_on(name), |it| !is_on(it)))
}
