//! Puts into words what keeps messages from consumers.

use ferrymq_message::{Destination, Target};

use super::Hindrance::*;
use super::phrases::{Spellings, consumer, counted, listing, messages_that, span};
use super::{Finding, Inquiry};
use crate::Quoted;
use crate::queue::{Queue, Snag, Suspect};

const WAIT: [&str; 2] = ["waits", "wait"];
/// Anything later is how a configuration says "for ever".
const FAR_OFF_MS: u64 = 365 * 86_400_000;

const CONSUMERS_BEFORE_DISPATCH: Spellings = [
    "`consumers_before_dispatch`",
    "`consumersBeforeDispatchStarts` of its `<policyEntry>`",
    "`consumers-before-dispatch`",
];
const TIME_BEFORE_DISPATCH: Spellings = [
    "`time_before_dispatch_ms` or `delay_before_dispatch`",
    "`timeBeforeDispatchStarts`",
    "`delay-before-dispatch`",
];
const SLOW_CONSUMERS: Spellings = [
    "`[policy.slow_consumers]`",
    "`<abortSlowAckConsumerStrategy>`",
    "`<slow-consumer-threshold>` with `<slow-consumer-policy>` KILL",
];
const OFFLINE_TIMEOUT: Spellings =
    ["`offline_subscriber_timeout_ms`", "`offlineDurableSubscriberTimeout`", ""];
const REBALANCE_PAUSE: Spellings =
    ["`group_rebalance_pause_dispatch`", "", "`group-rebalance-pause-dispatch`"];
const REDELIVERY_DELAY: Spellings = ["`redelivery_delay`", "", "`<redelivery-delay>`"];
const DELIVERY_ATTEMPTS: Spellings =
    ["`max_delivery_attempts`", "the client's `maximumRedeliveries`", "`<max-delivery-attempts>`"];

fn each(snag: &Snag, describe: impl Fn(&Suspect) -> String) -> String {
    let named = snag.suspects.iter().map(|it| format!("{} {}", consumer(&it.facts), describe(it)));
    listing(named, snag.suspect_count)
}

fn silence(suspect: &Suspect) -> String {
    let Suspect { in_flight, prefetch, quiet_ms, lacks_bytes, .. } = *suspect;
    let quiet = span(quiet_ms);
    let mut text = match (in_flight, prefetch) {
        (0, _) => format!("has asked for nothing for {quiet}"),
        (_, 0) => format!("holds {in_flight} and has acknowledged nothing for {quiet}"),
        _ => format!(
            "holds {in_flight}, with a prefetch of {prefetch}, and has acknowledged nothing for \
             {quiet}"
        ),
    };
    if lacks_bytes {
        text += ", and its window is full or it does not read from its socket";
    }
    text
}

fn selector(suspect: &Suspect) -> String {
    let text = suspect.facts.options.selector.as_ref().map_or("", |it| it.text());
    // STOMP puts that before every selector.
    format!("selects {}", Quoted(text.trim_start_matches("convert_string_expressions:")))
}

fn close_command(snag: &Snag) -> String {
    let number = snag.suspects.first().map_or(0, |it| it.facts.id.number());
    format!("`ferrymq consumer close {number}`")
}

impl Inquiry<'_> {
    pub(super) fn explain(&self, snag: &Snag) -> Finding {
        let (what, fix) = match snag.cause {
            NoConsumer | OfflineSubscriber | DeadLetters => self.absence(snag),
            StalledExclusive | StalledGroup | ConsumerHoldsPrefetch | NoCredit => self.stall(snag),
            NoMatchingSelector | RefusedByConsumers | RedeliveredAgain => self.unwanted(snag),
            HeldByTransaction => self.loan(snag),
            _ => self.by_design(snag),
        };
        let what = if snag.is_at_least { format!("At least {what}") } else { what };
        let facts = || snag.suspects.iter().map(|it| &it.facts);
        let mut connections = Vec::from_iter(facts().map(|it| it.connection.number));
        connections.sort_unstable();
        connections.dedup();
        Finding {
            consumers: facts().map(|it| it.id.number()).collect(),
            connections,
            ..Finding::new(snag.cause, snag.severity, snag.messages, what, fix)
        }
    }

    fn absence(&self, snag: &Snag) -> (String, String) {
        let (word, lasted) = (&self.word, span(snag.lasted_ms));
        let waiting = messages_that(snag.messages, WAIT);
        match (snag.cause, &self.queue.subscriber) {
            (DeadLetters, _) => (
                format!("{waiting} here as dead letters, which no consumer is expected to take."),
                format!(
                    "See why they failed with `ferrymq queue causes {word}`, and send them back \
                     with `ferrymq queue retry {word} --all`."
                ),
            ),
            (OfflineSubscriber, Some(subscriber)) => (
                format!(
                    "{waiting} for the durable subscriber {}, which has been offline for {lasted}.",
                    Quoted(subscriber),
                ),
                format!(
                    "Connect it again with the same client id and subscription name. If it is gone \
                     for good, run `ferrymq subscription delete {word}`; {} does that by itself.",
                    self.setting(OFFLINE_TIMEOUT),
                ),
            ),
            _ => (
                format!("{waiting}, and it has had no consumer for {lasted}.{}", self.near_miss()),
                format!(
                    "Start the application that reads it, and check the name that it uses with \
                     `ferrymq consumer list`. Or hand them on with `ferrymq queue move {word} \
                     OTHER --all`."
                ),
            ),
        }
    }

    /// Those who may think that they are its consumers.
    fn near_miss(&self) -> String {
        let browsers =
            self.info.stats.consumers.saturating_sub(self.queue.inspect(Queue::consumer_count));
        let own = &self.queue.binding.destination;
        let topic = Target::from(Destination::multicast(&own.address));
        match if own.is_topic() { 0 } else { self.broker.consumer_count(&topic) } {
            0 if browsers == 0 => String::new(),
            0 => format!(
                " It has {}, but browsing takes nothing.",
                counted(browsers as u64, "browser")
            ),
            count => format!(
                " The topic of the same name has {}, but a topic gets nothing from a queue.",
                counted(count, "subscriber"),
            ),
        }
    }

    fn stall(&self, snag: &Snag) -> (String, String) {
        let (who, close) = (each(snag, silence), close_command(snag));
        let waiting = messages_that(snag.messages, WAIT);
        let look = "Find out what its application is doing, for example from a thread dump.";
        match snag.cause {
            StalledExclusive => (
                format!("{waiting} for the exclusive consumer, while the others stand by: {who}."),
                format!("{look} After {close}, the next consumer takes over."),
            ),
            StalledGroup => (
                format!(
                    "{waiting} in groups that only their owner may take, whatever the other \
                     consumers are doing: {who}."
                ),
                format!("{look} After {close}, its groups go to the others."),
            ),
            NoCredit => (
                format!("{waiting} for consumers that are connected, but take nothing: {who}."),
                format!(
                    "Check that the application has started its connection, and that it calls \
                     receive() or grants credit. {close} ends one that is left over."
                ),
            ),
            _ => {
                let stats = &self.info.stats;
                let behind = match stats.depth.saturating_sub(stats.in_flight) {
                    0 => String::new(),
                    count => format!(" The queue has {count} more."),
                };
                let held = messages_that(snag.messages, ["has", "have"]);
                (
                    format!("{held} been delivered and not acknowledged: {who}.{behind}"),
                    format!(
                        "Check that its application has started its connection, is not hung, and \
                         acknowledges or commits. {close} gives its messages to the others. A \
                         smaller prefetch leaves fewer with one consumer, and {} closes such \
                         consumers by itself.",
                        self.setting(SLOW_CONSUMERS),
                    ),
                )
            }
        }
    }

    fn unwanted(&self, snag: &Snag) -> (String, String) {
        let (word, count) = (&self.word, snag.messages);
        let move_them = format!("`ferrymq queue move {word} OTHER --id ID`");
        match snag.cause {
            NoMatchingSelector => (
                format!(
                    "{} no selector of a consumer that may take them: {}.",
                    messages_that(count, ["matches", "match"]),
                    each(snag, selector),
                ),
                format!(
                    "Compare their properties, and the types of those, with the selectors: \
                     `ferrymq queue browse {word}`. Start a consumer that matches, or use \
                     {move_them}."
                ),
            ),
            RefusedByConsumers => (
                format!(
                    "{} been refused by each consumer that could take them: {}.",
                    messages_that(count, ["has", "have"]),
                    each(snag, |_| "has answered undeliverable-here".to_owned()),
                ),
                format!("A new consumer will be offered them. Start one, or use {move_them}."),
            ),
            _ => (
                format!(
                    "{} coming back, and nothing limits how often: {}.",
                    messages_that(count, ["keeps", "keep"]),
                    each(snag, |_| "has one now".to_owned()),
                ),
                format!(
                    "Look in that application's log for why it fails. Set {}, so that such a \
                     message becomes a dead letter.",
                    self.setting(DELIVERY_ATTEMPTS),
                ),
            ),
        }
    }

    fn loan(&self, snag: &Snag) -> (String, String) {
        let consumed = messages_that(snag.messages, ["was", "were"]);
        let facts = snag.suspects.first().map(|it| &it.facts);
        let by = facts.map_or_else(
            || "before the broker started".to_owned(),
            |it| format!("by {}", consumer(it)),
        );
        let (transaction, fix) =
            self.transaction(snag.transaction, facts.map(|it| &*it.connection));
        let lasted = span(snag.lasted_ms);
        (format!("{consumed} consumed {by} in {transaction}, which has held on for {lasted}."), fix)
    }

    fn by_design(&self, snag: &Snag) -> (String, String) {
        let (word, waiting) = (&self.word, messages_that(snag.messages, WAIT));
        let remaining = snag.remaining_ms.filter(|it| *it < FAR_OFF_MS).map(span);
        let nothing = || "Nothing: it passes by itself.".to_owned();
        match snag.cause {
            Paused => (
                format!("It has been paused, so it takes messages and delivers none; {waiting}."),
                format!("Run `ferrymq queue resume {word}`."),
            ),
            AwaitingConsumers => {
                let wanted = self.queue.policy.consumers_before_dispatch;
                let until = [
                    (wanted > 0).then(|| format!("once {wanted} consumers ask for messages")),
                    remaining.map(|it| format!("in {it}")),
                ];
                (
                    format!(
                        "{waiting} for delivery to start, which it does {}. It has {}, the first \
                         for {}.",
                        Vec::from_iter(until.into_iter().flatten()).join(", or "),
                        counted(snag.suspect_count as u64, "consumer"),
                        span(snag.lasted_ms),
                    ),
                    format!(
                        "Start more consumers, or lower {} or {}.",
                        self.setting(CONSUMERS_BEFORE_DISPATCH),
                        self.setting(TIME_BEFORE_DISPATCH),
                    ),
                )
            }
            Rebalancing => (
                format!(
                    "{waiting} because a new consumer has come, and groups are handed out anew \
                     only once nothing is in flight: {}.",
                    each(snag, silence),
                ),
                format!("Wait for those, or turn off {}.", self.setting(REBALANCE_PAUSE)),
            ),
            Purging => (format!("{waiting} while a purge runs, which stops delivery."), nothing()),
            RedeliveryDelay => (
                format!(
                    "{waiting} out a delay, after a delivery that failed. The first is due in {}.",
                    remaining.unwrap_or_else(|| "over a year".to_owned()),
                ),
                format!(
                    "Look in the consumer's log for why it failed. {} sets the delay.",
                    self.setting(REDELIVERY_DELAY),
                ),
            ),
            Scheduled => (
                format!("{} scheduled for later.", messages_that(snag.messages, ["is", "are"])),
                "`ferrymq job list` says when each is due, and `ferrymq job delete ID` cancels one."
                    .to_owned(),
            ),
            NonDestructive => (
                format!(
                    "It is non-destructive: each consumer gets every message, and {}.",
                    messages_that(snag.messages, ["stays", "stay"]),
                ),
                format!("Let them expire or be replaced, or run `ferrymq queue purge {word}`."),
            ),
            ConsumersBusy => (
                format!(
                    "{waiting} in line for {}, of which at least one is at work.",
                    counted(snag.suspect_count as u64, "consumer"),
                ),
                "If the line keeps growing in `ferrymq top`, add consumers.".to_owned(),
            ),
            _ => (
                "A commit or a move is being synced, or old values are being read to be dropped. \
                 Later messages wait for that."
                    .to_owned(),
                "It passes within moments. If it does not, the store's disk is slow or hangs."
                    .to_owned(),
            ),
        }
    }
}
