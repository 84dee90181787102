//! `<security-settings>`, and the `<jaas-security>` of the `bootstrap.xml` beside them.

use ferrymq_broker::{Right, RightsRule, RuleKind};
use roxmltree::Node;

use super::File;
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::secrets::Masking;
use crate::security::jaas::{self, Domains};
use crate::security::ldap::rights::read_plugin;
use crate::security::{RightsDraft, RuleDraft, names};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, start_of};
use crate::xml::with_root;

#[derive(Default)]
struct Settings {
    rules: Vec<RuleDraft>,
    mappings: Vec<Mapping>,
    of_plugin: RightsDraft,
    masking: Masking,
}

/// What is granted to the one role is granted to the others too.
#[derive(Default)]
struct Mapping {
    from: String,
    to: Vec<String>,
}

#[derive(Default)]
struct Permission {
    right: Option<Right>,
    roles: Vec<String>,
}

const SETTINGS: &Rules<Child<Settings>> = &[
    ("security-setting", Applied(Repeated(read_setting))),
    ("role-mapping", Applied(Repeated(read_mapping))),
    (
        "security-setting-plugin",
        Applied(Once(|reader, it, to| read_plugin(reader, it, &to.masking, &mut to.of_plugin))),
    ),
];
const SETTING: &Rules<Apply<RuleDraft>> =
    &[("match", Applied(|to, s, _| to.cover(RuleKind::Addresses, [s.line_of_text()?.to_owned()])))];
const PERMISSIONS: &Rules<Child<RuleDraft>> = &[("permission", Applied(Repeated(read_permission)))];
const PERMISSION: &Rules<Apply<Permission>> =
    &[("type", Applied(right)), ("roles", Applied(|to, s, _| roles(s).map(|it| to.roles = it)))];
const MAPPING: &Rules<Apply<Mapping>> = &[
    ("from", Applied(|to, s, _| s.line_of_text().map(|it| to.from = it.to_owned()))),
    ("to", Applied(|to, s, _| roles(s).map(|it| to.to = it))),
];

const JAAS: &Rules<Apply<Domains>> = &[
    ("domain", Applied(|to, s, _| jaas::domain(s).map(|it| to.usual = it))),
    (
        "certificate-domain",
        Applied(|to, s, _| jaas::domain(s).map(|it| to.for_certificates = Some(it))),
    ),
];
pub(super) const ETC: &str = "artemis.instance.etc";

/// `at` is where security is on.
pub(super) fn read_login(reader: &mut Reader, at: usize, file: &mut File) {
    deny_everything(file, at);
    file.draft.security.asks_for_login = true;
    let source = reader.report.open_if_present(&file.bootstrap);
    let Reader { placeholders, report } = reader;
    let read = |root: Node, report: &mut Report| {
        let reader = &mut Reader { placeholders: placeholders.clone(), report };
        let is_of_security = |it: &Node| it.tag_name().name().contains("security");
        let elements = Vec::from_iter(root.children().filter(is_of_security));
        elements.iter().for_each(|it| read_manager(reader, *it, file));
        elements.len()
    };
    if source.and_then(|it| with_root(&it, report, read)) != Some(1) {
        let problem = "security is on, as it is by default, and no bootstrap.xml beside this file \
                       has one <jaas-security>; add that, or set <security-enabled> to false only \
                       if any client may connect and do anything";
        report.refuse(at, problem);
    }
}

fn read_manager(reader: &mut Reader, element: Node, file: &mut File) {
    let (name, at) = (element.tag_name().name(), start_of(element));
    if name != "jaas-security" {
        let problem = format!("<{}> is not supported yet; use <jaas-security>", shorten(name));
        return reader.report.refuse(at, problem);
    }
    let usual = Placed { value: "activemq".to_owned(), at };
    let mut domains = Domains { usual, for_certificates: None };
    reader.leaf(element, JAAS, &mut domains);
    jaas::read(reader, domains, ETC, &mut file.draft.security);
}

/// With security on, what no setting grants is denied, even if there is none.
fn deny_everything(file: &mut File, at: usize) -> &mut RightsDraft {
    let placed = file.draft.security.rights.get_or_insert_with(|| {
        let mut value = RightsDraft::default();
        (value.rights.is_first_rule_final, value.rights.guards_subscriptions) = (true, true);
        (value.uses_address_wildcards, value.is_unsorted) = (true, true);
        Placed { value, at }
    });
    &mut placed.value
}

pub(super) fn read(reader: &mut Reader, element: Node, file: &mut File) {
    if !file.is_secured {
        let notice = "<security-settings> is not needed: security is off";
        return reader.report.notice(start_of(element), notice);
    }
    let mut settings = Settings { masking: file.acceptors.masking.clone(), ..Settings::default() };
    reader.wrapper(element, SETTINGS, &mut settings);
    let rights = deny_everything(file, start_of(element));
    rights.ldap = settings.of_plugin.ldap;
    for mut rule in settings.rules {
        for (right, roles) in rule.rule.grants.clone() {
            let mappings = settings.mappings.iter().filter(|it| roles.contains(&it.from));
            mappings.for_each(|it| rule.grant(right, &it.to));
        }
        rights.add(rule);
    }
}

fn read_setting(reader: &mut Reader, element: Node, to: &mut Settings) {
    let mut rule = RuleDraft::default();
    reader.require(element, &["match"], "#");
    reader.attributes(element, SETTING, &mut rule);
    reader.children(element, PERMISSIONS, &mut rule);
    to.rules.push(rule);
}

fn read_permission(reader: &mut Reader, element: Node, rule: &mut RuleDraft) {
    let mut permission = Permission::default();
    reader.require(element, &["type"], "send");
    reader.require(element, &["roles"], "ROLE");
    reader.leaf(element, PERMISSION, &mut permission);
    permission.right.into_iter().for_each(|right| rule.grant(right, &permission.roles));
}

fn read_mapping(reader: &mut Reader, element: Node, to: &mut Settings) {
    let mut mapping = Mapping::default();
    reader.require(element, &["from"], "ROLE");
    reader.require(element, &["to"], "ROLE");
    reader.leaf(element, MAPPING, &mut mapping);
    to.mappings.push(mapping);
}

fn right(to: &mut Permission, name: &Setting, report: &mut Report) -> Outcome {
    to.right = name.one_of([
        ("send", Some(Right::Send)),
        ("consume", Some(Right::Consume)),
        ("browse", Some(Right::Browse)),
        ("manage", Some(Right::Manage)),
        ("createAddress", Some(Right::CreateAddress)),
        ("deleteAddress", Some(Right::DeleteAddress)),
        ("createDurableQueue", Some(Right::CreateDurableQueue)),
        ("deleteDurableQueue", Some(Right::DeleteDurableQueue)),
        ("createNonDurableQueue", Some(Right::CreateNonDurableQueue)),
        ("deleteNonDurableQueue", Some(Right::DeleteNonDurableQueue)),
        ("createTempQueue", Some(Right::CreateNonDurableQueue)),
        ("deleteTempQueue", Some(Right::DeleteNonDurableQueue)),
        ("view", None),
        ("edit", None),
    ])?;
    if to.right.is_none() {
        name.not_needed(
            "it is a right for JMX, and Jolokia goes by the roles of the admin port",
            report,
        );
    }
    Ok(())
}

fn roles(list: &Setting) -> Result<Vec<String>, String> {
    let roles = names(list)?;
    match roles.iter().any(|it| it == RightsRule::ANY_ROLE) {
        true => Err(list.invalid("has `*`, which here would be every user; rename that role")),
        false => Ok(roles),
    }
}
