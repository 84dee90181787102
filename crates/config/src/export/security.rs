//! `[[login]]` and `[rights]`.

use ferrymq_broker::{Rights, RightsRule, RuleKind};
use ferrymq_login::{Cipher, LoginModule, LoginSettings, User, UserFiles, UserSource};
use ferrymq_uri::Secret;

use super::{Document, Purpose, Value};
use crate::native::GUESTS;
use crate::native::operators::ROLES;
use crate::security::RIGHTS;
use crate::security::jaas::CONTROLS;
use crate::{OperatorSettings, SecuritySettings};

pub(super) fn write(out: &mut Document, SecuritySettings { login, rights }: &SecuritySettings) {
    let LoginSettings { modules, certificate_modules, ldap_rights } = login;
    modules.iter().for_each(|it| module(out, it, None));
    certificate_modules.iter().for_each(|it| module(out, it, Some("for_certificates")));
    let Some(Rights { rules, is_first_rule_final, guards_subscriptions, wildcards }) = rights
    else {
        return;
    };
    out.open_table("rights");
    out.setting("first_rule_wins", *is_first_rule_final, false);
    out.setting("guard_subscriptions", *guards_subscriptions, false);
    out.setting("address_wildcards", wildcards.is_some(), false);
    ldap_rights.iter().for_each(|it| super::ldap::rights(out, it));
    for RightsRule { kind, pattern, grants } in rules {
        out.list_item("rights.rule");
        match kind {
            RuleKind::Addresses => out.key("address", pattern),
            RuleKind::Queues => out.key("queue", pattern),
            RuleKind::Topics => out.key("topic", pattern),
            RuleKind::Temporary => out.key("temporary", true),
        }
        RIGHTS
            .iter()
            .for_each(|(key, right)| out.optional(key, grants.get(right).map(Value::list)));
    }
}

/// It ends `[admin]`.
pub(super) fn operators(out: &mut Document, operators: &OperatorSettings) {
    let OperatorSettings {
        users,
        modules,
        admin_roles,
        viewer_roles,
        allowed_hosts,
        denied_hosts,
        password_file: _,
    } = operators;
    out.changed("admin_roles", Value::list(admin_roles), Value::list([""; 0]));
    out.changed("viewer_roles", Value::list(viewer_roles), Value::list([""; 0]));
    for (key, hosts) in [("allow", allowed_hosts), ("deny", denied_hosts)] {
        let ranges = Vec::from_iter(hosts.iter().map(ToString::to_string));
        out.changed(key, Value::list(&ranges), Value::list([""; 0]));
    }
    for User { name, password, roles } in users {
        out.list_item("admin.user");
        out.key("name", name);
        secret(out, "password", password);
        out.optional("role", roles.first().and_then(|it| word_for(&ROLES, &it.as_str())));
    }
    modules.iter().for_each(|it| module(out, it, Some("for_admin")));
}

pub(super) fn word_for<T: PartialEq>(
    words: &[(&'static str, T)],
    meaning: &T,
) -> Option<&'static str> {
    words.iter().find(|(_, it)| it == meaning).map(|(word, _)| *word)
}

pub(super) fn secret(out: &mut Document, key: &str, secret: &Secret) {
    out.key(key, if out.purpose == Purpose::Show { "***" } else { secret.expose() });
}

fn module(out: &mut Document, LoginModule { control, source }: &LoginModule, switch: Option<&str>) {
    let mut begin = |kind: &str| {
        out.list_item("login");
        out.key("type", kind);
        out.optional("control", word_for(&CONTROLS, control));
        switch.iter().for_each(|it| out.key(it, true));
    };
    match source {
        UserSource::Listed(users) => {
            begin("users");
            for User { name, password, roles } in users {
                out.list_item("login.user");
                out.key("name", name);
                secret(out, "password", password);
                out.key("roles", Value::list(roles));
            }
        }
        UserSource::Passwords { files: its_files, cipher, lends_roles } => {
            begin("passwords");
            files(out, its_files);
            cipher.iter().for_each(|cipher| encryption(out, cipher));
            out.changed("lend_roles", *lends_roles, false);
        }
        UserSource::Certificates(its_files) => {
            begin("certificates");
            files(out, its_files);
        }
        UserSource::Subjects => begin("subjects"),
        UserSource::Tokens(settings) => {
            begin("jwt");
            super::tokens::write(out, settings);
        }
        UserSource::Ldap(users) => {
            begin("ldap");
            super::ldap::users(out, users);
        }
        UserSource::Guest { user, roles, admits } => {
            begin("guest");
            out.key("name", user);
            out.key("roles", Value::list(roles));
            out.optional("admits", word_for(&GUESTS, admits));
        }
    }
}

fn files(out: &mut Document, UserFiles { users, roles, reloads }: &UserFiles) {
    out.key("users_file", users.as_path());
    out.optional("roles_file", roles.as_deref());
    out.setting("reload", *reloads, true);
}

fn encryption(out: &mut Document, cipher: &Cipher) {
    let (name, key) = match cipher {
        Cipher::Mask { key } => ("mask", key),
        Cipher::Jasypt { algorithm, key } => (algorithm.as_str(), key),
    };
    out.key("encryption", name);
    key.iter().for_each(|key| secret(out, "encryption_key", key));
}
