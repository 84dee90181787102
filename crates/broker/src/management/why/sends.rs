//! Finds what keeps messages from reaching a queue, and puts it into words.

use std::sync::{Arc, Weak};

use ferrymq_message::Timestamp;
use ferrymq_store::{Fullness, TransactionId};

use super::Hindrance::*;
use super::phrases::{Spellings, client, counted, listing, messages_that, size, span};
use super::{Finding, Inquiry, Severity};
use crate::client::Holdup;
use crate::queue::{MAX_NAMED, PATIENCE_MS, Queue, QueueHandle, elapsed_ms, judge};
use crate::{Broker, ConnectionFacts, Quoted, Shortage};

/// Of the connections that are held up at one destination.
const MAX_HOLDUPS_SEEN: usize = 32;

const MEMORY: Spellings = ["`limit` under `[memory]`", "`<memoryUsage>`", "`<global-max-size>`"];
const QUEUE_MEMORY: Spellings =
    ["`queue_limit` under `[memory]`", "`memoryLimit` of a `<policyEntry>`", "`<global-max-size>`"];
const POLICY_MEMORY: Spellings = [
    "`memory_limit` of its `[[policy]]`",
    "`memoryLimit` of its `<policyEntry>`",
    "`<max-size-bytes>`",
];
const MAX_SIZE: Spellings =
    ["`max_size_bytes` of its `[[address_setting]]`", "", "`<max-size-bytes>`"];
const MAX_MESSAGES: Spellings =
    ["`max_size_messages` of its `[[address_setting]]`", "", "`<max-size-messages>`"];
const ALL_MESSAGES: Spellings = ["`max_messages` under `[memory]`", "", "`<global-max-messages>`"];
const STORE: Spellings =
    ["`limit` under `[journal]`", "`<storeUsage>`", "`<max-disk-usage>` or `<min-disk-free>`"];
const SPOOL: Spellings = [
    "`limit` under `[temporary_store]`",
    "`<tempUsage>`",
    "`<max-disk-usage>` or `<min-disk-free>`",
];
const ENABLED: Spellings = ["`enabled`", "", "`enabled`"];
const PURGES: Spellings = ["`purge_on_no_consumers`", "", "`purge-on-no-consumers`"];
const MAX_CONSUMERS: Spellings = ["`max_consumers`", "", "`max-consumers`"];

impl Broker {
    /// The longest first, and how many connections there are in all. A note outlives a send that
    /// has failed, so it counts only while there is still no room.
    pub(super) fn holdups_at(
        &self,
        queue: &QueueHandle,
        now: Timestamp,
    ) -> Option<(Severity, Vec<Holdup>, usize)> {
        let (mut holdups, unseen) = {
            let all = self.holdups.lock();
            let listed = all.get(&queue.binding.destination)?;
            let seen = Vec::from_iter(listed.values().take(MAX_HOLDUPS_SEEN).cloned());
            (seen, listed.len().saturating_sub(MAX_HOLDUPS_SEEN))
        };
        holdups.retain(|it| self.still_lacks_room(it));
        holdups.sort_by_key(|it| (it.is_refused, it.since));
        let first = holdups.first()?;
        let is_stuck = !first.is_refused && elapsed_ms(first.since, now) >= PATIENCE_MS;
        let count = holdups.len() + unseen;
        Some((if is_stuck { Severity::Stuck } else { Severity::Waiting }, holdups, count))
    }

    /// Those whose sends wait for room, or have failed for want of room that is lacking still.
    pub fn blocked_connection_count(&self) -> usize {
        let all = Vec::from_iter(self.holdups.lock().values().flat_map(|it| it.values().cloned()));
        let blocked = all.iter().filter(|it| self.still_lacks_room(it));
        foldhash::HashSet::from_iter(blocked.map(|it| it.connection.number)).len()
    }

    fn still_lacks_room(&self, holdup: &Holdup) -> bool {
        let queue = holdup.queue.upgrade();
        match holdup.shortage {
            Shortage::Memory => self.memory.used_bytes() >= self.memory.limit_bytes(),
            Shortage::Store(_) => self.store.fullness().is_some(),
            Shortage::Spool(_) => self.spool.as_ref().is_some_and(|spool| {
                let blob_bytes = queue.map_or(0, |it| it.inspect(Queue::unstored_blob_bytes));
                spool.store.fullness().is_some()
                    || spool.store.usage_bytes().1.is_some_and(|limit| blob_bytes >= limit)
            }),
            _ => queue.is_some_and(|it| !it.has_room(None)),
        }
    }
}

impl Inquiry<'_> {
    pub(super) fn blocked_producers(&self) -> Option<Finding> {
        let Some((severity, holdups, count)) = self.broker.holdups_at(self.queue, self.now) else {
            return self.fullness();
        };
        let named = &holdups[..holdups.len().min(MAX_NAMED)];
        let who = named.iter().map(|it| {
            let lasted = span(elapsed_ms(it.since, self.now));
            let fate = match it.is_refused {
                true => format!("was first refused {lasted} ago"),
                false => format!("has waited for {lasted}"),
            };
            format!("{}, sending to {}, {fate}", client(&it.connection), it.destination)
        });
        let culprit = named[0].queue.upgrade().unwrap_or_else(|| Arc::clone(self.queue));
        let (limit, fix) = self.limit(named[0].shortage, &culprit);
        let what = format!("Producers find no room, because {limit}: {}.", listing(who, count));
        let connections = named.iter().map(|it| it.connection.number).collect();
        Some(Finding { connections, ..Finding::new(ProducersBlocked, severity, 0, what, fix) })
    }

    /// While no producer has met it.
    fn fullness(&self) -> Option<Finding> {
        let Self { broker, queue, .. } = self;
        let of_store = broker.store.fullness().filter(|_| queue.is_durable).map(Shortage::Store);
        let shortage = (!queue.has_room(None)).then(|| Shortage::of_full(queue));
        let drops = shortage.is_some() && queue.policy.drops_when_full;
        let (limit, fix) = self.limit(shortage.or(of_store.filter(|it| it.is_of_disk()))?, queue);
        let (cause, what) = match drops {
            true => (DropsMessages, format!("New messages are dropped, because {limit}.")),
            false => (Full, format!("The next send may find no room, because {limit}.")),
        };
        Some(Finding::new(cause, Severity::Note, 0, what, fix))
    }

    /// Which limit has been reached, and the way out.
    fn limit(&self, shortage: Shortage, queue: &Arc<QueueHandle>) -> (String, String) {
        let Self { broker, .. } = self;
        let (stats, policy) = (queue.stats(), &queue.policy);
        let (subject, consume) = match Arc::ptr_eq(queue, self.queue) {
            true => ("it".to_owned(), "Consume its messages"),
            false => {
                let listed = broker.table.read().listed_queue(queue.id()).cloned();
                let name = listed.map_or_else(|| Arc::clone(&queue.binding.name), |it| it.name);
                (format!("the queue {}", Quoted(&name)), "Consume that queue's messages")
            }
        };
        let elsewhere =
            "Consume messages (`ferrymq queue list --sort size_bytes -r` shows where they are)";
        let memory_limit = size(broker.memory.limit_bytes());
        let queue_limit_bytes = queue.inspect(Queue::limit_bytes);
        let (limit, remedy, setting) = match (shortage, policy.max_messages) {
            (Shortage::QueueSize, Some(most))
                if stats.depth >= most || policy.max_size_bytes.is_none() =>
            {
                (
                    format!("{subject} has reached its limit of {}", counted(most, "message")),
                    consume,
                    MAX_MESSAGES,
                )
            }
            (Shortage::QueueSize, _) => {
                let most = size(policy.max_size_bytes.unwrap_or_default());
                (format!("{subject} has reached its limit of {most}"), consume, MAX_SIZE)
            }
            (Shortage::QueueMemory, _)
                if stats.memory_bytes < queue_limit_bytes && broker.memory.is_scarce() =>
            {
                (
                    format!(
                        "most of the broker's {memory_limit} of memory is in use, and {subject} has a large part"
                    ),
                    consume,
                    MEMORY,
                )
            }
            (Shortage::QueueMemory, _) => (
                format!("{subject} has filled its {} of memory", size(queue_limit_bytes)),
                consume,
                if policy.memory_limit_bytes.is_some() { POLICY_MEMORY } else { QUEUE_MEMORY },
            ),
            (Shortage::Messages, _) => {
                let most = broker.unpaged.as_ref().map_or(0, |it| it.limit_bytes());
                (
                    format!("the broker has reached its limit of {}", counted(most, "message")),
                    elsewhere,
                    ALL_MESSAGES,
                )
            }
            (Shortage::Memory, _) => {
                (format!("the broker has filled its {memory_limit} of memory"), elsewhere, MEMORY)
            }
            (Shortage::Store(fullness) | Shortage::Spool(fullness), _) => {
                let (store, setting) = match shortage {
                    Shortage::Store(_) => ("store", STORE),
                    _ => ("temporary store", SPOOL),
                };
                let Fullness::AtLimit { limit_bytes } = fullness else {
                    let fix = format!("{elsewhere}, or free some space on that disk.");
                    return (format!("the {store}'s disk is full"), fix);
                };
                (
                    format!("the {store} has reached its limit of {}", size(limit_bytes)),
                    elsewhere,
                    setting,
                )
            }
        };
        (limit, format!("{remedy}, or change the limit: {}.", self.setting(setting)))
    }

    /// What kind it is, and how to end it.
    pub(super) fn transaction(
        &self,
        id: Option<TransactionId>,
        connection: Option<&ConnectionFacts>,
    ) -> (String, String) {
        let branch = id.and_then(|id| Some((id.0, self.broker.branches.lock().branch_of(id)?)));
        let close = connection
            .map(|it| format!(" `ferrymq connection close {}` rolls it back.", it.number));
        let fix = format!("Its application must commit or roll back.{}", close.unwrap_or_default());
        match branch {
            None => ("an open transaction".to_owned(), fix),
            Some((_, (xid, false))) => (format!("the open XA transaction {xid}"), fix),
            Some((id, (xid, true))) => (
                format!("the prepared XA transaction {xid}"),
                format!(
                    "Its transaction manager should resolve it, so check that its recovery runs. \
                     Only if it never will, find out what the other resources did, and do the \
                     same with `ferrymq transaction commit {id}` or `ferrymq transaction rollback \
                     {id}`."
                ),
            ),
        }
    }

    /// They are in no queue yet, so they never make one stuck.
    pub(super) fn uncommitted_sends(&self) -> Vec<Finding> {
        let (broker, destination) = (self.broker, &self.queue.binding.destination);
        let mut open = Vec::new();
        for connection in broker.connections() {
            let mailbox =
                broker.roster.mailboxes.lock().get(&connection.number).and_then(Weak::upgrade);
            let Some(mailbox) = mailbox else { continue };
            for note in
                mailbox.uncommitted.lock().iter().filter(|it| it.destination == *destination)
            {
                open.push((
                    note.since,
                    note.transaction,
                    note.count,
                    Some(Arc::clone(&connection)),
                ));
            }
        }
        open.extend(broker.branches.lock().sends_to(self.queue));
        open.retain(|(since, ..)| judge(elapsed_ms(*since, self.now), PATIENCE_MS).is_some());
        open.sort_by_key(|(since, ..)| *since);
        let findings = open.into_iter().take(MAX_NAMED).map(|(since, id, count, connection)| {
            let (transaction, fix) = self.transaction(Some(id), connection.as_deref());
            let by = connection.as_deref().map_or_else(
                || "before the broker started".to_owned(),
                |it| format!("by {}", client(it)),
            );
            let what = format!(
                "{} sent {by} in {transaction}, which has not committed for {}.",
                messages_that(count, ["was", "were"]),
                span(elapsed_ms(since, self.now)),
            );
            let connections = connection.iter().map(|it| it.number).collect();
            Finding {
                connections,
                ..Finding::new(UncommittedSends, Severity::Waiting, count, what, fix)
            }
        });
        findings.collect()
    }

    /// Settings by which it turns messages or consumers away.
    pub(super) fn restrictions(&self) -> Vec<Finding> {
        let (kind, consumers) =
            (&self.queue.policy.kind, self.queue.inspect(Queue::consumer_count));
        let mut notes = Vec::new();
        let mut note =
            |cause, what, fix| notes.push(Finding::new(cause, Severity::Note, 0, what, fix));
        if !kind.is_enabled {
            let fix = format!("Set the queue's {} to true.", self.setting(ENABLED));
            note(Disabled, "It is disabled, so it takes no new message.".to_owned(), fix);
        }
        if kind.purges_without_consumers && consumers == 0 {
            let what = "It takes no message while it has no consumer, and it has none.";
            let fix = format!("Start a consumer, or turn off {}.", self.setting(PURGES));
            note(DropsMessages, what.to_owned(), fix);
        }
        if let Some(most) = kind.max_consumers.filter(|most| consumers >= *most as usize) {
            let what =
                format!("It allows {}, so another is refused.", counted(most.into(), "consumer"));
            note(
                ConsumerLimit,
                what,
                format!("To add one, raise {}.", self.setting(MAX_CONSUMERS)),
            );
        }
        if let Some(filter) =
            self.queue.filter.selector.as_ref().filter(|_| self.info.stats.depth == 0)
        {
            let what = format!("It takes only the messages that match {}.", Quoted(filter.text()));
            let fix =
                "If some are missing, compare their properties, and the types of those, with it.";
            note(Filtered, what, fix.to_owned());
        }
        notes
    }
}
