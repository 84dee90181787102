//! What the dialects share about logins and rights.

pub(crate) mod hosts;
pub(crate) mod jaas;
pub(crate) mod ldap;
pub(crate) mod limits;
mod login_config;
pub(crate) mod operators;
pub(crate) mod tokens;

use std::path::PathBuf;

use ferrymq_broker::{Right, Rights, RightsRule, RuleKind, WildcardSyntax};
use ferrymq_login::ldap::RightsSource;
use ferrymq_login::{LoginModule, LoginSettings, User};

use crate::diagnostics::{Report, quote};
use crate::setting::{Outcome, Placed, Setting};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecuritySettings {
    pub login: LoginSettings,
    /// Without them, whoever has logged in may do anything.
    pub rights: Option<Rights>,
}

const GROUP_CLASS: &str = "org.apache.activemq.jaas.GroupPrincipal";

/// Each with its name in `ferrymq.toml`.
pub(crate) const RIGHTS: [(&str, Right); 10] = [
    ("send", Right::Send),
    ("consume", Right::Consume),
    ("browse", Right::Browse),
    ("manage", Right::Manage),
    ("create_address", Right::CreateAddress),
    ("delete_address", Right::DeleteAddress),
    ("create_durable_queue", Right::CreateDurableQueue),
    ("delete_durable_queue", Right::DeleteDurableQueue),
    ("create_non_durable_queue", Right::CreateNonDurableQueue),
    ("delete_non_durable_queue", Right::DeleteNonDurableQueue),
];

#[derive(Default)]
pub(crate) struct SecurityDraft {
    pub login: LoginSettings,
    /// Whether the file asks for logins, even if what it says of them has been refused.
    pub asks_for_login: bool,
    pub rights: Option<Placed<RightsDraft>>,
    /// Where the first limits of users are.
    pub limits_at: Option<usize>,
    /// Whether a client over TLS can log in only by a certificate, as under Classic's dual plugin.
    pub tls_needs_certificate: bool,
}

#[derive(Default)]
pub(crate) struct RightsDraft {
    pub rights: Rights,
    pub uses_address_wildcards: bool,
    /// The most specific rule is to come first.
    pub is_unsorted: bool,
    pub ldap: Option<Box<RightsSource>>,
    /// Where a relative path in `ferrymq.toml` starts.
    pub directory: PathBuf,
}

/// A rule while it is being read, which may have several patterns.
#[derive(Default)]
pub(crate) struct RuleDraft {
    pub rule: RightsRule,
    pub patterns: Vec<String>,
}

impl SecurityDraft {
    /// A module's files are read now, so that what is wrong with them has a place.
    pub fn add_module(
        &mut self,
        module: LoginModule,
        is_for_certificates: bool,
        at: usize,
        report: &mut Report,
    ) {
        if let Err(problem) = module.source.check() {
            report.obstruct(at, problem.to_string());
        }
        if let ferrymq_login::UserSource::Tokens(tokens) = &module.source {
            tokens.warning().into_iter().for_each(|warning| report.warn(at, warning));
        }
        match is_for_certificates {
            true => self.login.certificate_modules.push(module),
            false => self.login.modules.push(module),
        }
    }

    pub fn finish(
        mut self,
        wildcards: Option<WildcardSyntax>,
        report: &mut Report,
    ) -> Option<SecuritySettings> {
        if let Some(rights) = self.rights.as_ref().filter(|_| !self.asks_for_login) {
            let problem = "there are rights, and nobody logs in; add a login, or remove the rights";
            report.refuse(rights.at, problem);
        }
        if let Some(at) = self.limits_at.filter(|_| !self.asks_for_login) {
            report.refuse(at, "users have limits, and nobody logs in; add a login, or remove them");
        }
        self.login.ldap_rights = self.rights.as_mut().and_then(|it| it.value.ldap.take());
        let rights = self.rights.map(|it| it.value.finish(wildcards, it.at, report));
        self.asks_for_login.then_some(SecuritySettings { login: self.login, rights })
    }
}

impl RightsDraft {
    pub fn add_ldap(&mut self, source: RightsSource, at: usize, report: &mut Report) {
        if let Err(problem) = source.server.check() {
            report.obstruct(at, problem.to_string());
        }
        self.ldap = Some(Box::new(source));
    }

    pub fn add(&mut self, RuleDraft { rule, mut patterns }: RuleDraft) {
        if rule.kind == RuleKind::Temporary {
            patterns = vec![String::new()];
        }
        let rules = patterns.into_iter().map(|pattern| RightsRule { pattern, ..rule.clone() });
        self.rights.rules.extend(rules);
    }

    fn finish(self, wildcards: Option<WildcardSyntax>, at: usize, report: &mut Report) -> Rights {
        let (mut rights, syntax) = (self.rights, wildcards.unwrap_or_default());
        rights.wildcards = self.uses_address_wildcards.then_some(syntax);
        if self.is_unsorted {
            // Of two with one pattern, the later counts.
            rights.rules.reverse();
            rights.rules.sort_by_cached_key(|rule| syntax.generality(&rule.pattern));
            rights.rules.iter_mut().for_each(|rule| syntax.detach_last_wildcard(&mut rule.pattern));
        } else if rights.is_first_rule_final {
            // Taken for a plain name, it would deny nothing.
            let own = rights.wildcards.map_or('>', |it| it.any_words);
            let is_foreign = |word: &str| ["#", ">"].contains(&word) && word.parse() != Ok(own);
            for rule in rights.rules.iter().filter(|it| it.pattern.split('.').any(is_foreign)) {
                let pattern = quote(&rule.pattern);
                report
                    .refuse(at, format!("{pattern} has the other kind of wildcard; write `{own}`"));
            }
        }
        rights
    }
}

impl RuleDraft {
    pub fn cover(&mut self, kind: RuleKind, patterns: impl IntoIterator<Item = String>) -> Outcome {
        if !self.patterns.is_empty() && self.rule.kind != kind {
            return Err("this rule names destinations of two kinds; write one for each".to_owned());
        }
        self.rule.kind = kind;
        self.patterns.extend(patterns);
        Ok(())
    }

    pub fn grant(&mut self, right: Right, roles: &[String]) {
        for role in roles {
            let granted = self.rule.grants.entry(right).or_default();
            granted.extend((!granted.contains(role)).then(|| role.clone()));
        }
    }

    /// Every right to create and to delete.
    pub fn grant_admin(&mut self, roles: &[String]) {
        let is_admin = |name: &str| name.starts_with("create") || name.starts_with("delete");
        RIGHTS.iter().filter(|(name, _)| is_admin(name)).for_each(|(_, it)| self.grant(*it, roles));
    }
}

/// The names between its commas.
pub(crate) fn names(list: &Setting) -> Result<Vec<String>, String> {
    let names = list.text.split(',').map(str::trim).filter(|it| !it.is_empty());
    names.map(|text| Setting { text, ..*list }.line_of_text().map(str::to_owned)).collect()
}

pub(crate) fn group_class<T>(_: &mut T, class: &Setting, _: &mut Report) -> Outcome {
    match class.text.trim() {
        GROUP_CLASS => Ok(()),
        _ => Err(class.invalid("is not supported; grant rights to groups, and remove it")),
    }
}

pub(crate) fn blank_user() -> User {
    User { name: String::new(), password: Default::default(), roles: Vec::new() }
}
