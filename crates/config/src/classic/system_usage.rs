//! `<systemUsage>`. It and each limit in it are an element inside one of the same name.

use ferrymq_broker::BrokerSettings;
use roxmltree::Node;

use super::rows;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::limits::{DiskLimit, MemoryLimit};
use crate::rules::Fate::{self, Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting, display_size};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, ReadElement, Reader, spring_id, start_of};

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    (
        "sendFailIfNoSpace",
        Applied(|to, s, _| to.send_failure.set_at_once(s).map(|it| to.when_full = Some(it))),
    ),
    (
        "sendFailIfNoSpaceAfterTimeout",
        Applied(|to, s, r| to.send_failure.set_timeout(s, r).map(|it| to.when_full = Some(it))),
    ),
    spring_id(),
    label(),
    ("checkLimitsLogLevel", NotNeeded("it tunes ActiveMQ's log")),
    ("sendFailIfNoSpaceExplicitySet", NotNeeded("it is ActiveMQ's note of another attribute")),
    rows::elements("memoryUsage storeUsage tempUsage jobSchedulerUsage parent"),
    rows::wiring("adapter executor jobSchedulerStore tempStore"),
];

const CHILDREN: &Rules<Child> = &[
    ("memoryUsage", Applied(Once(read_memory))),
    (
        "storeUsage",
        Applied(Once(|r, it, to| read_disk(r, it, to.persistent, &mut to.journal.limit))),
    ),
    ("tempUsage", Applied(Once(|r, it, to| read_disk(r, it, to.persistent, &mut to.spool.limit)))),
    ("jobSchedulerUsage", Applied(Once(pass_over_scheduler))),
    ("parent", NotYet(REMOVE_IT)),
    rows::wiring("adapter executor jobSchedulerStore tempStore"),
];

const MEMORY: &Rules<Apply<MemoryLimit>> = &[
    ("percentOfJvmHeap", Applied(MemoryLimit::set_percent)),
    ("limit", Applied(memory_size)),
    spring_id(),
    label(),
    polling(),
    rows::wiring("executor percentUsage usage"),
    ("limiter parent portion usagePortion", NotYet("use `limit`")),
];

const DISK: &Rules<Apply<DiskLimit>> = &[
    ("percentLimit", Applied(DiskLimit::set_percent)),
    ("limit", Applied(DiskLimit::set_size)),
    ("total", Applied(DiskLimit::set_total)),
    spring_id(),
    label(),
    polling(),
    rows::wiring("executor percentUsage store"),
    ("limiter parent usagePortion", NotYet("use `limit`")),
];

const fn label<Action>() -> (&'static str, Fate<Action>) {
    ("name", NotNeeded("it is a label for ActiveMQ's log"))
}

const fn polling<Action>() -> (&'static str, Fate<Action>) {
    ("percentUsageMinDelta pollingTime", NotNeeded("it tunes how ActiveMQ watches its usage"))
}

pub(super) fn read(reader: &mut Reader, outer: Node, draft: &mut Draft) {
    unwrap(reader, outer, "systemUsage", draft, |reader, usage, draft| {
        reader.attributes(usage, ATTRIBUTES, draft);
        reader.children(usage, CHILDREN, draft);
    });
}

fn read_memory(reader: &mut Reader, outer: Node, draft: &mut Draft) {
    unwrap(reader, outer, "memoryUsage", &mut draft.memory, |r, it, to| {
        r.attributes_and_values(it, MEMORY, to)
    });
    draft.fit_memory(reader.report);
}

fn pass_over_scheduler(reader: &mut Reader, usage: Node, draft: &mut Draft) {
    let at = start_of(usage);
    if draft.broker.has_scheduler {
        let warning = "<jobSchedulerUsage> sets no limit: scheduled jobs count against that of \
                       <storeUsage>; make sure that there is one";
        reader.report.warn(at, warning);
    } else {
        reader.report.notice(at, "<jobSchedulerUsage> is not needed: the scheduler is off");
    }
}

fn read_disk(reader: &mut Reader, outer: Node, is_persistent: bool, limit: &mut DiskLimit) {
    let name = if outer.tag_name().name() == "storeUsage" { "storeUsage" } else { "tempUsage" };
    if !is_persistent {
        let notice = format!("<{name}> is not needed: `persistent` is false");
        return reader.report.notice(start_of(outer), notice);
    }
    unwrap(reader, outer, name, limit, |r, it, to| r.attributes_and_values(it, DISK, to));
}

/// An element that holds a `<storeUsage>`.
pub(super) fn read_store_usage(reader: &mut Reader, outer: Node, limit: &mut DiskLimit) {
    unwrap(reader, outer, "storeUsage", limit, |r, it, to| r.attributes_and_values(it, DISK, to));
}

fn unwrap<T>(
    reader: &mut Reader,
    outer: Node,
    name: &'static str,
    target: &mut T,
    read: ReadElement<T>,
) {
    if outer.attributes().len() > 0 && outer.first_element_child().is_none() {
        let problem = format!("<{name}> belongs inside another <{name}>; put one around it");
        return reader.report.refuse(start_of(outer), problem);
    }
    let rules = [(name, Applied(Once(read))), rows::own_class()];
    reader.wrapper(outer, &rules, target);
}

/// Classic takes a limit however small, and one of 0 or less as none.
fn memory_size(limit: &mut MemoryLimit, setting: &Setting, report: &mut Report) -> Outcome {
    let least = display_size(BrokerSettings::MIN_MEMORY_LIMIT_BYTES);
    if setting.is_negative() || setting.size(0..=0).is_ok() {
        setting.not_needed("memory always has a limit, so the default holds", report);
        Ok(())
    } else if setting.size(1..=BrokerSettings::MIN_MEMORY_LIMIT_BYTES - 1).is_ok() {
        report.notice(setting.at, format!("`limit` is raised to the least, {least}"));
        limit.set_size(&Setting { text: &least, ..*setting }, report)
    } else {
        limit.set_size(setting, report)
    }
}
