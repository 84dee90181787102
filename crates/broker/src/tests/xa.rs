//! XA branches, across connections and crashes.

use super::script::check;

#[test]
fn prepared_work_is_hidden_across_a_crash_until_it_is_committed() {
    check(&[
        ("send in 0..4", ""),
        ("subscribe c1 in credit=3", "c1:0..3"),
        ("join x", ""),
        ("accept c1 1 in=x", ""),
        ("send out 4..6 in=x", ""),
        ("send out 6 in=x transient", ""),
        ("prepare x", "Commit"),
        ("sync ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("recover", "1 prepared"),
        ("consume c2 in", "c2:0 c2:2..4"),
        ("send out 7", ""),
        ("commit-branch x", ""),
        ("consume c3 out", "c3:7 c3:4..6"),
        ("commit-branch x", "UnknownBranch"),
    ]);
}

#[test]
fn rollback_after_a_crash_returns_what_was_consumed_to_its_place() {
    check(&[
        ("send q 0..3", ""),
        ("subscribe c1 q credit=2", "c1:0..2"),
        ("join x", ""),
        ("accept c1 1 in=x", ""),
        ("send q 3 in=x", ""),
        ("prepare x", "Commit"),
        ("sync ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("rollback-branch x", ""),
        ("consume c2 q", "c2:0 c2:1*1 c2:2"),
    ]);
}

#[test]
fn large_branch_keeps_its_order_whether_staged_early_at_the_prepare_or_never() {
    check(&[
        ("join x", ""),
        ("send q 0..200 in=x mixed", ""),
        ("prepare x", "Commit"),
        ("commit-branch x", ""),
        ("consume c1 q", "c1:0..200"),
    ]);
}

#[test]
fn subscriber_that_comes_after_the_prepare_gets_the_commit_and_others_get_it_once() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t durable=early credit=9", ""),
        ("join x", ""),
        ("send #t 0 in=x", ""),
        ("prepare x", "Commit"),
        ("subscribe c2 #t credit=9", ""),
        ("unsubscribe c1 seen=0", ""),
        ("commit-branch x", ""),
        ("flush", "c2:0"),
        ("consume c3 #t durable=early", "c3:0"),
        ("unsubscribe c3 seen=0", ""),
        ("delete-durable early", ""),
    ]);
}

#[test]
fn prepared_job_starts_only_with_the_commit_and_goes_with_a_rollback() {
    check(&[
        ("join x", ""),
        ("join y", ""),
        ("send q 0 in=x delay=1", ""),
        ("send q 1 in=y delay=1", ""),
        ("prepare x", "Commit"),
        ("prepare y", "Commit"),
        ("sync ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("subscribe c1 q credit=9", ""),
        ("tick 1000", ""),
        ("commit-branch x", ""),
        ("rollback-branch y", ""),
        ("tick 2000", "c1:0"),
    ]);
}

#[test]
fn branch_that_lost_a_joiners_work_cannot_be_repeated_and_committed() {
    check(&[
        ("join x", ""),
        ("b/join x", ""),
        ("b/send q 0 in=x", ""),
        ("b/end x", ""),
        ("disconnect", ""),
        ("join x", ""),
        ("send q 1 in=x", ""),
        ("prepare x", "RolledBack(\"a connection that had worked in it broke\")"),
        ("consume c1 q", ""),
    ]);
}

#[test]
fn joiner_that_leaves_in_the_middle_of_its_work_takes_the_branch_with_it() {
    check(&[
        ("join x", ""),
        ("b/join x", ""),
        ("b/send q 0 in=x", ""),
        ("b/disconnect", ""),
        ("commit-branch x one-phase", "UnknownBranch"),
    ]);
}

#[test]
fn prepared_branch_commits_though_its_queue_was_deleted() {
    check(&[
        ("join x", ""),
        ("send q 0 in=x", ""),
        ("prepare x", "Commit"),
        ("send q 1 in=x", "AlreadyPrepared"),
        ("delete q", ""),
        ("commit-branch x", ""),
        ("consume c1 q", "c1:0"),
    ]);
}

#[test]
fn committed_branch_that_is_repeated_after_a_crash_commits_nothing_more() {
    check(&[
        ("join x", ""),
        ("send q 0 in=x", ""),
        ("prepare x", "Commit"),
        ("commit-branch x", ""),
        ("flush", ""),
        ("crash", ""),
        ("join x", ""),
        ("send q 0 in=x", "AlreadyPrepared"),
        ("prepare x", "Commit"),
        ("commit-branch x", ""),
        ("consume c1 q", "c1:0"),
    ]);
}

#[test]
fn branch_that_lost_its_receives_cannot_be_repeated_and_committed() {
    check(&[
        ("send in 0", ""),
        ("subscribe c1 in credit=1", "c1:0"),
        ("join x", ""),
        ("accept c1 0 in=x", ""),
        ("disconnect", ""),
        ("join x", ""),
        ("send out 1 in=x", ""),
        ("prepare x", "RolledBack(\"a connection that had worked in it broke\")"),
    ]);
}

#[test]
fn the_duplicate_ids_of_a_prepared_branch_outlast_a_crash_and_count_if_it_commits() {
    check(&[
        ("join x", ""),
        ("join y", ""),
        ("send q 0 in=x id=a", ""),
        ("send q 1 in=y id=b", ""),
        ("prepare x", "Commit"),
        ("prepare y", "Commit"),
        ("sync ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("commit-branch x", ""),
        ("rollback-branch y", ""),
        ("send q 2 id=a", ""),
        ("send q 3 id=b", ""),
        ("consume c1 q", "c1:0 c1:3"),
    ]);
}
