//! The plugins for authentication and authorization.

use ferrymq_broker::{Right, RightsRule, RuleKind};
use ferrymq_login::{Control, Guests, LoginModule, User, UserSource};
use roxmltree::Node;

use crate::classic::rows::{elements, java};
use crate::draft::Draft;
use crate::rules::Fate::{self, Applied, NotNeeded, NotYet, Refused};
use crate::rules::Rules;
use crate::security::jaas::{self, Domains, domain};
use crate::security::ldap::rights::{read_cached_map, read_plain_map};
use crate::security::{RightsDraft, RuleDraft, blank_user, group_class, names};
use crate::setting::{Apply, Placed};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, spring_id, start_of};

struct Simple {
    users: Vec<User>,
    admits_anonymous: bool,
    anonymous_user: String,
    anonymous_group: String,
}

const SIMPLE: &Rules<Apply<Simple>> = &[
    ("anonymousAccessAllowed", Applied(|to, s, _| s.boolean().map(|on| to.admits_anonymous = on))),
    ("anonymousUser", Applied(|to, s, _| s.line_of_text().map(|it| to.anonymous_user = it.into()))),
    (
        "anonymousGroup",
        Applied(|to, s, _| s.line_of_text().map(|it| to.anonymous_group = it.into())),
    ),
    ("userPasswords userGroups", NotYet(LIST_USERS)),
    spring_id(),
];
const LIST_USERS: &str = "list each user as an <authenticationUser> in <users>";
const SIMPLE_CHILDREN: &Rules<Child<Simple>> = &[
    ("users", Applied(Once(|reader, it, to| reader.wrapper(it, USERS, to)))),
    ("userPasswords userGroups", NotYet(LIST_USERS)),
];
const USERS: &Rules<Child<Simple>> = &[("authenticationUser", Applied(Repeated(read_user)))];
const USER: &Rules<Apply<User>> = &[
    ("username", Applied(|to, s, _| s.line_of_text().map(|it| to.name = it.to_owned()))),
    (
        "password",
        Applied(|to, s, _| {
            to.password = s.text.into();
            Ok(())
        }),
    ),
    ("groups", Applied(|to, s, _| names(s).map(|it| to.roles = it))),
    spring_id(),
];

const DOMAIN: (&str, Fate<Apply<Domains>>) =
    ("configuration", Applied(|to, s, _| domain(s).map(|it| to.usual = it)));
const DISCOVERY: (&str, Fate<Apply<Domains>>) =
    ("discoverLoginConfig", NotNeeded("login.config is always looked for beside this file"));
const JAAS: &Rules<Apply<Domains>> = &[DOMAIN, DISCOVERY, spring_id()];
const DUAL_JAAS: &Rules<Apply<Domains>> = &[
    DOMAIN,
    ("sslConfiguration", Applied(|to, s, _| domain(s).map(|it| to.for_certificates = Some(it)))),
    (
        "certificateRequired",
        Applied(|_, s, _| s.require(false, "needClientAuth=true on a connector asks for that")),
    ),
    DISCOVERY,
    spring_id(),
];

const PLUGIN: &Rules<Child<RightsDraft>> =
    &[("map", Applied(Once(|reader, it, to| reader.choice(it, MAPS, to))))];
const MAPS: &Rules<Child<RightsDraft>> = &[
    ("authorizationMap", Applied(Once(read_map))),
    ("cachedLDAPAuthorizationMap simpleCachedLDAPAuthorizationMap", Applied(Once(read_cached_map))),
    ("lDAPAuthorizationMap", Applied(Once(read_plain_map))),
    ("simpleAuthorizationMap bean", NotYet("write the rights in an <authorizationMap>")),
];
const MAP: &Rules<Child<RightsDraft>> = &[
    ("authorizationEntries", Applied(Once(|reader, it, to| reader.wrapper(it, ENTRIES, to)))),
    ("defaultEntry", Applied(Once(|reader, it, to| reader.choice(it, DEFAULT, to)))),
    (
        "tempDestinationAuthorizationEntry",
        Applied(Once(|reader, it, to| reader.choice(it, TEMPORARY, to))),
    ),
    ("entries", NotYet("write <authorizationEntries>")),
];
const MAP_ATTRIBUTES: &Rules<Apply<RightsDraft>> = &[
    ("groupClass", Applied(group_class)),
    elements("defaultEntry tempDestinationAuthorizationEntry"),
    spring_id(),
];
const ENTRIES: &Rules<Child<RightsDraft>> =
    &[("authorizationEntry", Applied(Repeated(read_entry)))];
const DEFAULT: &Rules<Child<RightsDraft>> = &[(
    "authorizationEntry tempDestinationAuthorizationEntry",
    Applied(Once(|reader, it, to| read_blanket(reader, it, RuleKind::Addresses, to))),
)];
const TEMPORARY: &Rules<Child<RightsDraft>> = &[(
    "tempDestinationAuthorizationEntry",
    Applied(Once(|reader, it, to| read_blanket(reader, it, RuleKind::Temporary, to))),
)];
const ENTRY: &Rules<Apply<RuleDraft>> = &[
    ("queue", Applied(|to, s, _| to.cover(RuleKind::Queues, names(s)?))),
    ("topic", Applied(|to, s, _| to.cover(RuleKind::Topics, names(s)?))),
    ("read", Applied(|to, s, _| names(s).map(|it| grant_reading(to, &it)))),
    ("write", Applied(|to, s, _| names(s).map(|it| to.grant(Right::Send, &it)))),
    ("admin", Applied(|to, s, _| names(s).map(|it| to.grant_admin(&it)))),
    ("groupClass", Applied(group_class)),
    ("destination", NotYet(NAME_IT)),
    ("tempQueue tempTopic", Refused("write a <tempDestinationAuthorizationEntry> for them all")),
    spring_id(),
];
const NAME_IT: &str = "write queue=\"NAME\" or topic=\"NAME\"";
const ENTRY_CHILDREN: &Rules<Child<RuleDraft>> =
    &[("destination", NotYet(NAME_IT)), java("readACLs writeACLs adminACLs")];

/// Classic would ask only one of them.
fn begin_login(reader: &mut Reader, plugin: Node, draft: &mut Draft) {
    if std::mem::replace(&mut draft.security.asks_for_login, true) {
        let problem = "there are two plugins for authentication; keep one";
        reader.report.refuse(start_of(plugin), problem);
    }
}

pub(super) fn read_simple(reader: &mut Reader, plugin: Node, draft: &mut Draft) {
    begin_login(reader, plugin, draft);
    let (anonymous_user, anonymous_group) = ("anonymous".to_owned(), "anonymous".to_owned());
    let mut it = Simple { users: vec![], admits_anonymous: false, anonymous_user, anonymous_group };
    reader.attributes(plugin, SIMPLE, &mut it);
    reader.children(plugin, SIMPLE_CHILDREN, &mut it);
    let (user, roles, admits) =
        (it.anonymous_user, vec![it.anonymous_group], Guests::WithoutCredentials);
    let guest = it.admits_anonymous.then_some(UserSource::Guest { user, roles, admits });
    for source in [UserSource::Listed(it.users)].into_iter().chain(guest) {
        let module = LoginModule { control: Control::Sufficient, source };
        draft.security.add_module(module, false, start_of(plugin), reader.report);
    }
}

fn read_user(reader: &mut Reader, element: Node, to: &mut Simple) {
    let mut user = blank_user();
    reader.require(element, &["username"], "NAME");
    reader.require(element, &["password"], "…");
    reader.leaf(element, USER, &mut user);
    to.users.push(user);
}

pub(super) fn read_jaas(reader: &mut Reader, plugin: Node, draft: &mut Draft) {
    begin_login(reader, plugin, draft);
    let named = |name: &str| Placed { value: name.to_owned(), at: start_of(plugin) };
    let is_dual = plugin.tag_name().name() == "jaasDualAuthenticationPlugin";
    draft.security.tls_needs_certificate |= is_dual;
    let for_certificates = is_dual.then(|| named("activemq-ssl-domain"));
    let mut domains = Domains { usual: named("activemq-domain"), for_certificates };
    reader.leaf(plugin, if is_dual { DUAL_JAAS } else { JAAS }, &mut domains);
    jaas::read(reader, domains, "activemq.conf", &mut draft.security);

    // This plugin gives its modules no password, and turns a client without a certificate away.
    let is_of_certificates =
        |it: &LoginModule| matches!(it.source, UserSource::Certificates(_) | UserSource::Subjects);
    if plugin.tag_name().name() == "jaasCertificateAuthenticationPlugin"
        && !draft.security.login.modules.iter().all(is_of_certificates)
    {
        let problem = "this plugin's domain has a module that needs no certificate; remove that, \
                       or use <jaasDualAuthenticationPlugin>";
        reader.report.refuse(start_of(plugin), problem);
    }
}

pub(super) fn read_authorization(reader: &mut Reader, plugin: Node, draft: &mut Draft) {
    let (mut rights, at) = (RightsDraft::default(), start_of(plugin));
    reader.attributes(plugin, &[elements("map"), spring_id()], &mut rights);
    reader.children(plugin, PLUGIN, &mut rights);
    if !plugin.children().any(|it| it.is_element()) {
        reader.report.refuse(at, "<authorizationPlugin> has no <map>; add one");
    }
    // Without an entry of their own, temporary destinations are open to all.
    if rights.ldap.is_none() && rights.rights.rules.iter().all(|it| it.kind != RuleKind::Temporary)
    {
        let (mut open, anyone) = (RuleDraft::default(), [RightsRule::ANY_ROLE.to_owned()]);
        open.rule.kind = RuleKind::Temporary;
        open.grant(Right::Send, &anyone);
        open.grant_admin(&anyone);
        grant_reading(&mut open, &anyone);
        rights.add(open);
    }
    draft.security.rights = Some(Placed { value: rights, at });
}

fn read_map(reader: &mut Reader, map: Node, rights: &mut RightsDraft) {
    reader.attributes(map, MAP_ATTRIBUTES, rights);
    reader.children(map, MAP, rights);
}

fn read_entry(reader: &mut Reader, entry: Node, rights: &mut RightsDraft) {
    let mut rule = RuleDraft::default();
    reader.require(entry, &["queue", "topic"], "NAME");
    reader.attributes(entry, ENTRY, &mut rule);
    reader.children(entry, ENTRY_CHILDREN, &mut rule);
    rights.add(rule);
}

/// Classic does not look at what such an entry names.
fn read_blanket(reader: &mut Reader, entry: Node, kind: RuleKind, rights: &mut RightsDraft) {
    let mut rule = RuleDraft::default();
    reader.attributes(entry, ENTRY, &mut rule);
    reader.children(entry, ENTRY_CHILDREN, &mut rule);
    (rule.rule.kind, rule.patterns) = (kind, vec![">".to_owned()]);
    rights.add(rule);
}

fn grant_reading(rule: &mut RuleDraft, roles: &[String]) {
    rule.grant(Right::Consume, roles);
    rule.grant(Right::Browse, roles);
}
