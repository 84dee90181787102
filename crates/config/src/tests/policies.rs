use ferrymq_broker::{Policy, PolicyRule};

use super::*;

/// A rule's scope, and then each of its fields that differs from the default.
pub(super) fn describe_rule(rule: &PolicyRule) -> String {
    let (fields, defaults) = (format!("{:#?}", rule.policy), format!("{:#?}", Policy::default()));
    let one_per_line = |text: String| -> Vec<String> {
        let lines = text.lines().map(|line| line.trim().trim_end_matches(','));
        let joined = lines.collect::<Vec<_>>().join("\n").replace("(\n", "(").replace("\n)", ")");
        joined.lines().filter(|line| *line != "}").map(str::to_owned).collect()
    };
    let (mut fields, defaults) = (one_per_line(fields), one_per_line(defaults));
    fields.retain(|field| !defaults.contains(field));
    format!("policy {:?} [{}]", rule.scope, fields.join(", ")).replace('"', "'")
}

fn map(children: &str) -> Case {
    broker("", &format!("<destinationPolicy><policyMap>{children}</policyMap></destinationPolicy>"))
}

pub(super) fn entries(entries: &str) -> Case {
    map(&format!("<policyEntries>{entries}</policyEntries>"))
}

pub(super) fn default_entry(attributes: &str, children: &str) -> Case {
    map(&format!("<defaultEntry><policyEntry {attributes}>{children}</policyEntry></defaultEntry>"))
}

fn dead_letters(strategy: &str) -> Case {
    default_entry("", &format!("<deadLetterStrategy>{strategy}</deadLetterStrategy>"))
}

pub(super) fn policy(keys: &str) -> Case {
    toml(&format!("[[policy]]\n{keys}"))
}

#[test]
fn both_dialects_set_every_field() {
    for row in [
        "prioritizedMessages prioritized true is_prioritized: true",
        "strictOrderDispatch strict_order_dispatch true has_strict_order_dispatch: true",
        "allConsumersExclusiveByDefault all_consumers_exclusive 1 are_all_consumers_exclusive: true",
        "useConsumerPriority consumer_priority false uses_consumer_priority: false",
        "consumersBeforeDispatchStarts consumers_before_dispatch 2 consumers_before_dispatch: 2",
        "timeBeforeDispatchStarts time_before_dispatch_ms 50 time_before_dispatch_ms: 50",
        "expireMessagesPeriod expiry_period_ms 7 expiry_period_ms: 7",
        "expireMessagesPeriod expiry_period_ms -1 expiry_period_ms: 0",
        "queuePrefetch queue_prefetch 0 queue_prefetch: Some(0)",
        "queueBrowserPrefetch browser_prefetch 2 browser_prefetch: Some(2)",
        "topicPrefetch topic_prefetch 3 topic_prefetch: Some(3)",
        "durableTopicPrefetch durable_topic_prefetch 4 durable_topic_prefetch: Some(4)",
        "memoryLimit memory_limit 65536 memory_limit_bytes: Some(65536)",
        "producerFlowControl flow_control false has_flow_control: false",
        "alwaysRetroactive always_retroactive true is_always_retroactive: true",
        "advisoryForDelivery advisories.arrived true arrived: true",
        "advisoryForDispatched advisories.dispatched true dispatched: true",
        "advisoryForConsumed advisories.consumed true consumed: true",
        "advisoryForDiscardingMessages advisories.evicted true evicted: true",
        "sendAdvisoryIfNoConsumers advisories.no_consumers true no_consumers: true",
        "advisoryForSlowConsumers advisories.slow_consumers true slow_consumers: true",
        "advisoryForFastProducers advisories.fast_producers true fast_producers: true",
        "advisoryWhenFull advisories.full true full: true",
        "includeBodyForAdvisory advisories.include_body true with_bodies: true",
    ] {
        let [attribute, key, value, field] = row.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let expected = [&*format!("policy Everything [{field}]")];
        check(default_entry(&format!("{attribute}='{value}'"), ""), &expected);
        check(policy(&format!("{key} = {value}")), &expected);
    }
}

#[test]
fn memory_limit_is_adjusted_only_with_a_notice() {
    let limit = |size: &str| default_entry(&format!("memoryLimit='{size}'"), "");
    check(limit("1 mb"), &["policy … Some(1048576)"]);
    check(limit("0"), &["policy Everything []"]);
    check(limit("1kb"), &["policy … Some(16384)", "notice … raised to the least, 16 KiB"]);
    check(limit("2gb"), &["policy … Some(2147483648)", "notice … above the broker's limit"]);
    check(policy("memory_limit = '1kb'"), &["refused … write at least 16 KiB"]);
    let raised = toml("[[policy]]\nmemory_limit = '2gb'\n[memory]\nlimit = '4gb'");
    check(raised, &["limit 4294967296.", "policy … Some(2147483648)"]);
}

#[test]
fn inactive_destinations_need_a_timeout_and_a_check() {
    let checked = |attributes: &str| {
        let entry = format!("<defaultEntry><policyEntry {attributes}/></defaultEntry>");
        let map = format!("<destinationPolicy><policyMap>{entry}</policyMap></destinationPolicy>");
        broker("schedulePeriodForDestinationPurge='1'", &map)
    };
    let five = ["policy Everything [inactive_timeout_ms: Some(5)]"];
    check(checked("inactiveTimeoutBeforeGC='5' gcInactiveDestinations='true'"), &five);
    check(checked("inactiveTimoutBeforeGC='5' gcInactiveDestinations='true'"), &five);
    check(policy("inactive_timeout_ms = 5"), &five);
    check(policy("inactive_timeout_ms = -1"), &["policy Everything []"]);
    check(checked("gcInactiveDestinations='true'"), &["policy … Some(60000)"]);
    check(checked("inactiveTimeoutBeforeGC='5'"), &["policy … []", "notice … is false"]);
    check(
        default_entry("gcInactiveDestinations='true'", ""),
        &["policy", "notice … set `schedulePeriodForDestinationPurge` above 0"],
    );
    check(
        toml("inactive_check_period_ms = 0\n[[policy]]\ninactive_timeout_ms = 5"),
        &["policy", "notice … set `inactive_check_period_ms` above 0"],
    );
}

#[test]
fn priority_recipe_loads() {
    let recipe = "<policyEntry queue='>' prioritizedMessages='true' useCache='false' \
                  expireMessagesPeriod='0' queuePrefetch='1' producerFlowControl='true'/>";
    let rule =
        "policy Queues('>') [is_prioritized: true, expiry_period_ms: 0, queue_prefetch: Some(1)]";
    check(entries(recipe), &[rule, "notice … `useCache` on <policyEntry> is not needed"]);
}

#[test]
fn setting_that_cannot_take_effect_gets_a_notice() {
    let dispatch = "<dispatchPolicy><strictOrderDispatchPolicy/></dispatchPolicy>\
        <messageEvictionStrategy><oldestMessageEvictionStrategy/></messageEvictionStrategy>";
    for (case, rule, notice) in [
        (entries("<policyEntry topic='a' strictOrderDispatch='true'/>"), "[]", "only for queues"),
        (policy("queue = 'a'\npending_limit = 1"), "[]", "only for topics"),
        (policy("queue = 'a'\nhistory_messages = 1"), "[]", "only for topics"),
        (toml("advisories.enabled = false\n[[policy]]\nadvisories.full = true"), "[full", "off"),
        (default_entry("queue='>'", ""), "Everything []", "for every queue and topic"),
        (default_entry("", dispatch), "[]", "all see one order"),
        (dead_letters("<discarding expiration='1'/>"), "[target: Discard]", "are discarded"),
    ] {
        check(case, &[&format!("policy … {rule}"), &format!("notice … not needed … {notice}")]);
    }
}

#[test]
fn entries_are_sorted_as_classic_chooses() {
    for (winner, loser) in [
        ("a.b", "a.*"),
        ("a.b", "!,a.b"),
        ("a", "a.>"),
        ("a.>", ">"),
        ("a.b.>", "a.>"),
        ("a.b.*", "*.*.*"),
        ("a.*.c", "a.b.*"),
        ("*.b", "a.>"),
        ("a.*", "a.b.>"),
        // A list is compared by its whole text.
        ("z,a.b", ">"),
        ("a.b,z", "a.>"),
        ("a.>", "z,a.b"),
        // Classic may choose either of these.
        ("a.*", "a.>"),
        ("a.b.>", "a.*.>"),
        ("a.b.>", "*.>"),
    ] {
        let winner = format!("<policyEntry queue='{winner}' queuePrefetch='1'/>");
        let loser = format!("<policyEntry queue='{loser}'/>");
        for both in [format!("{winner}{loser}"), format!("{loser}{winner}")] {
            let rules = outcome(&entries(&both)).unwrap();
            let mut overlapping = rules.iter().filter(|rule| !rule.contains("('z')"));
            assert!(overlapping.next().unwrap().contains("Some(1)"), "{both}: {rules:?}");
        }
    }
}

#[test]
fn entries_with_no_fixed_order_get_a_notice() {
    let circle = ["a.b.*", "*.b.*", "a.*.c"].map(|it| format!("<policyEntry queue='{it}'/>"));
    let expected =
        ["policy … a.b.*", "policy … *.b.*", "policy … a.*.c", "notice … no fixed order"];
    check(entries(&circle.concat()), &expected);
}

#[test]
fn every_scope_can_be_selected() {
    let expected = [
        "policy TemporaryQueues",
        "policy TemporaryTopics",
        "policy Topics('a.>')",
        "policy Topics('b')",
        "policy Queues('>')",
        "policy Everything",
    ];
    let children = "<defaultEntry><policyEntry/></defaultEntry><policyEntries>\
        <policyEntry tempQueue='true'/><policyEntry tempTopic='true'/>\
        <policyEntry topic='a.>, b,'/><policyEntry queue='>'/><policyEntry queue='>'/>\
        </policyEntries>";
    check(map(children), &expected);
    let tables = "policy = [{temporary_queues=true}, {temporary_topics=true}, {topic='a.>, b,'}, \
                  {queue='>'}, {}]";
    check(toml(tables), &expected);
}

#[test]
fn toml_policy_behind_a_wider_one_is_refused() {
    let pair = |a, b| toml(&format!("[[policy]]\n{a}\n[[policy]]\n{b}"));
    for (a, b) in [("queue='a.>'", "queue='a'"), ("topic='*.b'", "topic='a.b'"), ("", "queue='a'")]
    {
        check(pair(a, b), &["refused … :4: … would never apply to"]);
    }
    for (a, b) in [("queue='a.*'", "queue='a.>'"), ("queue='>'", "topic='a'"), ("queue='>'", "")] {
        check(pair(a, b), &["policy Queues", "policy"]);
    }
    check(pair("queeu='a'", "queue='b'"), &["refused … did you mean `queue`?"]);
}

#[test]
fn audit_settings_get_a_notice() {
    for (strategy, notice) in [
        ("sharedDeadLetterStrategy", "notice … FerryMQ keeps every dead letter"),
        ("individualDeadLetterStrategy", "notice … FerryMQ keeps every dead letter"),
        ("discarding", "notice … every dead letter is discarded"),
    ] {
        check(dead_letters(&format!("<{strategy} enableAudit='true'/>")), &["policy", notice]);
        check(dead_letters(&format!("<{strategy} enableAudit='false'/>")), &["policy"]);
    }
    for name in ["maxAuditDepth", "maxProducersToAudit"] {
        let expected = ["policy", &format!("notice … `{name}` … is not needed")];
        check(default_entry(&format!("{name}='64'"), ""), &expected);
        check(dead_letters(&format!("<sharedDeadLetterStrategy {name}='64'/>")), &expected);
    }
}

#[test]
fn the_first_of_two_entries_for_one_name_applies() {
    let twice =
        "<policyEntry topic='>' topicPrefetch='1'/><policyEntry topic='>' topicPrefetch='2'/>";
    check(entries(twice), &["policy … Some(1)", "warning … :2: … passed over … merge the two"]);
}

#[test]
fn wrong_policies_are_refused() {
    let individual = |it: &str| dead_letters(&format!("<individualDeadLetterStrategy {it}/>"));
    let many = (0..1025).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let priority = "<dispatchPolicy><priorityDispatchPolicy/></dispatchPolicy>";
    for (case, expected) in [
        (entries("<policyEntry/>"), "names no destination"),
        (entries("<policyEntry queue='a' topic='a'/>"), "write a policy for each"),
        (entries("<policyEntry tempQueue='false'/>"), "selects nothing"),
        (entries("<policyEntry queue=','/>"), "names nothing"),
        (entries("<policyEntry queue='a.>.b'/>"), "goes on after a `>`"),
        (entries("<policyEntry queue='a,topic://b'/>"), "write the name alone"),
        (entries(&format!("<policyEntry queue='{many}'/>")), "more than 1024 names"),
        (default_entry("enableAudit='false'", ""), "is not supported yet; set it to true"),
        (default_entry("persistJMSRedelivered='true'", ""), "is not supported yet"),
        (default_entry("memoryLimit='lots'", ""), "is not a size"),
        (default_entry("queuePrefetch='-1'", ""), "from 0 to 2147483647"),
        (default_entry("prioritisedMessages='true'", ""), "did you mean `prioritizedMessages`?"),
        (default_entry("", "<pendingQueuePolicy><bean/></pendingQueuePolicy>"), "Java class"),
        (default_entry("", priority), "is not supported yet"),
        (dead_letters(""), "<deadLetterStrategy> is empty"),
        (dead_letters("<discarding/><sharedDeadLetterStrategy/>"), "takes one element"),
        (
            dead_letters("<sharedDeadLetterStrategy deadLetterQueue='#d'/>"),
            "no bean has the id `d`",
        ),
        (individual("enableAudit='maybe'"), "is not a boolean"),
        (individual("queuePrefix=''"), "its own dead-letter queue"),
        (individual("queuePrefix='*.'"), "has a wildcard"),
        (individual("topicSuffix=',a'"), "has a comma"),
        (policy(&format!("queue = '{many}'")), "more than 1024 names"),
        (policy("dead_letters.target = 'none'"), "write shared, individual or discard"),
        (policy("dead_letters.queue_prefix = 'a'"), "needs target = \"individual\""),
        (policy("dead_letters = {target='discard', queue='a'}"), "needs target = \"shared\""),
        (policy("dead_letters = {queue='a', topic='b'}"), "together with `queue`; keep one"),
        (policy("dead_letters.from_queues_to = 'topic'"), "needs target = \"individual\""),
        (policy("dead_letters.from_queues_to = 'file'"), "write queue or topic"),
        (policy("dead_letters = 'discard'"), "is not a table"),
        (policy("time_to_live_ms = 1"), "move it under [policy.dead_letters]"),
        (toml("\nprioritized = true"), "move it under [[policy]]"),
        (toml("\npolicy = 1"), "is not a table"),
    ] {
        check(case, &[&format!("refused … :2: … {expected}")]);
    }
}
