//! `[login.jwt]`, the settings of a login of that type.

use ferrymq_login::KeySource;

use super::reader::Entry::{Key, List};
use super::reader::{Keys, Reader, Value};
use crate::rules::Fate::Applied;
use crate::security::tokens::{TokenDraft, set_time};
use crate::setting::{Outcome, Setting};

const KEYS: &Keys<TokenDraft> = &[
    ("issuer", Applied(Key(|to, s, _| s.line_of_text().map(|it| to.settings.issuer = it.into())))),
    ("audience", Applied(List(|to, s, _| add(&mut to.settings.audiences, s)))),
    ("user_claim", Applied(List(|to, s, _| add(&mut to.user_claims, s)))),
    ("roles_claim", Applied(List(|to, s, _| add(&mut to.settings.role_claims, s)))),
    ("role_mapping", Applied(List(|to, s, _| to.map_role(s)))),
    ("required_claims", Applied(List(|to, s, _| add(&mut to.settings.required_claims, s)))),
    ("clock_skew_ms", Applied(Key(|to, s, _| set_time(&mut to.settings.clock_skew, s, 0, 1)))),
    ("keys_file", Applied(Key(|to, s, _| s.path().map(|it| to.keys = Some(KeySource::File(it)))))),
    (
        "secret",
        Applied(Key(|to, s, _| {
            to.keys = Some(KeySource::Secret(s.text.into()));
            Ok(())
        })),
    ),
    (
        "keys_url",
        Applied(Key(|to, s, _| s.line_of_text().map(|it| to.provider.url = Some(it.into())))),
    ),
    ("trust_store", Applied(Key(|to, s, _| s.path().map(|it| to.provider.trust_store = Some(it))))),
    (
        "refresh_period_ms",
        Applied(Key(|to, s, _| set_time(&mut to.provider.refresh_period, s, 100, 1))),
    ),
    ("retry_pause_ms", Applied(Key(|to, s, _| set_time(&mut to.provider.retry_pause, s, 100, 1)))),
    ("timeout_ms", Applied(Key(|to, s, _| set_time(&mut to.provider.timeout, s, 1, 1)))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, to: &mut TokenDraft) {
    let is_known = reader.table(name, table, KEYS, to);
    let at = table.span().start;
    if is_known && to.settings.issuer.is_empty() {
        reader.report.refuse(at, format!("[{name}] has no `issuer`; add the `iss` of the tokens"));
    }
    if is_known && to.settings.audiences.is_empty() {
        let fix = "add the `aud` of the tokens that are meant for this broker, or \"*\" for all";
        reader.report.refuse(at, format!("[{name}] has no `audience`; {fix}"));
    }
    reader.at_most_one(table, &["keys_file", "secret"]);
    let own = if matches!(to.keys, Some(KeySource::File(_))) { "keys_file" } else { "secret" };
    for key in ["keys_url", "trust_store", "refresh_period_ms", "retry_pause_ms", "timeout_ms"] {
        reader.at_most_one(table, &[own, key]);
    }
}

fn add(to: &mut Vec<String>, text: &Setting) -> Outcome {
    text.line_of_text().map(|it| to.push(it.to_owned()))
}
