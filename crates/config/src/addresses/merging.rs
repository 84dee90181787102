//! An address takes each of its settings from the most specific entry that has it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use ferrymq_broker::{Policy, ResolvePolicy, WildcardSyntax};

use super::settings::{AddressDraft, SETTINGS};
use crate::diagnostics::Report;
use crate::export::{Document, Value};
use crate::rules::Fate::Applied;
use crate::rules::row_of;
use crate::setting::{Apply, Setting};

/// Further combinations of entries are worked out each time.
const MAX_REMEMBERED: usize = 4096;

/// One `<address-setting>`.
#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub pattern: String,
    /// Names and texts, each of which has been checked.
    values: Vec<(String, String)>,
}

impl Entry {
    /// `draft` is this entry's alone, and only shows whether the value is valid.
    pub fn add(
        &mut self,
        setting: &Setting,
        apply: Apply<AddressDraft>,
        draft: &mut AddressDraft,
        report: &mut Report,
    ) {
        setting.apply(apply, draft, report);
        // The words of a choice are the same in any case.
        let is_choice =
            ["policy", "routing-type", "unit"].iter().any(|it| setting.name.ends_with(it))
                || setting.name.starts_with("config-delete");
        let text = if is_choice { setting.text.to_lowercase() } else { setting.text.to_owned() };
        self.values.push((setting.name.to_owned(), text));
    }
}

pub(crate) struct Merger {
    defaults: Policy,
    /// The most general first.
    entries: Vec<Entry>,
    syntax: WildcardSyntax,
    /// By the indexes of the entries that match.
    merged: Mutex<HashMap<Vec<usize>, Arc<Policy>>>,
}

impl Merger {
    pub fn new(defaults: Policy, mut entries: Vec<Entry>, syntax: WildcardSyntax) -> Self {
        for entry in &mut entries {
            entry.values.sort_by_cached_key(|(name, _)| (row_of(SETTINGS, name), name.clone()));
        }
        entries.sort_by_cached_key(|entry| Reverse(syntax.generality(&entry.pattern)));
        entries.iter_mut().for_each(|entry| syntax.detach_last_wildcard(&mut entry.pattern));
        Self { defaults, entries, syntax, merged: Mutex::default() }
    }

    pub fn export(&self, out: &mut Document) {
        super::defaults::export(&self.defaults, self.entries.is_empty(), out);
        for Entry { pattern, values } in &self.entries {
            out.list_item("address_setting");
            out.key("match", pattern);
            for (name, text) in values {
                out.key(&name.replace('-', "_"), Value::guess(text));
            }
        }
    }

    fn merge(&self, indexes: &[usize]) -> Arc<Policy> {
        let values = indexes.iter().flat_map(|index| &self.entries[*index].values);
        let by_row =
            values.filter_map(|(name, text)| Some(((row_of(SETTINGS, name)?, name), text)));
        let (mut draft, mut latest) = (AddressDraft::new(self.defaults.clone()), BTreeMap::new());
        latest.extend(by_row);
        for ((row, name), text) in latest {
            if let Applied(apply) = SETTINGS[row].1 {
                Setting::given(name, text).apply(apply, &mut draft, &mut Report::default());
            }
        }
        Arc::new(draft.finish())
    }
}

impl ResolvePolicy for Merger {
    fn policy_for(&self, address: &str) -> Arc<Policy> {
        let matches = |index: &usize| self.syntax.matches(&self.entries[*index].pattern, address);
        let indexes: Vec<usize> = (0..self.entries.len()).filter(matches).collect();
        let mut merged = self.merged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(policy) = merged.get(&indexes) {
            return Arc::clone(policy);
        }
        let policy = self.merge(&indexes);
        if merged.len() < MAX_REMEMBERED {
            merged.insert(indexes, Arc::clone(&policy));
        }
        policy
    }
}

impl fmt::Debug for Merger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (&self.defaults, &self.entries, self.syntax).fmt(f)
    }
}
