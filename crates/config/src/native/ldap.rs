//! The keys of a `[[login]]` of the type ldap, `[rights.ldap]`, and the `server` of each.

use std::path::Path;

use ferrymq_login::ldap::{Layout, RightsSource, Server, Users};

use super::reader::Entry::{Key, List, Table};
use super::reader::{Keys, Reader, Value, has_any};
use crate::diagnostics::Report;
use crate::rules::Fate::Applied;
use crate::security::RightsDraft;
use crate::security::ldap::rights::template;
use crate::security::ldap::{
    add_urls, dn, filter, has_credentials, millis, set_filter, set_text, text_if_any,
};
use crate::setting::{Outcome, Setting};
use crate::store_directory::normalize;
use crate::tls::set_secret;

pub(crate) const LAYOUTS: [(&str, Layout); 3] =
    [("patterns", Layout::Patterns), ("names", Layout::Names), ("addresses", Layout::Addresses)];

macro_rules! user_keys {
    () => {
        "user_base user_filter user_subtree user_role_attribute user_role_part role_base role_filter
         role_subtree role_attribute first_role_name nested_role_filter check_password"
    };
}
pub(super) const USER_KEYS: &str = user_keys!();
pub(super) const LOGIN_KEYS: &str = concat!("server lend_roles ", user_keys!());

const SERVER: &Keys<Server> = &[
    ("url", Applied(List(|to, s, _| add_urls(to, s)))),
    ("bind_dn", Applied(Key(|to, s, _| text_if_any(s).map(|it| to.bind_dn = it)))),
    ("bind_password", Applied(Key(|to, s, _| set_secret(&mut to.bind_password, s)))),
    ("connect_timeout_ms", Applied(Key(|to, s, _| millis(s).map(|it| to.connect_timeout = it)))),
    ("read_timeout_ms", Applied(Key(|to, s, _| millis(s).map(|it| to.read_timeout = it)))),
    ("refresh_ms", Applied(Key(|to, s, _| millis(s).map(|it| to.refresh_period = it)))),
    ("outage_limit_ms", Applied(Key(|to, s, _| millis(s).map(|it| to.outage_limit = it)))),
    (
        "tls",
        Applied(Table(|r, name, it, to| _ = r.table(name, it, super::tls::KEYS, &mut to.stores))),
    ),
];

const RIGHTS: &Keys<RightsSource> = &[
    ("layout", Applied(Key(|to, s, _| s.one_of(LAYOUTS).map(|it| *to = RightsSource::new(it))))),
    ("server", Applied(Table(|r, name, it, to| read_server(r, name, it, &mut to.server)))),
    (
        "queue_base topic_base temporary_base advisory_base address_base read write admin filter
         member_attribute subtree look_up_members group_class group_attribute user_class
         user_attribute admins_manage readers_create_queues",
        Applied(Key(rights_key)),
    ),
];

/// The last part of its name.
fn key_of<'a>(setting: &Setting<'a>) -> &'a str {
    setting.name.rsplit('.').next().unwrap_or_default()
}

pub(super) fn user_key(to: &mut Users, s: &Setting) -> Outcome {
    match key_of(s) {
        "user_base" => to.user.base = dn(s)?,
        "user_filter" => to.user.filter = filter(s, 1)?,
        "user_subtree" => to.user.is_deep = s.boolean()?,
        "user_role_attribute" => to.user_role_attribute = text_if_any(s)?,
        "user_role_part" => to.user_role_part = text_if_any(s)?,
        "role_base" => to.role.base = dn(s)?,
        "role_filter" => to.role.filter = filter(s, 2)?,
        "role_subtree" => to.role.is_deep = s.boolean()?,
        "role_attribute" => to.role_attribute = text_if_any(s)?,
        "first_role_name" => to.takes_first_role_name = s.boolean()?,
        "nested_role_filter" => to.nested_role_filter = filter(s, 1)?,
        _ => to.only_lends = !s.boolean()?,
    }
    Ok(())
}

fn rights_key(to: &mut RightsSource, s: &Setting, _: &mut Report) -> Outcome {
    use Layout::{Addresses, Names, Patterns};
    let permission = ["read", "write", "admin"].iter().position(|it| *it == key_of(s));
    match (key_of(s), to.layout) {
        (_, Addresses) if let Some(it) = permission => set_text(&mut to.permission_names[it], s)?,
        _ if let Some(it) = permission => set_filter(&mut to.filters[it], s)?,
        ("member_attribute", _) => set_text(&mut to.member_attribute, s)?,
        ("queue_base", Patterns) => to.queue_base = Some(dn(s)?),
        ("topic_base", Patterns) => to.topic_base = Some(dn(s)?),
        ("look_up_members", Patterns) => to.looks_up_members = s.boolean()?,
        ("group_class", Patterns) => set_text(&mut to.group.object_class, s)?,
        ("group_attribute", Patterns) => set_text(&mut to.group.name_attribute, s)?,
        ("user_class", Patterns) => set_text(&mut to.user.object_class, s)?,
        ("user_attribute", Patterns) => set_text(&mut to.user.name_attribute, s)?,
        ("temporary_base", Patterns | Names) => to.temporary_base = Some(dn(s)?),
        ("queue_base", Names) => to.queue_base = Some(template(s)?),
        ("topic_base", Names) => to.topic_base = Some(template(s)?),
        ("advisory_base", Names) => to.advisory_base = Some(dn(s)?),
        ("subtree", Names) => to.is_deep = s.boolean()?,
        ("address_base", Addresses) => to.address_base = Some(dn(s)?),
        ("filter", Addresses) => set_filter(&mut to.address_filter, s)?,
        ("admins_manage", Addresses) => to.admins_manage = s.boolean()?,
        ("readers_create_queues", Addresses) => to.readers_create_queues = s.boolean()?,
        _ => return Err(format!("`{}` is for another layout; remove it", s.name)),
    }
    Ok(())
}

pub(super) fn read_server(reader: &mut Reader, name: &str, table: &Value, server: &mut Server) {
    reader.table(name, table, SERVER, server);
    if has_any(table, &["bind_dn", "bind_password"]) && !has_credentials(server) {
        let problem = "a bind needs both `bind_dn` and `bind_password`; give both, or neither";
        reader.report.refuse(table.span().start, problem);
    }
}

/// For the table `name`, which starts `at`.
pub(super) fn finish_server(
    server: &mut Server,
    name: &str,
    at: usize,
    directory: &Path,
    report: &mut Report,
) {
    server.stores.paths_mut().for_each(|path| *path = normalize(&directory.join(&path)));
    if server.urls.is_empty() {
        report.refuse(at, format!("it names no server; add [{name}.server], with a `url`"));
    }
}

pub(super) fn read_rights(reader: &mut Reader, name: &str, table: &Value, to: &mut RightsDraft) {
    let (mut source, at) = (RightsSource::new(Layout::default()), table.span().start);
    reader.table(name, table, RIGHTS, &mut source);
    if !has_any(table, &["queue_base", "topic_base", "temporary_base", "address_base"]) {
        reader.report.refuse(at, format!("[{name}] has no base to read; add one"));
    }
    finish_server(&mut source.server, name, at, &to.directory, reader.report);
    to.add_ldap(source, at, reader.report);
}
