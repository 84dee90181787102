//! `<mKahaDB>`, which gives destinations journals of their own.

use ferrymq_broker::Scope;
use roxmltree::Node;

use super::rows::{self, THREADS};
use super::scope_map::ScopeMap;
use super::{kahadb, lockers, older_stores, system_usage};
use crate::draft::Draft;
use crate::filters::FilterDraft;
use crate::rules::Fate::{Applied, NotNeeded, Refused};
use crate::rules::Rules;
use crate::setting::Apply;
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const NO_OWN_LOG: &str = "a transaction across journals is kept in one of them";

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("directory", Applied(kahadb::directory)),
    ("journalMaxFileLength", Applied(kahadb::segment_size)),
    ("useLock", Applied(|_, s, _| s.require(true, kahadb::SHARES_JOURNAL))),
    lockers::KEEP_ALIVE,
    lockers::STOP_ON_ERROR,
    ("checkForCorruption", NotNeeded("every record is checked by checksum")),
    ("journalCleanupInterval journalWriteBatchSize", NotNeeded(NO_OWN_LOG)),
    rows::wiring("brokerName brokerService usageManager"),
    rows::elements("locker scheduledThreadPoolExecutor transactionStore"),
    spring_id(),
];

const CHILDREN: &Rules<Child> = &[
    ("filteredPersistenceAdapters", Applied(Once(read_filters))),
    ("locker", Applied(Once(lockers::read))),
    ("directory", Applied(Child::Text(kahadb::directory))),
    ("transactionStore", NotNeeded(NO_OWN_LOG)),
    ("entries", Refused("write <filteredPersistenceAdapters> in its place")),
    ("scheduledThreadPoolExecutor", NotNeeded(THREADS)),
    rows::wiring("brokerService usageManager"),
];

const FILTER: &Rules<Apply<Draft>> = &[
    ("queue", Applied(|to, s, _| to.filters.select(s, Scope::Queues))),
    ("topic", Applied(|to, s, _| to.filters.select(s, Scope::Topics))),
    ("perDestination", Applied(|to, s, r| to.filters.set_per_destination(s, r))),
    (
        "tempQueue tempTopic",
        Refused("temporary destinations are in no journal; remove this filter"),
    ),
    rows::elements("adapter destination persistenceAdapter template usage"),
    spring_id(),
];

const FILTER_CHILDREN: &Rules<Child> = &[
    ("persistenceAdapter adapter", Applied(Once(|reader, it, to| reader.choice(it, ADAPTERS, to)))),
    (
        "usage",
        Applied(Once(|r, it, to| system_usage::read_store_usage(r, it, &mut to.journal.limit))),
    ),
    ("destination template", Refused("say which destinations it is for with `queue` or `topic`")),
];

const ADAPTERS: &Rules<Child> = &[
    ("kahaDB", Applied(Once(kahadb::read_kahadb))),
    ("levelDB", Applied(Once(older_stores::read_leveldb))),
    (
        "jdbcPersistenceAdapter journalPersistenceAdapter memoryPersistenceAdapter mKahaDB
         replicatedLevelDB",
        Refused("a filter takes only a journal; use <kahaDB>"),
    ),
    rows::own_class(),
];

/// The filters in the file's order, and which of them is for which destinations.
struct Entries {
    machine: crate::machine::Machine,
    drafts: Vec<FilterDraft>,
    map: ScopeMap<usize>,
}

pub(super) fn read(reader: &mut Reader, store: Node, draft: &mut Draft) {
    reader.attributes(store, ATTRIBUTES, draft);
    reader.children(store, CHILDREN, draft);
    kahadb::note_default_directory(store, "activemq-data/mKahaDB".into(), draft);
}

fn read_filters(reader: &mut Reader, list: Node, draft: &mut Draft) {
    let map = ScopeMap::new("filteredKahaDB");
    let mut entries = Entries { machine: draft.fitter.machine, drafts: Vec::new(), map };
    let rules = [("filteredKahaDB", Applied(Repeated(read_filter))), rows::own_class()];
    reader.wrapper(list, &rules, &mut entries);
    draft.filters.share_the_limit = true;
    // The names of a list stay together, unless another filter ranks between them.
    for rules in entries.map.into_rules(reader.report).chunk_by(|one, other| one.1 == other.1) {
        let scopes = rules.iter().map(|(scope, _)| scope.clone()).collect();
        let mut filter = entries.drafts[rules[0].1].clone();
        filter.scopes = scopes;
        draft.filters.add(filter, reader.report);
    }
}

fn read_filter(reader: &mut Reader, element: Node, entries: &mut Entries) {
    let (mut own, index) = (Draft::new("".into(), entries.machine), entries.drafts.len());
    own.journal.archives = Some(false);
    reader.attributes(element, FILTER, &mut own);
    reader.children(element, FILTER_CHILDREN, &mut own);
    let selected = std::mem::take(&mut own.filters.selected);
    match selected.0 {
        Some(_) => entries.map.add(element, selected, index, reader.report),
        None => entries.map.set_default(selected, index, reader.report),
    }
    entries.drafts.push(FilterDraft::of(own, start_of(element)));
}
