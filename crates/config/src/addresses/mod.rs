//! Addresses, their queues and settings, and diverts, while they are being read. `broker.xml` and
//! `ferrymq.toml` share these tables, and so the names in them.

pub(crate) mod defaults;
pub(crate) mod definitions;
mod merging;
pub(crate) mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use definitions::{DivertDraft, QueueDraft};
use ferrymq_broker::{
    AddressDefinition, BrokerSettings, Policy, PolicyResolver, QueueDefinition, RoutingRule,
    WildcardSyntax,
};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};
pub(crate) use merging::{Entry, Merger};

use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::routing::RuleList;
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::setting::{Apply, Setting};

const MAX_ENTRIES: usize = 10_000;

pub(crate) const WILDCARDS: &Rules<Apply<WildcardSyntax>> = &[
    ("enabled routing-enabled", Applied(|to, s, _| s.boolean().map(|on| to.routes = on))),
    ("delimiter", Applied(|to, s, _| character(s).map(|it| to.delimiter = it))),
    ("any-words", Applied(|to, s, _| character(s).map(|it| to.any_words = it))),
    ("single-word", Applied(|to, s, _| character(s).map(|it| to.single_word = it))),
];

/// The wildcards are set before anything is added. Each `at` is the place of the whole thing.
#[derive(Default)]
pub(crate) struct Model {
    pub wildcards: Option<WildcardSyntax>,
    addresses: BTreeMap<String, AddressDefinition>,
    queues: Vec<QueueDefinition>,
    queue_names: BTreeSet<String>,
    entries: Vec<Entry>,
}

impl Model {
    pub fn set_wildcards(&mut self, syntax: WildcardSyntax, at: usize, report: &mut Report) {
        if BTreeSet::from([syntax.delimiter, syntax.any_words, syntax.single_word]).len() < 3 {
            report.refuse(
                at,
                "the delimiter and the two wildcards are not all different; change one",
            );
        }
        self.wildcards = Some(syntax);
    }

    pub fn add_address(&mut self, name: &str, routing: Option<RoutingType>) {
        let new = || AddressDefinition { name: name.to_owned(), ..Default::default() };
        let address = self.addresses.entry(name.to_owned()).or_insert_with(new);
        address.is_anycast |= routing == Some(Anycast);
        address.is_multicast |= routing == Some(Multicast);
    }

    pub fn has_queue(&self, name: &str) -> bool {
        self.queue_names.contains(name)
    }

    pub fn add_queue(&mut self, draft: QueueDraft, at: usize, report: &mut Report) {
        let queue = draft.0;
        let name = quote(&queue.name);
        // What is missing has been refused.
        if queue.name.is_empty() || queue.address.is_empty() {
            return;
        } else if !self.queue_names.insert(queue.name.clone()) {
            let problem =
                format!("two queues are named {name}; rename one, since names are broker-wide");
            report.refuse(at, problem);
        }
        self.add_address(&queue.address, Some(queue.routing));
        self.queues.push(queue);
    }

    pub fn add_entry(&mut self, entry: Entry, at: usize, report: &mut Report) {
        if let Some(earlier) = self.entries.iter_mut().find(|it| it.pattern == entry.pattern) {
            let pattern = quote(&entry.pattern);
            report.warn(at, format!("these settings replace the earlier ones for {pattern}"));
            *earlier = entry;
        } else if self.entries.len() < MAX_ENTRIES {
            self.entries.push(entry);
        } else {
            let problem =
                format!("there are more than {MAX_ENTRIES} address settings; use wildcards");
            report.refuse(at, problem);
        }
    }

    /// `defaults` are the dialect's, if they are not the broker's own.
    pub fn finish(self, defaults: Option<Policy>, draft: &mut Draft) {
        let broker = &mut draft.broker;
        if defaults.is_some() || !self.entries.is_empty() {
            let syntax = self.wildcards.unwrap_or_default();
            let merger =
                Arc::new(Merger::new(defaults.unwrap_or_else(defaults::own), self.entries, syntax));
            broker.resolver = Some(PolicyResolver(merger.clone()));
            draft.address_settings = Some(merger);
        }
        broker.wildcards = self.wildcards;
        broker.addresses = self.addresses.into_values().collect();
        broker.queues = self.queues;
    }
}

impl RuleList {
    pub fn add_divert(&mut self, draft: DivertDraft, at: usize, report: &mut Report) {
        let divert = draft.0;
        if divert.address.is_empty() || divert.to.is_empty() {
            let problem =
                "this divert lacks its `address` or its `forwarding-address`; give it both";
            report.refuse(at, problem);
        } else if divert.to.contains(&divert.address) {
            report.refuse(at, "this divert forwards to its own address; name another");
        } else {
            self.add(RoutingRule::Divert(divert), at, report);
        }
    }
}

/// Of an address or a queue.
pub(crate) fn name(setting: &Setting) -> Result<String, String> {
    let (name, most) = (setting.line_of_text()?, BrokerSettings::MAX_DESTINATION_NAME_BYTES);
    if name.len() > most {
        return Err(setting.invalid(format_args!("is too long; a name has at most {most} bytes")));
    } else if name.contains("::") {
        return Err(setting.invalid("has `::`, which joins an address and a queue; name only one"));
    }
    Ok(name.to_owned())
}

pub(crate) fn routing_type(setting: &Setting) -> Result<RoutingType, String> {
    setting.one_of([("anycast", Anycast), ("multicast", Multicast)])
}

fn character(setting: &Setting) -> Result<char, String> {
    let only = setting.line_of_text()?.parse();
    only.map_err(|_| setting.invalid("is not one character; write a single one"))
}

/// -1 is none.
pub(crate) fn amount(setting: &Setting) -> Result<Option<u64>, String> {
    Ok(setting.integer(-1..=i64::MAX)?.try_into().ok())
}
