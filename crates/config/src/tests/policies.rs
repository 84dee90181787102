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

fn entries(entries: &str) -> Case {
    map(&format!("<policyEntries>{entries}</policyEntries>"))
}

fn default_entry(attributes: &str, children: &str) -> Case {
    map(&format!("<defaultEntry><policyEntry {attributes}>{children}</policyEntry></defaultEntry>"))
}

fn dead_letters(strategy: &str) -> Case {
    default_entry("", &format!("<deadLetterStrategy>{strategy}</deadLetterStrategy>"))
}

fn limit(attributes: &str) -> Case {
    let limit = format!("<constantPendingMessageLimitStrategy {attributes}/>");
    default_entry(
        "",
        &format!("<pendingMessageLimitStrategy>{limit}</pendingMessageLimitStrategy>"),
    )
}

fn policy(keys: &str) -> Case {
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
fn pending_limit_of_zero_keeps_nothing_and_of_minus_one_everything() {
    for (value, field) in [(9, "pending_limit: Some(9)"), (0, "pending_limit: Some(0)"), (-1, "")] {
        let expected = [&*format!("policy Everything [{field}]")];
        check(limit(&format!("limit='{value}'")), &expected);
        check(policy(&format!("pending_limit = {value}")), &expected);
    }
    check(limit(""), &["policy Everything []"]);
}

#[test]
fn both_dialects_set_dead_letters() {
    for (strategy, keys, fields) in [
        ("<sharedDeadLetterStrategy/>", "target = 'shared'", ""),
        ("<discarding/>", "target = 'discard'", "target: Discard"),
        ("<sharedDeadLetterStrategy deadLetterQueue='d'/>", "queue = 'd'", "target: Shared('d')"),
        (
            "<sharedDeadLetterStrategy processExpired='false' processNonPersistent='true' \
             expiration='5'><deadLetterQueue><queue physicalName='d'/></deadLetterQueue>\
             </sharedDeadLetterStrategy>",
            "queue='d'\ninclude_expired=false\ninclude_non_persistent=true\ntime_to_live_ms=5",
            "target: Shared('d'), takes_expired: false, takes_non_persistent: true, \
             time_to_live_ms: 5",
        ),
        (
            "<individualDeadLetterStrategy useQueueForQueueMessages='true'/>",
            "target = 'individual'",
            "target: Individual {, queue_prefix: 'ActiveMQ.DLQ.Queue.', queue_suffix: '', \
             topic_prefix: 'ActiveMQ.DLQ.Topic.', topic_suffix: ''",
        ),
        (
            "<individualDeadLetterStrategy queuePrefix='' queueSuffix='.q' topicPrefix='t.' \
             topicSuffix='.t'/>",
            "queue_prefix=''\nqueue_suffix='.q'\ntopic_prefix='t.'\ntopic_suffix='.t'\n\
             target='individual'",
            "target: Individual {, queue_prefix: '', queue_suffix: '.q', topic_prefix: 't.', \
             topic_suffix: '.t'",
        ),
    ] {
        let expected = [&*format!("policy Everything [{fields}]")];
        check(dead_letters(strategy), &expected);
        check(policy(&format!("[policy.dead_letters]\n{keys}")), &expected);
    }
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
fn wrong_policies_are_refused() {
    let individual = |it: &str| dead_letters(&format!("<individualDeadLetterStrategy {it}/>"));
    let twice = "<policyEntry topic='>'/><policyEntry topic='>' topicPrefetch='1'/>";
    let many = (0..1025).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let priority = "<dispatchPolicy><priorityDispatchPolicy/></dispatchPolicy>";
    for (case, expected) in [
        (entries("<policyEntry/>"), "names no destination"),
        (entries("<policyEntry queue='a' topic='a'/>"), "write a policy for each"),
        (entries("<policyEntry tempQueue='false'/>"), "selects nothing"),
        (entries("<policyEntry queue=','/>"), "names nothing"),
        (entries("<policyEntry queue='a.>.b'/>"), "goes on after a `>`"),
        (entries("<policyEntry queue='a,topic://b'/>"), "write the name alone"),
        (entries(twice), "merge the two"),
        (entries(&format!("<policyEntry queue='{many}'/>")), "more than 1024 names"),
        (default_entry("producerFlowControl='false'", ""), "is not supported yet"),
        (default_entry("gcInactiveDestinations='true'", ""), "is not supported yet"),
        (default_entry("memoryLimit='1mb'", ""), "is not supported yet"),
        (default_entry("queuePrefetch='-1'", ""), "from 0 to 2147483647"),
        (default_entry("prioritisedMessages='true'", ""), "did you mean `prioritizedMessages`?"),
        (default_entry("", "<slowConsumerStrategy/>"), "is not supported yet"),
        (default_entry("", priority), "is not supported yet"),
        (limit("limit='-2'"), "out of range"),
        (dead_letters(""), "<deadLetterStrategy> is empty"),
        (dead_letters("<discarding/><sharedDeadLetterStrategy/>"), "takes one element"),
        (dead_letters("<sharedDeadLetterStrategy deadLetterQueue='#d'/>"), "Spring bean"),
        (individual("useQueueForTopicMessages='false'"), "is not supported yet"),
        (individual("queuePrefix=''"), "its own dead-letter queue"),
        (individual("queuePrefix='*.'"), "has a wildcard"),
        (individual("topicSuffix=',a'"), "has a comma"),
        (policy(&format!("queue = '{many}'")), "more than 1024 names"),
        (policy("dead_letters.target = 'none'"), "write shared, individual or discard"),
        (policy("dead_letters.queue_prefix = 'a'"), "needs target = \"individual\""),
        (policy("dead_letters = {target='discard', queue='a'}"), "needs target = \"shared\""),
        (policy("dead_letters = 'discard'"), "is not a table"),
        (policy("time_to_live_ms = 1"), "move it under [policy.dead_letters]"),
        (toml("\nprioritized = true"), "move it under [[policy]]"),
        (toml("\npolicy = 1"), "is not a table"),
    ] {
        check(case, &[&format!("refused … :2: … {expected}")]);
    }
}
