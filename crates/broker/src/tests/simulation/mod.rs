//! The real broker and journal on a simulated disk and clock, checked against a model. A seed
//! decides all the work and every fault.

mod checks;
mod connection;
mod disk;
mod model;
mod process;
mod tally;
mod transactions;
mod world;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use disk::WatchedDisk;
use tally::{Event, Tally};

const PROGRESS_SEEDS: u64 = 2000;

fn passes(seed: u64, disk: WatchedDisk) -> bool {
    catch_unwind(AssertUnwindSafe(|| world::run(seed, disk))).is_ok()
}

/// On all cores, up to the first failure.
fn run_all(seeds: Range<u64>) -> Tally {
    let (next, failed, started) =
        (AtomicU64::new(seeds.start), AtomicU64::new(u64::MAX), Instant::now());
    let work = || {
        while let seed = next.fetch_add(1, Relaxed)
            && seed < seeds.end.min(failed.load(Relaxed))
        {
            let done = seed - seeds.start;
            if done > 0 && done.is_multiple_of(PROGRESS_SEEDS) {
                let (count, seconds) = (seeds.end - seeds.start, started.elapsed().as_secs());
                println!("{done} of {count} seeds in {seconds} s");
            }
            if !passes(seed, WatchedDisk::default()) {
                failed.fetch_min(seed, Relaxed);
            }
        }
        tally::take()
    };
    let mut total = Tally::new();
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        for (event, count) in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
            *total.entry(event).or_default() += count;
        }
    });
    let seed = failed.into_inner();
    assert!(
        seed == u64::MAX,
        "seed {seed} failed; repeat it with `cargo xtask simulate --from {seed} --seeds 1`"
    );
    total
}

#[test]
fn broker_agrees_with_the_model_through_every_kind_of_fault() {
    // `cargo xtask simulate` chooses the seeds.
    let number = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().unwrap());
    if let Some((first, count)) = number("FERRYMQ_FIRST_SEED").zip(number("FERRYMQ_SEED_COUNT")) {
        let tally = run_all(first..first.saturating_add(count));
        return tally.iter().for_each(|(event, times)| println!("{times:>12} {event:?}"));
    }
    let is_full = std::env::var("FERRYMQ_TEST_FULL").is_ok_and(|value| value == "1");
    let tally = run_all(0..if is_full { 2000 } else { 500 });
    let missing = Vec::from_iter(Event::expected().filter(|it| !tally.contains_key(it)));
    assert_eq!(missing, [], "these never happened; what did: {tally:?}");
}

#[test]
fn removed_sync_is_caught() {
    let fails_only_without_syncs = |seed| {
        let disk = WatchedDisk::default();
        disk.inner.ignore_syncs();
        !passes(seed, disk) && passes(seed, WatchedDisk::default())
    };
    assert!((0..10).any(fails_only_without_syncs));
}

#[test]
fn seed_repeats_to_the_byte() {
    for seed in 0..10 {
        let run = || {
            let disk = WatchedDisk::default();
            world::run(seed, disk.clone());
            (tally::take(), disk.inner.contents())
        };
        assert!(run() == run(), "seed {seed} ran in two ways");
    }
}
