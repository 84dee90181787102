//! `FERRYMQ_…` variables. Each is the path of a key in `ferrymq.toml`, in capitals, with `_` for
//! the dots and the index of a repeated table: `FERRYMQ_LISTENER_0_URI`.

use std::ffi::OsString;
use std::path::Path;

use ferrymq_uri::nearest;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::catalog::{self, Key, Kind, Table};
use crate::diagnostics::Report;
use crate::store_directory::normalize;

pub(crate) const PREFIX: &str = "FERRYMQ_";
/// They are for the command line, or are what Kubernetes sets for a service named `ferrymq`.
const OF_OTHERS: [&str; 8] =
    ["CONFIG", "INSTANCE", "URL", "USER", "PASSWORD", "PORT", "SERVICE", "TEST"];
/// They are for logging in to the admin port.
const OF_OPERATORS: [&str; 3] = ["ADMIN_PASSWORD", "ADMIN_USER", "ADMIN_URL"];
/// In its table, these keys would win over a variable for `limit`.
const OTHER_LIMITS: [&str; 3] = ["limit_percent", "max_disk_percent", "min_disk_free"];

/// Those of this process.
pub fn setting_variables() -> Vec<(String, OsString)> {
    let named =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    named.filter(|(name, _)| name.starts_with(PREFIX)).collect()
}

/// The tables down to a key, each with its index if it is repeated.
type Steps = Vec<(&'static str, Option<usize>)>;

pub(crate) struct Variable {
    steps: Steps,
    key: &'static Key,
    text: String,
    at: usize,
}

/// Keeps those that are settings, and reports the others unless a file has them as placeholders.
pub(crate) fn read(given: &[(String, OsString)], report: &mut Report) -> Vec<Variable> {
    let mut variables = Vec::new();
    for (name, value) in given.iter().filter(|(_, value)| !value.is_empty()) {
        let rest = name.strip_prefix(PREFIX).unwrap_or(name);
        let found = find(catalog::top(), &rest.to_ascii_lowercase());
        let first_word = rest.split('_').next().unwrap_or_default();
        let is_of_others = OF_OTHERS.contains(&first_word) || OF_OPERATORS.contains(&rest);
        if found.is_none() && (is_of_others || report.mentions(name)) {
            continue;
        }
        let at = report.invent(format!("the variable {name}"), String::new()).start;
        match found {
            Some((steps, key)) => {
                variables.push(Variable { steps, key, text: value.to_string_lossy().into(), at });
            }
            None => report_unknown(name, at, report),
        }
    }
    variables.sort_by_key(|it| (it.steps.clone(), it.key.0));
    variables
}

fn find(table: &'static Table, name: &str) -> Option<(Steps, &'static Key)> {
    if let Some(key) = table.keys.iter().find(|(key, ..)| *key == name) {
        return Some((Vec::new(), key));
    }
    table.children().find_map(|child| {
        let mut rest = name.strip_prefix(child.name())?.strip_prefix('_')?;
        let mut index = None;
        if child.is_repeated {
            let (number, after) = rest.split_once('_')?;
            (index, rest) = (Some(number.parse().ok()?), after);
        }
        let (mut steps, key) = find(child, rest)?;
        steps.insert(0, (child.name(), index));
        Some((steps, key))
    })
}

/// What the variables of a table's keys start with, for the first of each repeated table.
pub(crate) fn prefix_of(table: &Table) -> String {
    let is_above = |it: &&Table| {
        !it.path.is_empty() && format!("{}.", table.path).starts_with(&format!("{}.", it.path))
    };
    let word = |it: &Table| format!("{}_{}", it.name(), if it.is_repeated { "0_" } else { "" });
    PREFIX.to_owned()
        + &String::from_iter(catalog::tables().filter(is_above).map(word)).to_uppercase()
}

/// One that is nearly a setting stops the start, since it was meant to change something.
fn report_unknown(name: &str, at: usize, report: &mut Report) {
    let names_in = |table: &'static Table| {
        table.keys.iter().map(|(key, ..)| prefix_of(table) + &key.to_uppercase())
    };
    let known = Vec::from_iter(catalog::tables().flat_map(names_in));
    let rests = known.iter().map(|it| &it[PREFIX.len()..]);
    match nearest(rests, name.strip_prefix(PREFIX).unwrap_or(name)) {
        Some(meant) => {
            report.refuse(at, format!("it is not a setting; did you mean {PREFIX}{meant}?"))
        }
        None => {
            report.warn(at, "it is not a setting; look it up in docs/reference/ferrymq-toml.md")
        }
    }
}

impl Variable {
    /// With dots, and without indexes.
    pub fn path(&self) -> String {
        Vec::from_iter(self.steps.iter().map(|(name, _)| *name).chain([self.key.0])).join(".")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Puts it in the place of what the file has.
    pub fn overlay(&self, document: &mut DeTable<'_>, report: &mut Report) {
        let mut table = document;
        for (name, index) in &self.steps {
            match self.descend(table, name, *index) {
                Some(inner) => table = inner,
                None => {
                    let problem = format!(
                        "the file has no `{name}` before this one; count them from 0, with no gap"
                    );
                    return report.refuse(self.at, problem);
                }
            }
        }
        let (name, kind, _) = *self.key;
        if name == "limit" {
            OTHER_LIMITS.iter().for_each(|other| _ = table.remove(*other));
        }
        let text = |text: &str| self.placed(DeValue::String(text.to_owned().into()));
        let value = match kind {
            Kind::Texts => self.placed(DeValue::Array(self.text.split(',').map(text).collect())),
            Kind::Pairs => {
                let given = table.get(name).and_then(|it| it.get_ref().as_table());
                let mut pairs = given.cloned().unwrap_or_default();
                for pair in self.text.split(',') {
                    let Some((key, value)) = pair.split_once('=') else {
                        return report.refuse(self.at, "a part has no `=`; write NAME=VALUE,…");
                    };
                    pairs.insert(self.placed(key.trim().to_owned().into()), text(value));
                }
                self.placed(DeValue::Table(pairs))
            }
            // Like a flag's, its path starts at the working directory.
            Kind::Path if !self.text.starts_with('~') => {
                text(&normalize(Path::new(&self.text)).to_string_lossy())
            }
            _ => text(&self.text),
        };
        table.remove(name);
        table.insert(self.placed(name.into()), value);
    }

    /// Makes the table if it is missing, or is the next of its list.
    fn descend<'a, 'text>(
        &self,
        parent: &'a mut DeTable<'text>,
        name: &'static str,
        index: Option<usize>,
    ) -> Option<&'a mut DeTable<'text>> {
        let empty = || self.placed(DeValue::Table(DeTable::new()));
        let value = match index {
            None => parent.entry(self.placed(name.into())).or_insert_with(empty),
            Some(index) => {
                let mut items = match parent.remove(name) {
                    Some(value) if !value.get_ref().is_array() => vec![value],
                    value => Vec::from_iter(
                        value.iter().filter_map(|it| it.get_ref().as_array()).flatten().cloned(),
                    ),
                };
                items.extend((index == items.len()).then(empty));
                let list = self.placed(DeValue::Array(items.into_iter().collect()));
                match parent.entry(self.placed(name.into())).or_insert(list).get_mut() {
                    DeValue::Array(items) => items.get_mut(index)?,
                    _ => return None,
                }
            }
        };
        match value.get_mut() {
            DeValue::Table(table) => Some(table),
            _ => None,
        }
    }

    fn placed<T>(&self, value: T) -> Spanned<T> {
        Spanned::new(self.at..self.at, value)
    }
}
