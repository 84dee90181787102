//! Names the differences, outside the broker's own settings, that only a restart brings.

use ferrymq_broker::Differences;
use ferrymq_config::{AskedLimits, Config, JournalFilter, Lifecycle, Loaded, StoreConfig};
use ferrymq_store::JournalSettings;

pub(super) fn hold_back(running: &Loaded, wanted: &Loaded, it: &mut Differences) {
    let Config {
        broker: _,
        modules: _,
        security: _,
        operators: _,
        reload_period_ms: _,
        origins: _,
        log,
        data_directory,
        store,
        journal_filters,
        spool,
        failover,
        listeners,
        admin,
        has_message_api,
        io_threads,
        lifecycle:
            Lifecycle { starts_in_background, stops_on_signal, exit_code, shutdown_wait_ms, watchdog },
    } = &wanted.config;
    let (asked, running) = (&running.asked, &running.config);
    it.hold_back("the data directory", &running.data_directory, data_directory);
    let AskedLimits {
        memory: _,
        journal: journal_limit,
        segment_bytes,
        spool: spool_limit,
        filters,
    } = &wanted.asked;
    match (&running.store, store) {
        (StoreConfig::Journal(running), StoreConfig::Journal(wanted)) => {
            hold_back_store("the journal", running, wanted, it);
            it.hold_back("the journal's limit", &asked.journal, journal_limit);
            it.hold_back("the journal's segment size", &asked.segment_bytes, segment_bytes);
        }
        (StoreConfig::Sql(running), StoreConfig::Sql(wanted)) => {
            it.hold_back("the database's settings", running, wanted);
        }
        (running, wanted) => it.hold_back("whether messages are stored", running, wanted),
    }
    let named = |all: &[JournalFilter]| {
        Vec::from_iter(all.iter().map(|it| (it.scopes.clone(), it.filter.is_per_destination)))
    };
    let before = (named(&running.journal_filters), &asked.filters);
    it.hold_back("the journal's filters", &before, &(named(journal_filters), filters));
    for (running, wanted) in running.journal_filters.iter().zip(journal_filters) {
        hold_back_store("a filter", &running.filter.journal, &wanted.filter.journal, it);
    }
    if let (Some(running), Some(wanted)) = (&running.spool, spool) {
        hold_back_store("the temporary store", running, wanted, it);
        it.hold_back("the temporary store's limit", &asked.spool, spool_limit);
    }
    for listener in running.listeners.iter().chain(listeners) {
        let name = format!("the listener '{}'", listener.name.escape_debug());
        it.hold_back(&name, &running.listeners.contains(listener), &listeners.contains(listener));
    }
    let [kept, keeping] = [(&running.listeners, listeners), (listeners, &running.listeners)]
        .map(|(these, others)| Vec::from_iter(these.iter().filter(|it| others.contains(it))));
    it.hold_back("the order of the listeners", &kept, &keeping);
    it.hold_back("the failover settings", &running.failover, failover);
    it.hold_back("the log's settings", &running.log, log);
    it.hold_back("whether /api/message is served", &running.has_message_api, has_message_api);
    it.hold_back("the admin port", &running.admin, admin);
    it.hold_back("the number of I/O threads", &running.io_threads, io_threads);
    let lifecycle = &running.lifecycle;
    it.hold_back(
        "starting in the background",
        &lifecycle.starts_in_background,
        starts_in_background,
    );
    it.hold_back("stopping on a signal", &lifecycle.stops_on_signal, stops_on_signal);
    it.hold_back("exiting after a stop", &lifecycle.exit_code, exit_code);
    it.hold_back("the wait at a stop", &lifecycle.shutdown_wait_ms, shutdown_wait_ms);
    it.hold_back("the watchdog", &lifecycle.watchdog, watchdog);
}

fn hold_back_store(
    name: &str,
    running: &JournalSettings,
    wanted: &JournalSettings,
    it: &mut Differences,
) {
    // The sizes follow the disk's free space, so they are compared as they were asked for.
    let JournalSettings {
        segment_bytes: _,
        limit_bytes: _,
        directory,
        delete_all_on_start: deletes,
        sync,
        archive_directory,
        has_direct_io,
        collection,
    } = wanted;
    it.hold_back(&format!("{name}'s directory"), &running.directory, directory);
    it.hold_back(&format!("emptying {name} at the start"), &running.delete_all_on_start, deletes);
    it.hold_back(&format!("{name}'s syncing"), &running.sync, sync);
    it.hold_back(&format!("{name}'s archive"), &running.archive_directory, archive_directory);
    it.hold_back(&format!("{name}'s direct I/O"), &running.has_direct_io, has_direct_io);
    it.hold_back(&format!("{name}'s collection"), &running.collection, collection);
}
