//! `[[login]]` and `[rights]`.

use std::path::{Path, PathBuf};

use ferrymq_broker::RuleKind;
use ferrymq_login::ldap::Users;
use ferrymq_login::{Cipher, Control, Guests, LoginModule, User, UserFiles, UserSource};

use super::reader::Entry::{Key, List, Table, Tables};
use super::reader::{Keys, Reader, Value, has_any};
use super::{File, ldap};
use crate::diagnostics::Report;
use crate::rules::Fate::Applied;
use crate::security::jaas::control;
use crate::security::{RIGHTS, RightsDraft, RuleDraft, blank_user};
use crate::setting::{Outcome, Placed, Setting};

pub(crate) const GUESTS: [(&str, Guests); 3] = [
    ("without_credentials", Guests::WithoutCredentials),
    ("without_password", Guests::WithoutPassword),
    ("anyone", Guests::Anyone),
];

#[derive(Clone, Copy, Default)]
enum Kind {
    #[default]
    Users,
    Passwords,
    Certificates,
    Subjects,
    Tokens,
    Ldap,
    Guest,
}

/// Each with the keys that only some kinds have.
const KINDS: [(&str, (Kind, &str)); 7] = [
    ("users", (Kind::Users, "user")),
    (
        "passwords",
        (Kind::Passwords, "users_file roles_file reload encryption encryption_key lend_roles"),
    ),
    ("certificates", (Kind::Certificates, "users_file roles_file reload")),
    ("subjects", (Kind::Subjects, "")),
    ("jwt", (Kind::Tokens, "jwt")),
    ("ldap", (Kind::Ldap, ldap::LOGIN_KEYS)),
    ("guest", (Kind::Guest, "name roles admits")),
];

#[derive(Default)]
struct Login {
    kind: Option<(Kind, &'static str)>,
    control: Option<Control>,
    is_for_certificates: bool,
    is_for_admin: bool,
    users: Vec<User>,
    users_file: Option<PathBuf>,
    roles_file: Option<PathBuf>,
    is_read_once: bool,
    cipher: Option<Cipher>,
    lends_roles: bool,
    ldap: Users,
    name: Option<String>,
    roles: Vec<String>,
    admits: Option<Guests>,
    tokens: crate::security::tokens::TokenDraft,
}

const LOGIN: &Keys<Login> = &[
    ("type", Applied(Key(|to, s, _| s.one_of(KINDS).map(|it| to.kind = Some(it))))),
    ("control", Applied(Key(|to, s, _| control(s).map(|it| to.control = Some(it))))),
    (
        "for_certificates",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.is_for_certificates = on))),
    ),
    ("for_admin", Applied(Key(|to, s, _| s.boolean().map(|on| to.is_for_admin = on)))),
    ("user", Applied(Tables(read_user))),
    ("jwt", Applied(Table(|r, name, it, to| super::tokens::read(r, name, it, &mut to.tokens)))),
    ("users_file", Applied(Key(|to, s, _| s.path().map(|it| to.users_file = Some(it))))),
    ("roles_file", Applied(Key(|to, s, _| s.path().map(|it| to.roles_file = Some(it))))),
    ("reload", Applied(Key(|to, s, _| s.boolean().map(|on| to.is_read_once = !on)))),
    ("encryption", Applied(Key(encryption))),
    ("encryption_key", Applied(Key(encryption_key))),
    (ldap::USER_KEYS, Applied(Key(|to, s, _| ldap::user_key(&mut to.ldap, s)))),
    (
        "server",
        Applied(Table(|r, name, it, to| ldap::read_server(r, name, it, &mut to.ldap.server))),
    ),
    ("lend_roles", Applied(Key(|to, s, _| s.boolean().map(|on| to.lends_roles = on)))),
    ("name", Applied(Key(|to, s, _| s.line_of_text().map(|it| to.name = Some(it.to_owned()))))),
    ("roles", Applied(List(|to, s, _| s.line_of_text().map(|it| to.roles.push(it.to_owned()))))),
    ("admits", Applied(Key(|to, s, _| s.one_of(GUESTS).map(|it| to.admits = Some(it))))),
];

const USER: &Keys<User> = &[
    ("name", Applied(Key(|to, s, _| s.line_of_text().map(|it| to.name = it.to_owned())))),
    (
        "password",
        Applied(Key(|to, s, _| {
            to.password = s.text.into();
            Ok(())
        })),
    ),
    ("roles", Applied(List(|to, s, _| s.line_of_text().map(|it| to.roles.push(it.to_owned()))))),
];

const RIGHTS_TABLE: &Keys<RightsDraft> = &[
    (
        "first_rule_wins",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.rights.is_first_rule_final = on))),
    ),
    (
        "guard_subscriptions",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.rights.guards_subscriptions = on))),
    ),
    (
        "address_wildcards",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.uses_address_wildcards = on))),
    ),
    ("ldap", Applied(Table(ldap::read_rights))),
    ("rule", Applied(Tables(read_rule))),
];

const RULE: &Keys<RuleDraft> = &[
    ("address", Applied(List(|to, s, _| cover(to, RuleKind::Addresses, s)))),
    ("queue", Applied(List(|to, s, _| cover(to, RuleKind::Queues, s)))),
    ("topic", Applied(List(|to, s, _| cover(to, RuleKind::Topics, s)))),
    (
        "temporary",
        Applied(Key(|to, s, _| {
            s.require(true, "a rule for other destinations leaves it out")?;
            to.cover(RuleKind::Temporary, [])
        })),
    ),
    (
        "send consume browse manage admin create_address delete_address create_durable_queue
         delete_durable_queue create_non_durable_queue delete_non_durable_queue",
        Applied(List(grant)),
    ),
];

pub(super) fn read_login(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let (mut login, at) = (Login::default(), table.span().start);
    reader.require(name, table, &["type"], "\"passwords\"");
    reader.table(name, table, LOGIN, &mut login);
    file.draft.security.asks_for_login |= !login.is_for_admin;
    let Some((kind, own_keys)) = login.kind else { return };
    let has_passwords = !matches!(kind, Kind::Certificates | Kind::Subjects | Kind::Guest);
    if login.is_for_admin && (login.is_for_certificates || !has_passwords) {
        let problem = "the admin port takes only passwords and tokens; remove `for_admin`";
        return reader.report.refuse(at, problem);
    }
    let keys = KINDS.iter().flat_map(|(_, (_, keys))| keys.split_whitespace());
    let mut foreign = keys.filter(|key| own_keys.split_whitespace().all(|own| own != *key));
    if let Some(key) = foreign.find(|key| has_any(table, &[key])) {
        reader.report.refuse(at, format!("`{key}` is for another type of login; remove it"));
    }
    if matches!(kind, Kind::Passwords | Kind::Certificates) {
        reader.require(name, table, &["users_file"], "\"users.properties\"");
    }
    if matches!(kind, Kind::Tokens) && !has_any(table, &["jwt"]) {
        return reader
            .report
            .refuse(at, "this [[login]] has no [login.jwt]; add it, with `issuer`");
    }
    if matches!(kind, Kind::Ldap) {
        ldap::finish_server(&mut login.ldap.server, name, at, &file.directory, reader.report);
        if login.ldap.only_lends && !login.lends_roles {
            reader.report.refuse(at, "it checks no password and lends no roles; set `lend_roles`");
        }
    }
    let (control, is_for_certificates) =
        (login.control.unwrap_or(Control::Sufficient), login.is_for_certificates);
    let is_for_admin = login.is_for_admin;
    if let Some(source) = login.source(kind, &file.directory) {
        let module = LoginModule { control, source };
        match is_for_admin {
            true => file.draft.operators.add_module(module, at, reader.report),
            false => file.draft.security.add_module(module, is_for_certificates, at, reader.report),
        }
    }
}

impl Login {
    fn source(self, kind: Kind, directory: &Path) -> Option<UserSource> {
        let [users, roles] = [self.users_file, self.roles_file].map(|it| Some(directory.join(it?)));
        let files = users.map(|users| UserFiles { users, roles, reloads: !self.is_read_once });
        Some(match kind {
            Kind::Users => UserSource::Listed(self.users),
            Kind::Passwords => {
                let (cipher, lends_roles) = (self.cipher, self.lends_roles);
                UserSource::Passwords { files: files?, cipher, lends_roles }
            }
            Kind::Certificates => UserSource::Certificates(files?),
            Kind::Subjects => UserSource::Subjects,
            Kind::Tokens => self.tokens.finish(directory),
            Kind::Ldap => {
                UserSource::Ldap(Box::new(Users { lends_roles: self.lends_roles, ..self.ldap }))
            }
            Kind::Guest => UserSource::Guest {
                user: self.name.unwrap_or_else(|| "guest".to_owned()),
                roles: self.roles,
                admits: self.admits.unwrap_or(Guests::WithoutCredentials),
            },
        })
    }
}

fn read_user(reader: &mut Reader, name: &str, table: &Value, login: &mut Login) {
    let mut user = blank_user();
    reader.require(name, table, &["name"], "\"NAME\"");
    reader.require(name, table, &["password"], "\"…\"");
    reader.table(name, table, USER, &mut user);
    login.users.push(user);
}

fn encryption(to: &mut Login, name: &Setting, _: &mut Report) -> Outcome {
    super::secrets::cipher_named(name).map(|it| to.cipher = Some(it))
}

fn encryption_key(to: &mut Login, text: &Setting, _: &mut Report) -> Outcome {
    let cipher = to.cipher.as_mut().ok_or("`encryption_key` needs `encryption`; add that")?;
    let (Cipher::Mask { key } | Cipher::Jasypt { key, .. }) = cipher;
    *key = Some(text.text.into());
    Ok(())
}

pub(super) fn read_rights(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut value = RightsDraft { directory: file.directory.clone(), ..RightsDraft::default() };
    reader.table(name, table, RIGHTS_TABLE, &mut value);
    file.draft.security.rights = Some(Placed { value, at: table.span().start });
}

fn read_rule(reader: &mut Reader, name: &str, table: &Value, rights: &mut RightsDraft) {
    let mut rule = RuleDraft::default();
    reader.require(name, table, &["address", "queue", "topic", "temporary"], "\"NAME\"");
    reader.table(name, table, RULE, &mut rule);
    rights.add(rule);
}

fn cover(rule: &mut RuleDraft, kind: RuleKind, pattern: &Setting) -> Outcome {
    rule.cover(kind, [pattern.line_of_text()?.to_owned()])
}

fn grant(rule: &mut RuleDraft, role: &Setting, _: &mut Report) -> Outcome {
    let (key, roles) = (role.name.rsplit('.').next(), [role.line_of_text()?.to_owned()]);
    match RIGHTS.iter().find(|(name, _)| Some(*name) == key) {
        Some((_, right)) => rule.grant(*right, &roles),
        None => rule.grant_admin(&roles),
    }
    Ok(())
}
