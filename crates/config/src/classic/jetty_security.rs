//! Who Jetty lets into the web console, and from where. They get into the admin port.
//!
//! A role that each of Jetty's constraints admits is an admin's, and any other that may see the
//! console's pages is a viewer's.

use std::path::Path;

use ferrymq_login::{Control, LoginModule, User, UserSource};
use roxmltree::Node;

use super::jetty_https::reveal;
use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::properties::{self, Property};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::security::operators::{ANY_ROLE, OperatorsDraft};
use crate::security::{jaas, names};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::includes::local_path;
use crate::xml::reader::{Reader, start_of};
use crate::xml::with_root;

/// The properties of Jetty's beans that the tables here read.
pub(super) const PROPERTIES: [&str; 5] =
    ["config", "loginModuleName", "pathSpec", "roles", "authenticate"];

#[derive(Default)]
pub(crate) struct Constraint {
    paths: Vec<String>,
    roles: Vec<String>,
}

const REALM: &Rules<Apply<OperatorsDraft>> = &[
    ("config", Applied(read_realm_file)),
    ("name hotReload", NotNeeded("a reload reads the users again")),
];

const JAAS: &Rules<Apply<Option<Placed<String>>>> = &[
    ("loginModuleName", Applied(|to, s, _| jaas::domain(s).map(|it| *to = Some(it)))),
    ("name", NotNeeded("it only names the realm")),
];

const MAPPING: &Rules<Apply<Constraint>> = &[
    ("pathSpec", Applied(|to, s, _| names(s).map(|it| to.paths = it))),
    ("roles", Applied(|to, s, _| names(s).map(|it| to.roles = it))),
    ("authenticate", Applied(authenticate)),
];

const FILTER: &Rules<Apply<OperatorsDraft>> = &[("include exclude", Applied(filter))];

pub(super) fn read_realm(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    reader.leaf(bean, REALM, &mut draft.operators);
}

pub(super) fn read_jaas(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    let mut domain = None;
    reader.leaf(bean, JAAS, &mut domain);
    if let Some(domain) = domain {
        jaas::read_for_operators(reader, domain, "activemq.conf", &mut draft.operators);
    }
}

pub(super) fn read_mapping(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    let mut constraint = Constraint::default();
    reader.leaf(bean, MAPPING, &mut constraint);
    add_constraint(&mut draft.operators, constraint);
}

pub(super) fn read_filter(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    reader.leaf(bean, FILTER, &mut draft.operators);
}

/// `jetty-security.xml`, in Jetty's own language. Only what the stock file has is looked for.
pub(super) fn read_file(reader: &mut Reader, path: &Path, to: &mut OperatorsDraft) {
    let Some(mut source) = reader.report.open_if_present(path) else { return };
    // It only names a DTD, and no file may have one.
    if let Some(start) = source.text.find("<!DOCTYPE")
        && let Some(length) = source.text[start..].find('>')
    {
        source.text.replace_range(start..=start + length, &" ".repeat(length + 1));
    }
    let Reader { placeholders, report } = reader;
    with_root(&source, report, |root, report| {
        let reader = &mut Reader { placeholders: placeholders.clone(), report };
        root.descendants().for_each(|node| read_call(reader, node, to));
    });
}

fn read_call(reader: &mut Reader, node: Node, to: &mut OperatorsDraft) {
    let leaves =
        node.descendants().filter(|it| it.is_element() && it.first_element_child().is_none());
    let text_of =
        |it: Node| Placed { value: it.text().unwrap_or("").trim().to_owned(), at: start_of(it) };
    let mut texts = leaves.map(text_of);
    match (node.tag_name().name(), node.attribute("name").unwrap_or("")) {
        ("Set", "loginModuleName") => {
            texts.for_each(|domain| jaas::read_for_operators(reader, domain, "activemq.conf", to));
        }
        ("Call", "put") => {
            let paths = Vec::from_iter(texts.next().map(|it| it.value));
            let roles = texts.map(|it| it.value).filter(|it| !it.is_empty()).collect();
            add_constraint(to, Constraint { paths, roles });
        }
        ("Call", name @ ("include" | "exclude")) => texts.for_each(|Placed { value, at }| {
            Setting { name, text: &value, at, spelling: "" }.apply(
                filter as Apply<_>,
                to,
                reader.report,
            );
        }),
        _ => {}
    }
}

fn add_constraint(to: &mut OperatorsDraft, mut constraint: Constraint) {
    constraint.roles.iter_mut().filter(|it| *it == "**").for_each(|it| *it = ANY_ROLE.to_owned());
    to.constraints.extend((!constraint.roles.is_empty()).then_some(constraint));
    let admits =
        |it: &Constraint, role: &String| it.roles.iter().any(|it| it == role || it == ANY_ROLE);
    let has_pages = |it: &&Constraint| it.paths.iter().any(|it| it == "/admin/*");
    let mut roles = Vec::from_iter(to.constraints.iter().flat_map(|it| it.roles.clone()));
    roles.sort();
    roles.dedup();
    roles.retain(|role| to.constraints.iter().filter(has_pages).all(|it| admits(it, role)));
    (to.settings.admin_roles, to.settings.viewer_roles) =
        roles.into_iter().partition(|role| to.constraints.iter().all(|it| admits(it, role)));
}

fn authenticate(_: &mut Constraint, switch: &Setting, report: &mut Report) -> Outcome {
    if !switch.boolean()? {
        report.warn(switch.at, "`authenticate` has no effect: the admin port always needs a login");
    }
    Ok(())
}

fn filter(to: &mut OperatorsDraft, list: &Setting, _: &mut Report) -> Outcome {
    let add = |text| to.add_hosts(&Setting { text, ..*list }, list.name == "include");
    list.text.split(',').try_for_each(add)
}

fn read_realm_file(to: &mut OperatorsDraft, file: &Setting, report: &mut Report) -> Outcome {
    let name = file.line_of_text()?;
    let path = Path::new(name.strip_prefix("file:").and_then(local_path).unwrap_or(name));
    let Some(source) = report.open_if_present(path) else {
        report.warn(file.at, format!("the console has no users: {} is missing", path.display()));
        return Ok(());
    };
    let lines = properties::parse(&source.text, source.start, report);
    let mut users = Vec::new();
    for line in lines {
        report.conceal(line.at);
        users.retain(|it: &User| it.name != line.name);
        match user_of(&line) {
            Ok(user) => users.push(user),
            Err(cause) => {
                let (user, fix) = (quote(&line.name), "write it plainly, or with OBF:");
                report.warn(line.at, format!("{user} cannot log in: its password {cause}; {fix}"));
            }
        }
    }
    let module =
        LoginModule { control: Control::Sufficient, source: UserSource::Listed(users.clone()) };
    if !users.is_empty() {
        to.add_module(module, file.at, report);
    }
    Ok(())
}

/// `name: password, role, role`.
fn user_of(line: &Property) -> Result<User, &'static str> {
    let mut parts = line.value.split(',').map(str::trim);
    let stored = parts.next().filter(|it| !it.is_empty()).ok_or("is empty")?;
    let password = match stored.split_once(':') {
        Some(("OBF", obscured)) => reveal(obscured).ok_or("is no valid OBF: text")?,
        Some(("MD5" | "CRYPT", _)) => return Err("is hashed too weakly to be supported"),
        _ => stored.to_owned(),
    };
    let roles = parts.filter(|it| !it.is_empty()).map(str::to_owned).collect();
    Ok(User { name: line.name.clone(), password: password.as_str().into(), roles })
}
