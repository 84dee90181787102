//! Who Artemis lets into its web console. They get into the admin port.

use std::path::Path;

use roxmltree::Node;

use super::security::ETC;
use crate::security::jaas;
use crate::security::operators::{ANY_ROLE, OperatorsDraft};
use crate::setting::Placed;
use crate::xml::launchers::assigned_text;
use crate::xml::reader::Reader;
use crate::xml::with_root;

/// `at` is where the console is deployed. Without roles for it, nobody is taken over.
pub(super) fn read_operators(reader: &mut Reader, at: usize, to: &mut OperatorsDraft) {
    let etc = reader.placeholders.system_property(ETC).unwrap_or_default();
    let profile = reader.report.open_if_present(&Path::new(&etc).join("artemis.profile"));
    let in_profile = |variable| assigned_text(&profile.as_ref()?.text, variable);
    let java_arguments = in_profile("JAVA_ARGS").unwrap_or_default();
    let property = |name: &str| {
        let prefix = format!("-D{name}=");
        let written =
            java_arguments.split_whitespace().rev().find_map(|it| it.strip_prefix(&prefix));
        reader.placeholders.system_property(name).or(written.map(str::to_owned))
    };
    let roles = property("hawtio.roles").or_else(|| property("hawtio.role"));
    let roles = roles.or_else(|| in_profile("HAWTIO_ROLES")).or_else(|| in_profile("HAWTIO_ROLE"));
    let Some(roles) = roles else { return };
    let roles = if roles.trim().is_empty() { vec![ANY_ROLE.to_owned()] } else { split(&roles) };
    let domain =
        Placed { value: property("hawtio.realm").unwrap_or_else(|| "activemq".into()), at };
    let goes_by_rights = property("javax.management.builder.initial").is_some();

    let file = reader.report.open_if_present(&Path::new(&etc).join("management.xml"));
    let granted =
        file.and_then(|it| with_root(&it, reader.report, |root, _| grants(root))).flatten();
    (to.settings.admin_roles, to.settings.viewer_roles) = match granted {
        _ if goes_by_rights => {
            let warning = "the console's users can only look: the rights `view` and `edit` are not \
                           applied; set FERRYMQ_ADMIN_PASSWORD to have an admin";
            reader.report.warn(at, warning);
            (Vec::new(), roles)
        }
        Some([changing, looking]) => {
            let may_enter = |role: &String| roles.iter().any(|it| it == role || it == ANY_ROLE);
            let mut viewers = Vec::from_iter(looking.into_iter().filter(may_enter));
            viewers.retain(|it| !changing.contains(it));
            (changing.into_iter().filter(may_enter).collect(), viewers)
        }
        None => (roles, Vec::new()),
    };
    jaas::read_for_operators(reader, domain, ETC, to);
}

/// The roles that may do everything to all of the broker's MBeans, and those that may read all.
fn grants(root: Node) -> Option<[Vec<String>; 2]> {
    let named = |name: &'static str| move |it: &Node| it.tag_name().name() == name;
    let authorisation = root.children().find(named("authorisation"))?;
    let is_of_broker = |it: &Node| it.attribute("domain") == Some("org.apache.activemq.artemis");
    let mut scopes =
        Vec::from_iter(authorisation.descendants().filter(named("match")).filter(is_of_broker));
    if scopes.iter().all(|it| it.has_attribute("key")) {
        scopes.extend(authorisation.children().filter(named("default-access")));
    }
    let everywhere = |methods: &[&str]| {
        let roles_of = |scope: &Node| {
            let has =
                |method: &&str| scope.children().find(|it| it.attribute("method") == Some(method));
            split(methods.iter().find_map(has).and_then(|it| it.attribute("roles")).unwrap_or(""))
        };
        let mut roles = scopes.first().map(roles_of).unwrap_or_default();
        roles.retain(|role| scopes.iter().all(|it| roles_of(it).contains(role)));
        roles
    };
    Some([everywhere(&["*"]), everywhere(&["get*", "*"])])
}

fn split(roles: &str) -> Vec<String> {
    roles.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}
