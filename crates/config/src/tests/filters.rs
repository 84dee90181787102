use ferrymq_message::Destination;

use super::*;
use crate::JournalFilter;

fn multi(filters: &[&str], further: &str) -> Case {
    let filters = String::from_iter(
        filters.iter().map(|it| format!("<filteredKahaDB {it}</filteredKahaDB>")),
    );
    let store = format!(
        "<persistenceAdapter><mKahaDB directory='/m'><filteredPersistenceAdapters>{filters}\
         </filteredPersistenceAdapters></mKahaDB></persistenceAdapter>{further}"
    );
    broker("", &store)
}

/// The name of the filter that each destination gets.
fn choices<const N: usize>(config: &Config, destinations: [Destination; N]) -> [String; N] {
    let StoreConfig::Journal(main) = &config.store else { panic!("no journal") };
    let layout = JournalFilter::layout(main, &config.journal_filters);
    destinations.map(|it| (layout.choose)(&it).map_or("", |at| &layout.filters[at].name).to_owned())
}

#[test]
fn the_narrowest_filter_of_mkahadb_wins_and_each_has_its_own_settings() {
    let filters = [
        "perDestination='true'><persistenceAdapter><kahaDB/></persistenceAdapter>",
        "queue='>'><persistenceAdapter><kahaDB enableJournalDiskSyncs='false'/></persistenceAdapter>",
        "queue='A.>,B'><usage><storeUsage limit='1g'/></usage><persistenceAdapter>\
         <kahaDB directory='/disk' journalMaxFileLength='1mb'/></persistenceAdapter>",
    ];
    let usage = "<systemUsage><systemUsage><storeUsage><storeUsage limit='2g'/></storeUsage>\
                 </systemUsage></systemUsage>";
    let config = loaded(multi(&filters, usage)).config;
    let (queue, topic) = (Destination::anycast, Destination::multicast);
    let expected = ["queue A.>,B", "queue A.>,B", "queue >", "all"];
    assert_eq!(choices(&config, [queue("A.1"), queue("B"), queue("C"), topic("B")]), expected);

    let described = config.journal_filters.iter().map(|JournalFilter { filter, .. }| {
        let JournalSettings { directory, segment_bytes, limit_bytes, sync, .. } = &filter.journal;
        let (directory, limit) = (directory.display(), limit_bytes.unwrap() >> 30);
        format!(
            "{directory} {} {limit} {sync:?} {}",
            segment_bytes >> 20,
            filter.is_per_destination
        )
    });
    let expected = ["/disk 1 1 Always false", "/m 32 2 Never false", "/m 32 2 Always true"];
    assert_eq!(Vec::from_iter(described), expected);
}

#[test]
fn in_toml_the_first_filter_wins() {
    let text = "[[journal.filter]]\ntopic = 'T.*'\ndirectory = 'fast'\narchive = true\n\
                [[journal.filter]]\nqueue = '>'\nper_destination = true\n";
    let config = loaded(toml(text)).config;
    let destinations = ["T.1", "U"].map(Destination::multicast);
    assert_eq!(choices(&config, destinations), ["topic T.*", ""]);
    let journal = &config.journal_filters[0].filter.journal;
    assert!(journal.directory.is_absolute() && journal.directory.ends_with("fast"));
    assert_eq!(journal.archive_directory, Some(journal.directory.join("data-archive")));

    check(toml(&format!("{text}[[journal.filter]]\nqueue = 'A'")), &["refused … never apply"]);
    check(toml("[[journal.filter]]\nqueue = 'A'\ntopic = 'B'"), &["refused … one for each"]);
}

#[test]
fn a_filters_directory_follows_the_data_flag_and_is_searched_for_kahadb() {
    let case = || toml("[[journal.filter]]\ndirectory = 'fast'");
    let moved = loaded(Case { data_flag: Some("other"), ..case() }).config;
    assert!(moved.journal_filters[0].filter.journal.directory.ends_with("other"));
    let other_files = &["fast/queue#3a#2f#2fA/db-1.log"];
    check(Case { other_files, ..case() }, &["refused … holds an ActiveMQ store"]);
}
