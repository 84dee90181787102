//! The keys of a `[[login]]` of the type ldap, and `[rights.ldap]`.

use ferrymq_login::ldap::{Dn, Filter, Layout, RightsSource, Search, Server, Users};

use super::security::{secret, word_for};
use super::{Document, Value};
use crate::native::ldap::LAYOUTS;

pub(super) fn users(out: &mut Document, users: &Users) {
    search(out, "user", &users.user);
    out.optional("user_role_attribute", users.user_role_attribute.as_ref());
    out.optional("user_role_part", users.user_role_part.as_ref());
    search(out, "role", &users.role);
    out.optional("role_attribute", users.role_attribute.as_ref());
    out.changed("first_role_name", users.takes_first_role_name, false);
    out.optional("nested_role_filter", users.nested_role_filter.as_ref().map(Filter::text));
    out.changed("check_password", !users.only_lends, true);
    out.changed("lend_roles", users.lends_roles, false);
    server(out, "login.server", &users.server);
}

fn search(out: &mut Document, of: &str, Search { base, filter, is_deep }: &Search) {
    out.changed(&format!("{of}_base"), base.text(), "");
    out.optional(&format!("{of}_filter"), filter.as_ref().map(Filter::text));
    out.setting(&format!("{of}_subtree"), *is_deep, false);
}

pub(super) fn rights(out: &mut Document, it: &RightsSource) {
    let usual = RightsSource::new(it.layout);
    out.open_table("rights.ldap");
    out.optional("layout", word_for(&LAYOUTS, &it.layout));
    for (key, base) in [
        ("queue_base", &it.queue_base),
        ("topic_base", &it.topic_base),
        ("temporary_base", &it.temporary_base),
        ("advisory_base", &it.advisory_base),
        ("address_base", &it.address_base),
    ] {
        out.optional(key, base.as_ref().map(Dn::text));
    }
    for (index, key) in ["read", "write", "admin"].into_iter().enumerate() {
        let [own, usual] = [it, &usual].map(|it| match it.layout {
            Layout::Addresses => &it.permission_names[index],
            _ => it.filters[index].text(),
        });
        out.setting(key, own, usual);
    }
    out.changed("filter", it.address_filter.text(), usual.address_filter.text());
    out.setting("member_attribute", &it.member_attribute, &usual.member_attribute);
    out.changed("subtree", it.is_deep, true);
    out.changed("look_up_members", it.looks_up_members, false);
    for (of, own, usual) in [("group", &it.group, &usual.group), ("user", &it.user, &usual.user)] {
        out.changed(&format!("{of}_class"), &own.object_class, &usual.object_class);
        out.changed(&format!("{of}_attribute"), &own.name_attribute, &usual.name_attribute);
    }
    out.changed("admins_manage", it.admins_manage, false);
    out.changed("readers_create_queues", it.readers_create_queues, false);
    server(out, "rights.ldap.server", &it.server);
}

fn server(out: &mut Document, name: &str, it: &Server) {
    let usual = Server::default();
    out.open_table(name);
    out.key("url", Value::list(&Vec::from_iter(it.urls.iter().map(ToString::to_string))));
    out.optional("bind_dn", it.bind_dn.as_ref());
    it.bind_password.iter().for_each(|password| secret(out, "bind_password", password));
    for (key, own, usual) in [
        ("connect_timeout_ms", it.connect_timeout, usual.connect_timeout),
        ("read_timeout_ms", it.read_timeout, usual.read_timeout),
        ("refresh_ms", it.refresh_period, usual.refresh_period),
        ("outage_limit_ms", it.outage_limit, usual.outage_limit),
    ] {
        out.setting(key, own.as_millis(), usual.as_millis());
    }
    super::tls::write_as(out, &format!("{name}.tls"), &it.stores);
}
