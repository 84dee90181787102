//! The destinations that have journals of their own.

use std::path::{Path, PathBuf};

use ferrymq_broker::Scope;
use ferrymq_message::{Destination, Target};
use ferrymq_store::JournalSettings;
use ferrymq_store::several::{Filter, Layout};

use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::limits::{DiskLimit, Fitter};
use crate::policy::selection::Selected;
use crate::setting::{Outcome, Placed, Setting};
use crate::store_directory::unless_outside;
use crate::stores::JournalDraft;

/// The first that covers a destination applies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JournalFilter {
    /// All of one kind.
    pub scopes: Vec<Scope>,
    pub filter: Filter,
}

impl JournalFilter {
    pub fn layout(main: &JournalSettings, filters: &[Self]) -> Layout {
        let scopes = Vec::from_iter(filters.iter().map(|it| it.scopes.clone()));
        let choose = move |destination: &Destination| {
            let target = Target { destination: destination.clone(), is_temporary: false };
            scopes.iter().position(|own| own.iter().any(|it| it.covers(&target)))
        };
        let filters = filters.iter().map(|it| it.filter.clone()).collect();
        Layout { main: main.clone(), filters, choose: Box::new(choose) }
    }
}

/// The key that selects them, and its value. There is none for every destination.
pub(crate) fn selection(scopes: &[Scope]) -> Option<(&'static str, String)> {
    let named = Vec::from_iter(scopes.iter().filter_map(|scope| match scope {
        Scope::Queues(name) => Some(("queue", name.as_str())),
        Scope::Topics(name) => Some(("topic", name.as_str())),
        _ => None,
    }));
    Some((named.first()?.0, Vec::from_iter(named.iter().map(|it| it.1)).join(",")))
}

#[derive(Default)]
pub(crate) struct Filters {
    pub list: Vec<FilterDraft>,
    /// Whether one without a limit has that of the main journal.
    pub share_the_limit: bool,
    /// A filter is read into a draft of its own, by the tables that the main journal has.
    pub selected: Selected,
    is_per_destination: bool,
}

#[derive(Clone)]
pub(crate) struct FilterDraft {
    pub scopes: Vec<Scope>,
    pub at: usize,
    is_per_destination: bool,
    pub directory: Option<Placed<PathBuf>>,
    pub journal: JournalDraft,
}

impl FilterDraft {
    /// Takes what has been read into `own`.
    pub fn of(own: Draft, at: usize) -> Self {
        let Filters { selected, is_per_destination, .. } = own.filters;
        let scopes = selected.0.map_or(vec![Scope::Everything], |it| it.scopes);
        let journal = JournalDraft { is_of_filter: true, ..own.journal };
        Self { scopes, at, is_per_destination, directory: own.location.store, journal }
    }
}

impl Filters {
    pub fn select(&mut self, names: &Setting, scope: fn(String) -> Scope) -> Outcome {
        if self.selected.0.is_some() {
            return Err("a filter is for queues or for topics; write one for each".to_owned());
        }
        self.selected.names(names, scope)
    }

    pub fn set_per_destination(&mut self, switch: &Setting, _: &mut Report) -> Outcome {
        switch.boolean().map(|on| self.is_per_destination = on)
    }

    pub fn add(&mut self, filter: FilterDraft, report: &mut Report) {
        let most = Layout::MAX_FILTERS;
        if self.list.len() == most {
            let problem = format!("there are more than {most} filters; join some with wildcards");
            return report.refuse(filter.at, problem);
        }
        self.list.push(filter);
    }

    /// What each asks for: its limit, and the size of its segments.
    pub fn settle_limits(&mut self, main: &DiskLimit) -> Vec<(DiskLimit, Option<u64>)> {
        let each = self.list.iter_mut().map(|FilterDraft { journal, .. }| {
            if self.share_the_limit && journal.limit.place().is_none() {
                journal.limit = main.clone();
            }
            (journal.limit.clone(), journal.segment_bytes)
        });
        each.collect()
    }

    pub fn finish(
        self,
        main: &JournalSettings,
        data_flag: Option<&Path>,
        fitter: &Fitter,
        report: &mut Report,
    ) -> Vec<JournalFilter> {
        let store = main.directory.parent().unwrap_or(&main.directory);
        let finish = |FilterDraft { scopes, is_per_destination, directory, journal, .. }| {
            let named = unless_outside(directory, "filter's", data_flag, report);
            let directory = named.map_or(store.to_owned(), |it| it.value);
            let journal = journal.finish(directory, data_flag, fitter, report);
            let name = selection(&scopes).map_or("all".into(), |(key, it)| format!("{key} {it}"));
            JournalFilter { scopes, filter: Filter { name, is_per_destination, journal } }
        };
        self.list.into_iter().map(finish).collect()
    }
}
