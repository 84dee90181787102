//! The users and roles in `[admin]`.

use ferrymq_login::User;

use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::OperatorSettings;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::Applied;
use crate::security::blank_user;
use crate::setting::{Outcome, Setting};

pub(crate) const ROLES: [(&str, &str); 2] =
    [("admin", OperatorSettings::ADMIN), ("viewer", OperatorSettings::VIEWER)];

const USER: &Keys<User> = &[
    ("name", Applied(Key(|to, s, _| s.line_of_text().map(|it| to.name = it.to_owned())))),
    ("password", Applied(Key(password))),
    ("role", Applied(Key(|to, s, _| s.one_of(ROLES).map(|it| to.roles = vec![it.to_owned()])))),
];

pub(super) fn read_user(reader: &mut Reader, name: &str, table: &Value, draft: &mut Draft) {
    let mut user = blank_user();
    for (key, example) in [("name", "\"NAME\""), ("password", "\"…\""), ("role", "\"viewer\"")] {
        reader.require(name, table, &[key], example);
    }
    reader.table(name, table, USER, &mut user);
    draft.operators.at.get_or_insert(table.span().start);
    draft.operators.settings.users.push(user);
}

fn password(to: &mut User, password: &Setting, _: &mut Report) -> Outcome {
    to.password = password.text.into();
    let problem = || format!("`{}` is empty; the admin port always needs one", password.name);
    if password.text.is_empty() { Err(problem()) } else { Ok(()) }
}

pub(super) fn add_role(draft: &mut Draft, role: &Setting, _: &mut Report) -> Outcome {
    let OperatorSettings { admin_roles, viewer_roles, .. } = &mut draft.operators.settings;
    let roles = if role.name.ends_with("admin_roles") { admin_roles } else { viewer_roles };
    roles.push(role.line_of_text()?.to_owned());
    draft.operators.at.get_or_insert(role.at);
    Ok(())
}
