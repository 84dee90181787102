use ferrymq_broker::WhenFull::{Fail, Wait};

use super::policies::{default_entry, entries, policy};
use super::*;
use crate::machine::Disk;

const GIB: u64 = 1 << 30;

/// 10 GiB of memory, and a disk of 100 GiB with room for 20.
fn small(case: Case) -> Case {
    let disk =
        |_: &Path| Some(Disk { size_bytes: 100 * GIB, free_bytes: 18 * GIB, held_bytes: 2 * GIB });
    Case { machine: Some(Machine { memory_bytes: Some(10 * GIB), disk }), ..case }
}

fn system_usage(attributes: &str, children: &str) -> String {
    format!("<systemUsage><systemUsage {attributes}>{children}</systemUsage></systemUsage>")
}

fn usage(on_broker: &str, name: &str, attributes: &str) -> Case {
    broker(on_broker, &system_usage("", &format!("<{name}><{name} {attributes}/></{name}>")))
}

/// The limits of the memory, the journal and the temporary store, and the warnings.
#[track_caller]
fn limits(case: Case) -> ((u64, Option<u64>, Option<u64>), Vec<String>) {
    let Loaded { config, warnings, .. } = loaded(case);
    let StoreConfig::Journal(journal) = config.store else { panic!("no journal") };
    let spool = config.spool.unwrap();
    ((config.broker.memory_limit_bytes, journal.limit_bytes, spool.limit_bytes), warnings)
}

#[test]
fn defaults_follow_the_machine() {
    let disk =
        |_: &Path| Some(Disk { size_bytes: 900 * GIB, free_bytes: 800 * GIB, held_bytes: 0 });
    let machine = Some(Machine { memory_bytes: Some(GIB), disk });
    for case in [|| toml("#"), || broker("", ""), || broker("", &system_usage("", ""))] {
        assert_eq!(limits(small(case())), ((5 * GIB, None, Some(10 * GIB)), vec![]));
        assert_eq!(limits(Case { machine, ..case() }).0, (GIB / 2, None, Some(50 * GIB)));
        assert_eq!(limits(case()).0, (GIB, None, Some(50 * GIB)));
    }
}

#[test]
fn memory_limit_is_a_size_or_a_share() {
    for (attributes, keys, gibibytes, warning) in [
        ("limit='10 gb'", "limit='10 gb'", 10, None),
        ("percentOfJvmHeap='30'", "limit_percent=30", 3, None),
        ("percentOfJvmHeap='0'", "limit_percent=0", 5, None),
        ("limit='1gb' percentOfJvmHeap='30'", "limit='1gb', limit_percent=30", 3, None),
        (
            "limit='11gb'",
            "limit='11gb'",
            7,
            Some("is 11 GiB, but the machine or container has only 10 GiB"),
        ),
    ] {
        for case in [usage("", "memoryUsage", attributes), toml(&format!("memory = {{{keys}}}"))] {
            let ((memory, ..), warnings) = limits(small(case));
            assert_eq!((memory, warnings.len()), (gibibytes * GIB, warning.iter().len()));
            assert!(warning.is_none_or(|text| warnings[0].contains(text)), "{warnings:?}");
        }
    }
    check(usage("", "memoryUsage", "limit='1kb'"), &["limit 1048576.", "notice … raised"]);
    check(usage("", "memoryUsage", "limit='0'"), &["notice … the default holds"]);
    let both = small(toml("memory = {limit='20gb', queue_limit='15gb'}"));
    assert_eq!(settings(both).queue_memory_limit_bytes, Some(7 * GIB));
}

#[test]
fn disk_limit_is_a_size_or_a_share() {
    for (attributes, keys, gibibytes, warning) in [
        ("limit='20 gb'", "limit='20 gb'", Some(20), None),
        ("limit='0'", "limit=0", None, None),
        ("percentLimit='15'", "limit_percent=15", Some(15), None),
        ("limit='1gb' percentLimit='15'", "limit='1gb', limit_percent=15", Some(15), None),
        ("percentLimit='50' total='8gb'", "limit_percent=50, disk_size='8gb'", Some(4), None),
        ("limit='9gb' total='8gb'", "limit='9gb', disk_size='8gb'", Some(8), Some("only 8 GiB")),
        ("limit='100 gb'", "limit='100 gb'", Some(20), Some("is 100 GiB, but")),
        ("percentLimit='21'", "limit_percent=21", Some(20), Some("room for only 20 GiB")),
    ] {
        for (element, table) in [("storeUsage", "journal"), ("tempUsage", "temporary_store")] {
            for case in [usage("", element, attributes), toml(&format!("{table} = {{{keys}}}"))] {
                let ((_, journal, spool), warnings) = limits(small(case));
                let limit = if table == "journal" { journal } else { spool };
                assert_eq!(limit, gibibytes.map(|count| count * GIB), "{table}: {keys}");
                assert_eq!(warnings.len(), warning.iter().len(), "{warnings:?}");
                assert!(warning.is_none_or(|text| warnings[0].contains(text)), "{warnings:?}");
            }
        }
    }
    assert!(limits(toml("journal.limit = '40mb'")).1.is_empty());
    check(toml("journal.limit = '100kb'"), &["warning … :1: … less than 128 KiB"]);
    let spool = loaded(toml("temporary_store.limit = '10mb'")).config.spool.unwrap();
    assert_eq!(spool.segment_bytes, JournalSettings::DEFAULT_SEGMENT_BYTES);
}

#[test]
fn wrong_limits_are_refused() {
    for (element, table) in
        [("memoryUsage", "memory"), ("storeUsage", "journal"), ("tempUsage", "temporary_store")]
    {
        let case = usage("adjustUsageLimits='false'", element, "limit='30gb'");
        check(small(case), &["refused … :2: … 30 GiB … only … set `adjustUsageLimits` to true"]);
        let case = toml(&format!("adjust_limits = false\n{table}.limit = '30gb'"));
        check(small(case), &["refused … :2: … 30 GiB … only … set `adjust_limits` to true"]);
        check(usage("", element, "limit='lots'"), &["refused … is not a size"]);
        check(toml(&format!("{table}.limit_percent = 101")), &["refused … from 0 to 100"]);
        check(toml(&format!("{table}.limit_percent = 5")), &["refused … cannot be found out"]);
        let bare = system_usage("", &format!("<{element} limit='1gb'/>"));
        check(broker("", &bare), &["refused … belongs inside another"]);
    }
    check(broker("", &system_usage("", "").repeat(2)), &["refused … is given twice"]);
}

#[test]
fn limit_that_cannot_take_effect_gets_a_notice() {
    let jobs = usage("", "jobSchedulerUsage", "limit='1gb'");
    check(jobs, &["notice … the scheduler is off"]);
    check(
        usage("", "storeUsage", "total='1gb' name='a'"),
        &["notice … no limit", "notice … label"],
    );
    for case in [
        usage("persistent='false'", "storeUsage", "limit='1gb'"),
        usage("persistent='false'", "tempUsage", "limit='1gb'"),
        broker("tmpDataDirectory='t' persistent='false'", ""),
        toml("persistent = false\ntemporary_store.limit = '1gb'"),
    ] {
        check(case, &["in memory", "notice … `persistent` is false"]);
    }
}

#[test]
fn a_send_waits_or_fails() {
    let (switch, timeout) = ("sendFailIfNoSpace", "sendFailIfNoSpaceAfterTimeout");
    for (attributes, keys, expected) in [
        (format!("{switch}='false'"), "when_full = 'wait'", Wait),
        (format!("{switch}='true'"), "when_full = 'fail'", Fail { after_ms: 0 }),
        (format!("{switch}='true' {timeout}='9'"), "fail_after_ms = 0", Fail { after_ms: 0 }),
        (format!("{timeout}='9'"), "when_full = 'fail'\nfail_after_ms = 9", Fail { after_ms: 9 }),
        (format!("{timeout}='0'"), "fail_after_ms = -1", Wait),
    ] {
        for case in [broker("", &system_usage(&attributes, "")), toml(keys)] {
            assert_eq!(settings(case).when_full, expected);
        }
        for case in [default_entry(&attributes, ""), policy(keys)] {
            assert_eq!(settings(case).policies[0].policy.when_full, Some(expected));
        }
    }
    check(default_entry(&format!("{timeout}='-1'"), ""), &["policy Everything []"]);
    check(policy("when_full = 'wait'\nfail_after_ms = 1"), &["refused … needs when_full"]);
    check(toml("when_full = 'drop'"), &["refused … write wait or fail"]);
}

#[test]
fn a_policy_sees_the_system_usage_below_it() {
    let map = "<destinationPolicy><policyMap><defaultEntry>\
        <policyEntry sendFailIfNoSpace='false' memoryLimit='2gb'/>\
        </defaultEntry></policyMap></destinationPolicy>";
    let memory = "<memoryUsage><memoryUsage limit='4gb'/></memoryUsage>";
    let below = system_usage("sendFailIfNoSpaceAfterTimeout='9'", memory);
    check(broker("", &format!("{map}{below}")), &["limit 4294967296.", "policy … after_ms: 9"]);
}

#[test]
fn only_vm_cursors_keep_a_backlog_in_memory() {
    let cursor = |kind: &str, holder: &str, name: &str| {
        entries(&format!("<policyEntry {kind}='>'><{holder}><{name}/></{holder}></policyEntry>"))
    };
    for (kind, holder, vm, file) in [
        ("queue", "pendingQueuePolicy", "vmQueueCursor", "fileQueueCursor"),
        ("topic", "pendingSubscriberPolicy", "vmCursor", "fileCursor"),
        (
            "topic",
            "pendingDurableSubscriberPolicy",
            "vmDurableCursor",
            "fileDurableSubscriberCursor",
        ),
    ] {
        check(cursor(kind, holder, vm), &["policy … [spools: false]"]);
        check(cursor(kind, holder, file), &["policy … []", "notice … by default"]);
    }
    let misplaced = cursor("topic", "pendingQueuePolicy", "vmQueueCursor");
    check(misplaced, &["policy … []", "notice … only for queues"]);
    check(policy("use_temporary_store = false"), &["policy … [spools: false]"]);
}

#[test]
fn segments_fit_a_small_disk() {
    fn disk<const ROOM: u64>(_: &Path) -> Option<Disk> {
        Some(Disk { size_bytes: GIB, free_bytes: ROOM / 2, held_bytes: ROOM / 2 })
    }
    let sizes = |disk| {
        let machine = Some(Machine { memory_bytes: None, disk });
        let config = loaded(Case { machine, ..toml("temporary_store.limit = 0") }).config;
        let StoreConfig::Journal(journal) = config.store else { panic!("no journal") };
        [journal.segment_bytes, config.spool.unwrap().segment_bytes]
    };
    assert_eq!(sizes(disk::<GIB>), [32 << 20; 2]);
    assert_eq!(sizes(disk::<{ 100 << 20 }>), [8 << 20; 2]);
    assert_eq!(sizes(disk::<0>), [64 << 10; 2]);
}
