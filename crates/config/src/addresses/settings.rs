//! What an address setting can say. Values are applied in the order of the rows.

use ferrymq_broker::{
    BrokerSettings, DeadLetterTarget, HistoryLimit, Policy, QueueAttribute, RedeliveryPolicy,
    SlowConsumerPolicy, Slowness, TimeToLive, Unrouted, WhenDiskFull, WhenFull,
};

use super::definitions::attribute;
use super::{amount, name, routing_type};
use crate::diagnostics::Report;
use crate::quantities::MAX_MEMORY_BYTES;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Setting};

/// A slow consumer is found this soon after its period has ended.
const SLOWNESS_CHECK_MS: u64 = 1000;

pub(crate) struct AddressDraft {
    policy: Policy,
    attributes: Vec<QueueAttribute>,
    pages: bool,
    redelivery: RedeliveryPolicy,
    min_time_to_live_ms: Option<u64>,
    slow_threshold: Option<u64>,
    slow_unit_ms: u64,
    slow_period_ms: u64,
    kills_slow: bool,
}

pub(crate) const SETTINGS: &Rules<Apply<AddressDraft>> = &[
    ("dead-letter-address", Applied(dead_letter_address)),
    ("auto-create-dead-letter-resources", Applied(|to, s, _| own_queues(to.dead(), s, "DLQ."))),
    ("dead-letter-queue-prefix dead-letter-queue-suffix", Applied(|to, s, _| affix(to.dead(), s))),
    ("expiry-address", Applied(expiry_address)),
    ("auto-create-expiry-resources", Applied(|to, s, _| own_queues(to.expired(), s, "EXP."))),
    ("expiry-queue-prefix expiry-queue-suffix", Applied(|to, s, _| affix(to.expired(), s))),
    ("min-expiry-delay", Applied(min_expiry)),
    ("max-expiry-delay", Applied(max_expiry)),
    (
        "expiry-delay",
        Applied(|to, s, _| {
            s.milliseconds_or_never().map(|ms| to.limit_life(ms.map(TimeToLive::DefaultMs)))
        }),
    ),
    (
        "no-expiry",
        Applied(|to, s, _| {
            s.boolean().map(|on| to.limit_life(on.then_some(TimeToLive::Unlimited)))
        }),
    ),
    (
        "max-delivery-attempts",
        Applied(|to, s, _| {
            s.count_or_unlimited()
                .map(|it| to.policy.max_delivery_attempts = it.filter(|it| *it > 0))
        }),
    ),
    (
        "redelivery-delay",
        Applied(|to, s, _| s.milliseconds().map(|ms| to.redelivery.delay_ms = ms)),
    ),
    (
        "redelivery-delay-multiplier",
        Applied(|to, s, _| s.thousandths().map(|it| to.redelivery.back_off_thousandths = it)),
    ),
    (
        "max-redelivery-delay",
        Applied(|to, s, _| s.milliseconds_or_never().map(|ms| to.redelivery.max_delay_ms = ms)),
    ),
    ("redelivery-collision-avoidance-factor", Applied(jitter)),
    ("send-to-dla-on-no-route", Applied(unrouted)),
    ("address-full-policy", Applied(full_policy)),
    ("max-size-bytes", Applied(max_size)),
    ("max-size-messages", Applied(max_messages)),
    ("page-limit-bytes page-limit-messages", Applied(page_limit)),
    ("page-full-policy", Applied(page_full_policy)),
    ("disk-full-policy", Applied(disk_full_policy)),
    ("slow-consumer-threshold", Applied(|to, s, _| amount(s).map(|it| to.slow_threshold = it))),
    ("slow-consumer-threshold-measurement-unit", Applied(slow_unit)),
    (
        "slow-consumer-check-period",
        Applied(|to, s, _| {
            s.integer(1..=u32::MAX).map(|it| to.slow_period_ms = u64::from(it) * 1000)
        }),
    ),
    (
        "slow-consumer-policy",
        Applied(|to, s, _| {
            s.one_of([("notify", false), ("kill", true)]).map(|it| to.kills_slow = it)
        }),
    ),
    (
        "auto-create-addresses",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.creates_addresses = on)),
    ),
    (
        "auto-create-queues",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.creates_queues = on)),
    ),
    (
        "auto-delete-addresses",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.deletes_addresses = on)),
    ),
    (
        "auto-delete-addresses-delay",
        Applied(|to, s, _| s.milliseconds().map(|ms| to.policy.automation.address_delay_ms = ms)),
    ),
    (
        "auto-delete-addresses-skip-usage-check",
        Applied(|to, s, _| {
            s.boolean().map(|on| to.policy.automation.deletes_unused_addresses = on)
        }),
    ),
    (
        "auto-delete-queues",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.deletes_queues = on)),
    ),
    (
        "auto-delete-created-queues",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.deletes_defined_queues = on)),
    ),
    (
        "auto-delete-queues-delay",
        Applied(|to, s, _| s.milliseconds().map(|ms| to.policy.automation.queue_delay_ms = ms)),
    ),
    (
        "auto-delete-queues-message-count",
        Applied(|to, s, _| amount(s).map(|it| to.policy.automation.queue_message_count = it)),
    ),
    (
        "auto-delete-queues-skip-usage-check",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.automation.deletes_unused_queues = on)),
    ),
    (
        "default-address-routing-type",
        Applied(|to, s, _| routing_type(s).map(|it| to.policy.default_address_routing = it)),
    ),
    (
        "default-queue-routing-type",
        Applied(|to, s, _| routing_type(s).map(|it| to.policy.default_queue_routing = it)),
    ),
    ("default-consumer-window-size", Applied(window)),
    ("last-value-queue default-last-value-queue", Applied(default_attribute)),
    (
        "default-last-value-key default-max-consumers default-purge-on-no-consumers
         default-exclusive-queue default-non-destructive default-ring-size
         default-consumers-before-dispatch default-delay-before-dispatch default-group-rebalance
         default-group-rebalance-pause-dispatch default-group-buckets default-group-first-key",
        Applied(default_attribute),
    ),
    ("retroactive-message-count", Applied(retroactive)),
    (
        "id-cache-size",
        Applied(|to, s, _| s.count().map(|it| to.policy.duplicate_id_count = Some(it))),
    ),
    (
        "config-delete-queues",
        Applied(|to, s, _| {
            is_forced(s).map(|on| to.policy.automation.deletes_unconfigured_queues = on)
        }),
    ),
    (
        "config-delete-addresses",
        Applied(|to, s, _| {
            is_forced(s).map(|on| to.policy.automation.deletes_unconfigured_addresses = on)
        }),
    ),
    ("config-delete-diverts", Applied(delete_diverts)),
    (
        "enable-ingress-timestamp",
        Applied(|to, s, _| s.boolean().map(|on| to.policy.stamps_ingress = on)),
    ),
    (
        "page-size-bytes page-max-cache-size max-read-page-messages max-read-page-bytes
         prefetch-page-messages prefetch-page-bytes initial-queue-buffer-size",
        NotNeeded("each queue keeps a small window of its backlog in memory by itself"),
    ),
    ("max-size-bytes-reject-threshold", NotNeeded("no producer gets past a full address")),
    (
        "auto-create-jms-queues auto-delete-jms-queues auto-create-jms-topics
         auto-delete-jms-topics",
        NotNeeded("Artemis 2 ignores it too"),
    ),
    ("redistribution-delay", NotNeeded("it is for clusters")),
    (
        "message-counter-history-day-limit enable-metrics management-browse-page-size
         management-message-attribute-size-limit",
        NotNeeded("it tunes the management of Artemis"),
    ),
];

impl AddressDraft {
    pub fn new(policy: Policy) -> Self {
        let redelivery = RedeliveryPolicy {
            first_delay_ms: 0,
            delay_ms: 0,
            back_off_thousandths: 1000,
            max_delay_ms: None,
            jitter_percent: 0,
            max_redeliveries: None,
        };
        Self {
            policy,
            attributes: Vec::new(),
            pages: true,
            redelivery,
            min_time_to_live_ms: None,
            slow_threshold: None,
            slow_unit_ms: 1000,
            slow_period_ms: 5000,
            kills_slow: false,
        }
    }

    pub(super) fn finish(mut self) -> Policy {
        let RedeliveryPolicy { delay_ms, max_delay_ms, .. } = self.redelivery;
        self.policy.redelivery = (delay_ms > 0).then(|| RedeliveryPolicy {
            first_delay_ms: delay_ms,
            max_delay_ms: max_delay_ms.or(Some(delay_ms.saturating_mul(10))),
            ..self.redelivery
        });
        if let Some(threshold @ 1..) = self.slow_threshold {
            // The period must be long enough to hold one message.
            let period_ms = self.slow_period_ms.max(self.slow_unit_ms.div_ceil(threshold));
            let messages = threshold.saturating_mul(period_ms) / self.slow_unit_ms;
            self.policy.reports.slow_consumers = true;
            self.policy.slow_consumers = Some(SlowConsumerPolicy {
                slowness: Slowness::Rate { messages, period_ms },
                check_period_ms: SLOWNESS_CHECK_MS,
                max_duration_ms: self.kills_slow.then_some(0),
                max_count: None,
                closes_connection: true,
            });
        }
        self.policy.apply(&self.attributes);
        self.policy
    }

    fn dead(&mut self) -> Option<&mut DeadLetterTarget> {
        Some(&mut self.policy.dead_letters.target)
    }

    fn expired(&mut self) -> Option<&mut DeadLetterTarget> {
        self.policy.expired_target.as_mut()
    }

    fn limit_life(&mut self, limit: Option<TimeToLive>) {
        self.policy.time_to_live = limit.or(self.policy.time_to_live);
    }

    /// As in Artemis, such an address takes non-persistent messages too.
    fn target(&mut self, setting: &Setting) -> Result<DeadLetterTarget, String> {
        self.policy.dead_letters.takes_non_persistent = true;
        match setting.text.trim() {
            "" => Ok(DeadLetterTarget::Discard),
            _ => Ok(DeadLetterTarget::Address { name: name(setting)?, own_queues: None }),
        }
    }
}

fn dead_letter_address(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    to.target(s).map(|it| to.policy.dead_letters.target = it)
}

fn expiry_address(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    to.target(s).map(|it| to.policy.expired_target = Some(it))
}

fn own_queues(target: Option<&mut DeadLetterTarget>, switch: &Setting, prefix: &str) -> Outcome {
    let is_on = switch.boolean()?;
    if let Some(DeadLetterTarget::Address { own_queues, .. }) = target {
        *own_queues = is_on.then(|| (prefix.to_owned(), String::new()));
    }
    Ok(())
}

fn affix(target: Option<&mut DeadLetterTarget>, setting: &Setting) -> Outcome {
    let text = if setting.text.trim().is_empty() { String::new() } else { name(setting)? };
    if let Some(DeadLetterTarget::Address { own_queues: Some((prefix, suffix)), .. }) = target {
        *if setting.name.ends_with("prefix") { prefix } else { suffix } = text;
    }
    Ok(())
}

fn min_expiry(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let min_ms = s.milliseconds_or_never()?;
    to.min_time_to_live_ms = min_ms;
    to.limit_life(min_ms.map(|_| TimeToLive::Between { min_ms, max_ms: None }));
    Ok(())
}

fn max_expiry(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let (min_ms, max_ms) = (to.min_time_to_live_ms, s.milliseconds_or_never()?);
    to.limit_life(max_ms.map(|_| TimeToLive::Between { min_ms, max_ms }));
    Ok(())
}

fn jitter(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    match s.thousandths()? {
        thousandths @ ..=1000 => to.redelivery.jitter_percent = thousandths / 10,
        _ => return Err(s.invalid("is above 1; write a factor from 0 to 1")),
    }
    Ok(())
}

fn unrouted(to: &mut AddressDraft, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        to.policy.unrouted = Unrouted::DeadLettered;
    }
    Ok(())
}

fn full_policy(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let fail = Some(WhenFull::Fail { after_ms: 0 });
    (to.pages, to.policy.when_full, to.policy.drops_when_full) = s.one_of([
        ("page", (true, None, false)),
        ("block", (false, Some(WhenFull::Wait), false)),
        ("fail", (false, fail, false)),
        ("drop", (false, None, true)),
    ])?;
    to.policy.spools = to.pages;
    Ok(())
}

fn size(setting: &Setting) -> Result<Option<u64>, String> {
    (!setting.is_negative()).then(|| setting.size(0..=MAX_MEMORY_BYTES)).transpose()
}

fn max_size(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let bytes = size(s)?;
    match to.pages {
        true => {
            let least = BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES;
            to.policy.memory_limit_bytes = bytes.map(|it| it.max(least));
        }
        false => to.policy.max_size_bytes = bytes,
    }
    Ok(())
}

fn max_messages(to: &mut AddressDraft, s: &Setting, report: &mut Report) -> Outcome {
    let count = amount(s)?;
    if !to.pages {
        to.policy.max_messages = count;
    } else if count.is_some() {
        let notice =
            format!("`{}` counts only where a full address blocks, fails or drops", s.name);
        report.notice(s.at, notice);
    }
    Ok(())
}

fn page_limit(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let Policy { max_size_bytes, max_messages, .. } = &mut to.policy;
    let (limit, own) = if s.name.ends_with("bytes") {
        (size(s)?, max_size_bytes)
    } else {
        (amount(s)?, max_messages)
    };
    if to.pages {
        *own = limit;
    }
    Ok(())
}

fn page_full_policy(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let drops = s.one_of([("fail", false), ("drop", true)])?;
    if to.pages && to.policy.max_size_bytes.or(to.policy.max_messages).is_some() {
        to.policy.drops_when_full = drops;
        to.policy.when_full = (!drops).then_some(WhenFull::Fail { after_ms: 0 });
    }
    Ok(())
}

fn slow_unit(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    to.slow_unit_ms = s.one_of([
        ("messages_per_second", 1000),
        ("messages_per_minute", 60_000),
        ("messages_per_hour", 3_600_000),
        ("messages_per_day", 86_400_000),
    ])?;
    Ok(())
}

fn window(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    to.policy.consumer_window_bytes =
        Some(size(s)?.map_or(-1, |it| it.try_into().unwrap_or(i32::MAX)));
    Ok(())
}

fn default_attribute(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    attribute(s).map(|it| to.attributes.push(it))
}

fn retroactive(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    let count = s.count()?;
    to.policy.history = if count > 0 { HistoryLimit::Messages(count) } else { HistoryLimit::None };
    to.policy.has_lasting_history = count > 0;
    Ok(())
}

fn disk_full_policy(to: &mut AddressDraft, s: &Setting, _: &mut Report) -> Outcome {
    use WhenDiskFull::{Drop, Fail, Wait};
    let choice = s.one_of([("block", Wait), ("fail", Fail), ("drop", Drop)]);
    choice.map(|it| to.policy.when_disk_full = Some(it))
}

fn is_forced(setting: &Setting) -> Result<bool, String> {
    setting.one_of([("off", false), ("force", true)])
}

fn delete_diverts(_: &mut AddressDraft, s: &Setting, report: &mut Report) -> Outcome {
    if !is_forced(s)? {
        report.warn(s.at, "diverts are not stored, so one that leaves the file always ends");
    }
    Ok(())
}
