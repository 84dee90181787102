//! Finds a user and its roles.

use std::collections::{BTreeSet, HashSet};

use ferrymq_uri::safe_text::quote;
use ldap3::Scope;

use super::names::Argument;
use super::session::{Entry, Failure, Session, is_name};
use super::{Dn, Search, Users};

const MAX_ROLES: usize = 2000;

pub(super) struct Person {
    /// As the directory spells it, which matches names whatever their case.
    pub name: String,
    pub dn: String,
    /// Those that its own entry names.
    roles: Vec<String>,
}

impl Search {
    fn run(
        &self,
        session: &mut Session,
        filter: &str,
        attributes: &[&str],
    ) -> Result<Vec<Entry>, Failure> {
        let base = session.in_full(&self.base);
        let scope = if self.is_deep { Scope::Subtree } else { Scope::OneLevel };
        session.search(base.text(), scope, filter, attributes)?.ok_or_else(|| {
            Failure::new(format!("the base {} is missing or hidden; check it", quote(base.text())))
        })
    }
}

/// Roughly as a directory compares names.
pub(crate) fn folded(name: &str) -> String {
    name.split_whitespace().collect::<String>().to_lowercase()
}

impl Users {
    /// The inner error is why the name is nobody's.
    pub(super) fn find(
        &self,
        session: &mut Session,
        name: &str,
    ) -> Result<Result<Person, &'static str>, Failure> {
        let Some(filter) = &self.user.filter else {
            return Ok(Ok(Person { name: name.to_owned(), dn: name.to_owned(), roles: vec![] }));
        };
        let role_attribute = self.user_role_attribute.as_deref();
        let attributes = Vec::from_iter(filter.compared_attributes().chain(role_attribute));
        let found = self.user.run(session, &filter.fill(&[Argument::Name(name)]), &attributes)?;
        let entry = match &found[..] {
            [entry] => entry,
            [] => return Ok(Err("there is no such user in LDAP")),
            _ => return Ok(Err("several entries in LDAP have that name")),
        };
        let spellings =
            Vec::from_iter(filter.compared_attributes().flat_map(|it| entry.values(it)));
        let spelling = spellings.iter().find(|it| folded(it) == folded(name)).or(spellings.first());
        let values = role_attribute.into_iter().flat_map(|it| entry.values(it));
        let roles = match &self.user_role_part {
            None => values.cloned().collect(),
            Some(wanted) => (values.filter_map(|it| Dn::parse(it)))
                .flat_map(|dn| dn.parts().to_vec())
                .filter_map(|(kind, value)| (kind == *wanted && is_name(&value)).then_some(value))
                .collect(),
        };
        let name = spelling.map_or(name, |it| it).to_owned();
        Ok(Ok(Person { name, dn: entry.dn().to_owned(), roles }))
    }

    /// They are sorted.
    pub(super) fn roles_of(
        &self,
        session: &mut Session,
        person: &Person,
    ) -> Result<Vec<String>, Failure> {
        let (mut roles, mut seen) = (BTreeSet::from_iter(person.roles.clone()), HashSet::new());
        let arguments = [Argument::Dn(&person.dn), Argument::Name(&person.name)];
        let mut filters = Vec::from_iter(self.role.filter.iter().map(|it| it.fill(&arguments)));
        let attribute = self.role_attribute.as_deref();
        loop {
            if roles.len().max(seen.len()) > MAX_ROLES {
                let who = quote(&person.name);
                return Err(Failure::new(format!("{who} has over 2,000 roles; narrow the search")));
            }
            let Some(filter) = filters.pop() else { return Ok(roles.into_iter().collect()) };
            let found = self.role.run(session, &filter, attribute.as_slice())?;
            for entry in found.iter().filter(|it| seen.insert(it.dn().to_owned())) {
                let most = if self.takes_first_role_name { 1 } else { usize::MAX };
                match attribute {
                    Some(attribute) => roles.extend(entry.values(attribute).take(most).cloned()),
                    None => _ = roles.insert(entry.dn().to_owned()),
                }
                let nested = self.nested_role_filter.iter();
                filters.extend(nested.map(|it| it.fill(&[Argument::Dn(entry.dn())])));
            }
        }
    }
}
