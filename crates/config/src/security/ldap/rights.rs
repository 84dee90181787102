//! Classic's two LDAP maps, and Artemis's plugin.

use std::path::Path;
use std::time::Duration;

use ferrymq_login::ldap::{Dn, Layout, RightsSource, Url};
use roxmltree::Node;

use super::{Jndi, dn, millis, set_filter, set_text};
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{self, JAVA_CODE, Rules};
use crate::secrets::Masking;
use crate::security::{RightsDraft, group_class};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const PLUGIN_CLASS: &str =
    "org.apache.activemq.artemis.core.server.impl.LegacyLDAPSecuritySettingPlugin";
const ALWAYS_REFRESHED: &str = "the rights are always read again, by default every 30 s";

struct Own {
    source: RightsSource,
    /// What Classic has apart, and FerryMQ has once.
    attributes: [String; 3],
    depths: [bool; 2],
}

type Options = Jndi<Own>;

const CACHED_MAP: &Rules<Apply<Options>> = &[
    Options::CONNECTION,
    (
        "queueSearchBase topicSearchBase tempSearchBase permissionGroupMemberAttribute
         readPermissionGroupSearchFilter writePermissionGroupSearchFilter
         adminPermissionGroupSearchFilter legacyGroupMapping groupObjectClass groupNameAttribute
         userObjectClass userNameAttribute",
        Applied(entries),
    ),
    ("refreshInterval", Applied(refresh_millis)),
    ("groupClass", Applied(group_class)),
    ("refreshDisabled", NotNeeded(ALWAYS_REFRESHED)),
    (
        "authorizationEntries entries defaultEntry tempDestinationAuthorizationEntry",
        NotYet("keep these rights in LDAP too, or write both kinds in a ferrymq.toml"),
    ),
    spring_id(),
];

const PLAIN_MAP: &Rules<Apply<Options>> = &[
    Options::CONNECTION,
    (
        "queueSearchMatchingFormat topicSearchMatchingFormat queueSearchSubtreeBool
         topicSearchSubtreeBool tempSearchBase advisorySearchBase readBase writeBase adminBase
         readAttribute writeAttribute adminAttribute",
        Applied(entries),
    ),
    (
        "useAdvisorySearchBase",
        Applied(|to, s, _| s.boolean().map(|on| _ = to.own.source.advisory_base.take_if(|_| !on))),
    ),
    ("context options", Refused(JAVA_CODE)),
    spring_id(),
];

const PLUGIN: &Rules<Apply<Options>> = &[
    Options::CONNECTION,
    (
        "destinationBase filter roleAttribute readPermissionValue writePermissionValue
         adminPermissionValue mapAdminToManage allowQueueAdminOnRead",
        Applied(entries),
    ),
    ("refreshInterval", Applied(refresh_seconds)),
    ("enableListener", NotNeeded(ALWAYS_REFRESHED)),
    (
        "anyWordsWildcardConversion singleWordWildcardConversion delimiterWildcardConversion",
        NotNeeded("the names in LDAP always get the broker's own wildcards"),
    ),
];

/// The name and the value of a `<setting>`.
type Pair = [Option<Placed<String>>; 2];

const CLASS: &Rules<Apply<Vec<Pair>>> = &[("class-name", Applied(plugin_class))];
const SETTINGS: &Rules<Child<Vec<Pair>>> = &[("setting", Applied(Repeated(read_setting)))];
const SETTING: &Rules<Apply<Pair>> = &[(
    "name value",
    Applied(|to, s, _| {
        to[usize::from(s.name == "value")] = s.placed(s.text.to_owned());
        Ok(())
    }),
)];

fn options(layout: Layout) -> Options {
    let source = RightsSource::new(layout);
    let attributes = [(); 3].map(|()| source.member_attribute.clone());
    let own = Own { source, attributes, depths: [true; 2] };
    let server = Default::default();
    Jndi { server, is_anonymous: false, is_always_secure: false, masking: None, veil: None, own }
}

pub(crate) fn read_cached_map(reader: &mut Reader, map: Node, rights: &mut RightsDraft) {
    let mut it = options(Layout::Patterns);
    let base = |kind: &str| Dn::parse(&format!("ou={kind},ou=Destination,ou=ActiveMQ,ou=system"));
    let source = &mut it.own.source;
    [source.queue_base, source.topic_base, source.temporary_base] =
        ["Queue", "Topic", "Temp"].map(base);
    read_map(reader, map, CACHED_MAP, it, rights);
}

pub(crate) fn read_plain_map(reader: &mut Reader, map: Node, rights: &mut RightsDraft) {
    let mut it = options(Layout::Names);
    let base = |own| Dn::parse(&format!("uid={own},ou=destinations,o=ActiveMQ,dc=example,dc=com"));
    let source = &mut it.own.source;
    [source.queue_base, source.topic_base] = ["{0},ou=queues", "{0},ou=topics"].map(base);
    source.advisory_base = base("ActiveMQ.Advisory,ou=topics");
    source.temporary_base = base("ActiveMQ.Temp,ou=topics");
    read_map(reader, map, PLAIN_MAP, it, rights);
}

fn read_map(
    reader: &mut Reader,
    map: Node,
    table: &Rules<Apply<Options>>,
    mut options: Options,
    rights: &mut RightsDraft,
) {
    options.server.bind_dn = Some("uid=admin,ou=system".to_owned());
    reader.attributes_and_values(map, table, &mut options);
    finish(reader, start_of(map), options, "activemq.conf", rights);
}

pub(crate) fn read_plugin(
    reader: &mut Reader,
    plugin: Node,
    masking: &Masking,
    rights: &mut RightsDraft,
) {
    let (mut pairs, mut it) = (Vec::new(), options(Layout::Addresses));
    reader.require(plugin, &["class-name"], PLUGIN_CLASS);
    reader.attributes(plugin, CLASS, &mut pairs);
    reader.children(plugin, SETTINGS, &mut pairs);
    if plugin.attribute("class-name").is_some_and(|it| it != PLUGIN_CLASS && !it.contains('$')) {
        return;
    }
    it.own.source.address_base = Dn::parse("ou=destinations,o=ActiveMQ,ou=system");
    // Whatever <mask-password> says, only a value in ENC(…) is masked.
    it.masking = Some(Masking { is_on: None, ..masking.clone() });
    for (name, value) in pairs.into_iter().filter_map(|[name, value]| name.zip(value)) {
        let thing = format!("the plugin's setting `{}`", shorten(&name.value));
        if let Some(apply) = rules::decide(PLUGIN, &name.value, &thing, name.at, reader.report) {
            let setting = Setting { at: value.at, ..Setting::given(&name.value, &value.value) };
            setting.apply(apply, &mut it, reader.report);
        }
    }
    finish(reader, start_of(plugin), it, "artemis.instance.etc", rights);
}

fn plugin_class(_: &mut Vec<Pair>, class: &Setting, _: &mut Report) -> Outcome {
    match class.line_of_text()? {
        PLUGIN_CLASS => Ok(()),
        other => Err(crate::artemis::plugins::own_class(other)),
    }
}

fn read_setting(reader: &mut Reader, element: Node, pairs: &mut Vec<Pair>) {
    reader.require(element, &["name"], "NAME");
    reader.require(element, &["value"], "VALUE");
    reader.leaf(element, SETTING, pairs.push_mut(Pair::default()));
}

/// `directory` is the name of a system property.
fn finish(reader: &mut Reader, at: usize, mut it: Options, directory: &str, to: &mut RightsDraft) {
    if it.server.urls.is_empty() {
        let port = if it.own.source.layout == Layout::Names { 10389 } else { 1024 };
        it.server.urls.extend(Url::parse(&format!("ldap://localhost:{port}")));
    }
    let directory = reader.placeholders.system_property(directory).unwrap_or_default();
    let jvm = crate::classic::ssl::of_system(&reader.placeholders);
    let source = it.finish(&jvm, Path::new(&directory), reader.report).and_then(|(server, own)| {
        let Own { source, attributes: [member_attribute, others @ ..], depths } = own;
        if others.iter().any(|it| !it.eq_ignore_ascii_case(&member_attribute)) {
            return Err("the three permissions' attributes differ; use one for all".to_owned());
        } else if depths[0] != depths[1] {
            return Err("only one of queues and topics has subtrees; set both alike".to_owned());
        }
        Ok(RightsSource { server, member_attribute, is_deep: depths[0], ..source })
    });
    match source {
        Ok(source) => to.add_ldap(source, at, reader.report),
        Err(problem) => reader.report.refuse(at, problem),
    }
}

fn entries(to: &mut Options, option: &Setting, _: &mut Report) -> Outcome {
    let (Own { source, attributes, depths }, s) = (&mut to.own, option);
    let permission = ["read", "write", "admin"].iter().position(|it| s.name.starts_with(it));
    match (option.name, permission) {
        (name, Some(it)) if name.ends_with("Attribute") => set_text(&mut attributes[it], s)?,
        (name, Some(it)) if name.ends_with("Value") => {
            set_text(&mut source.permission_names[it], s)?
        }
        (_, Some(it)) => set_filter(&mut source.filters[it], s)?,
        ("queueSearchBase", _) => source.queue_base = Some(dn(s)?),
        ("topicSearchBase", _) => source.topic_base = Some(dn(s)?),
        ("queueSearchMatchingFormat", _) => source.queue_base = Some(template(s)?),
        ("topicSearchMatchingFormat", _) => source.topic_base = Some(template(s)?),
        ("queueSearchSubtreeBool", _) => depths[0] = s.boolean()?,
        ("topicSearchSubtreeBool", _) => depths[1] = s.boolean()?,
        ("tempSearchBase", _) => source.temporary_base = Some(dn(s)?),
        ("advisorySearchBase", _) => source.advisory_base = Some(dn(s)?),
        ("destinationBase", _) => source.address_base = Some(dn(s)?),
        ("filter", _) => set_filter(&mut source.address_filter, s)?,
        ("legacyGroupMapping", _) => source.looks_up_members = !s.boolean()?,
        ("groupObjectClass", _) => set_text(&mut source.group.object_class, s)?,
        ("groupNameAttribute", _) => set_text(&mut source.group.name_attribute, s)?,
        ("userObjectClass", _) => set_text(&mut source.user.object_class, s)?,
        ("userNameAttribute", _) => set_text(&mut source.user.name_attribute, s)?,
        ("mapAdminToManage", _) => source.admins_manage = s.boolean()?,
        ("allowQueueAdminOnRead", _) => source.readers_create_queues = s.boolean()?,
        _ => attributes.iter_mut().try_for_each(|it| set_text(it, s))?,
    }
    Ok(())
}

pub(crate) fn template(name: &Setting) -> Result<Dn, String> {
    let problem = "does not start with the destination; write one such as cn={0},ou=queues";
    Some(dn(name)?).filter(|it| it.as_template().is_some()).ok_or_else(|| name.invalid(problem))
}

/// With -1, Classic would have the server report each change.
fn refresh_millis(to: &mut Options, period: &Setting, _: &mut Report) -> Outcome {
    if period.integer(-1..=i32::MAX)? >= 0 {
        let shortest = Duration::from_millis(100);
        to.server.refresh_period = millis(period).unwrap_or_default().max(shortest);
    }
    Ok(())
}

fn refresh_seconds(to: &mut Options, period: &Setting, report: &mut Report) -> Outcome {
    match period.integer(0..=2_000_000)? {
        0 => period.not_needed(ALWAYS_REFRESHED, report),
        seconds => to.server.refresh_period = Duration::from_secs(seconds),
    }
    Ok(())
}
