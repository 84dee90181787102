use ferrymq_broker::PluginSettings::{self, *};
use ferrymq_broker::{
    DiscardSettings, LoggingSettings, RedeliveryPolicy, RedeliverySettings, Scope,
    TimeStampingSettings,
};

use super::*;

fn elements(plugins: &str) -> Case {
    broker("schedulerSupport='true'", &format!("<plugins>{plugins}</plugins>"))
}

/// A plugin on line 2.
fn table(kind: &str, keys: &str) -> Case {
    toml(&format!("\nplugin = [{{type = '{kind}', {keys}}}]"))
}

fn redelivery(attributes: &str, entries: &str) -> Case {
    let map = "redeliveryPolicyMap";
    let map = format!("<{map}><{map}>{entries}</{map}></{map}>");
    elements(&format!("<redeliveryPlugin {attributes}>{map}</redeliveryPlugin>"))
}

fn default_redelivery(attributes: &str) -> Case {
    redelivery("", &format!("<defaultEntry><redeliveryPolicy {attributes}/></defaultEntry>"))
}

#[track_caller]
fn both_give(cases: [Case; 2], expected: PluginSettings) {
    for case in cases {
        assert_eq!(settings(case).plugins, std::slice::from_ref(&expected));
    }
}

#[test]
fn defaults_are_the_same_in_both_dialects() {
    for (element, kind, expected) in [
        ("statisticsBrokerPlugin", "statistics", Statistics),
        ("redeliveryPlugin", "redelivery", Redelivery(Default::default())),
        ("timeStampingBrokerPlugin", "time_stamping", TimeStamping(Default::default())),
        ("loggingBrokerPlugin", "logging", Logging(Default::default())),
        (
            "discardingDLQBrokerPlugin",
            "discard_dead_letters",
            DiscardDeadLetters(Default::default()),
        ),
        ("traceBrokerPathPlugin", "trace_path", TracePath { property: "BrokerPath".to_owned() }),
        ("destinationsPlugin", "destinations", Destinations { file: None }),
    ] {
        both_give([elements(&format!("<{element}/>")), table(kind, "")], expected);
    }
}

#[test]
fn both_dialects_set_every_field() {
    let logging = |connections, others| LoggingSettings {
        connections,
        consumers: others,
        producers: others,
        transactions: others,
        internals: others,
    };
    let others = "consumers=true, producers=true, transactions=true, internals=true";
    for (element, kind, keys, expected) in [
        (
            "timeStampingBrokerPlugin zeroExpirationOverride='1' ttlCeiling='2' futureOnly='true'",
            "time_stamping",
            "default_time_to_live_ms=1, max_time_to_live_ms=2, only_extend=true",
            TimeStamping(TimeStampingSettings {
                default_time_to_live_ms: Some(1),
                max_time_to_live_ms: Some(2),
                only_extends: true,
            }),
        ),
        (
            "loggingBrokerPlugin logConnectionEvents='false' logSessionEvents='false' \
             logConsumerEvents='1' logProducerEvents='1' logTransactionEvents='1' \
             logInternalEvents='1'",
            "logging",
            &*format!("connections=false, {others}"),
            Logging(logging(false, true)),
        ),
        (
            "loggingBrokerPlugin logAll='true' logConnectionEvents='false'",
            "logging",
            others,
            Logging(logging(true, true)),
        ),
        (
            r"discardingDLQBrokerPlugin dropAll='false' dropTemporaryTopics='false'
              dropOnly='a\..*  b' reportInterval='5'",
            "discard_dead_letters",
            r"temporary_queues=true, patterns=['a\..*', 'b'], report_interval=5",
            DiscardDeadLetters(DiscardSettings {
                all: false,
                of_temporary_queues: true,
                of_temporary_topics: false,
                of_names: vec![r"a\..*".to_owned(), "b".to_owned()],
                report_interval: 5,
            }),
        ),
        (
            "discardingDLQBrokerPlugin dropAll='false' dropTemporaryQueues='false'",
            "discard_dead_letters",
            "all=false, temporary_topics=true",
            DiscardDeadLetters(DiscardSettings {
                all: false,
                of_temporary_queues: false,
                ..Default::default()
            }),
        ),
        (
            "forcePersistencyModeBrokerPlugin",
            "force_persistence",
            "persistent=false",
            ForcePersistence { is_persistent: false },
        ),
        (
            "forcePersistencyModeBrokerPlugin persistenceFlag='true'",
            "force_persistence",
            "persistent=true",
            ForcePersistence { is_persistent: true },
        ),
        (
            "traceBrokerPathPlugin stampProperty='route'",
            "trace_path",
            "property='route'",
            TracePath { property: "route".to_owned() },
        ),
    ] {
        both_give([elements(&format!("<{element}/>")), table(kind, keys)], expected);
    }
}

#[test]
fn destinations_file_can_be_named() {
    let cases = [
        elements("<destinationsPlugin location='file:/list'/>"),
        table("destinations", "file='/list'"),
    ];
    both_give(cases, Destinations { file: Some("/list".into()) });
}

#[test]
fn last_in_xml_and_first_in_toml_sees_a_message_first() {
    for case in [
        elements("<statisticsBrokerPlugin/><destinationsPlugin/>"),
        toml("plugin = [{type = 'destinations'}, {type = 'statistics'}]"),
    ] {
        assert_eq!(settings(case).plugins, [Destinations { file: None }, Statistics]);
    }
}

#[test]
fn redelivery_policies() {
    let policy = RedeliveryPolicy::default;
    for (attributes, keys, expected) in [
        (
            "maximumRedeliveries='-1' initialRedeliveryDelay='1' redeliveryDelay='2'",
            "max_redeliveries=-1, first_delay_ms=1, delay_ms=2",
            RedeliveryPolicy { max_redeliveries: None, first_delay_ms: 1, delay_ms: 2, ..policy() },
        ),
        (
            "useExponentialBackOff='true' useCollisionAvoidance='true'",
            "back_off=5, jitter_percent=15",
            RedeliveryPolicy { back_off_thousandths: 5000, jitter_percent: 15, ..policy() },
        ),
        (
            "maximumRedeliveryDelay='1300' backOffMultiplier='1.25' useExponentialBackOff='true'",
            "max_delay_ms=1300, back_off=1.25",
            RedeliveryPolicy { back_off_thousandths: 1250, max_delay_ms: Some(1300), ..policy() },
        ),
        (
            "collisionAvoidancePercent='40' useCollisionAvoidance='true'",
            "jitter_percent=40",
            RedeliveryPolicy { jitter_percent: 40, ..policy() },
        ),
    ] {
        let rules = vec![(Scope::Everything, expected)];
        both_give(
            [default_redelivery(attributes), table("redelivery", &format!("policy=[{{{keys}}}]"))],
            Redelivery(RedeliverySettings { rules, ..Default::default() }),
        );
    }
}

#[test]
fn redelivery_rules_are_sorted_and_may_drop_the_rest() {
    let entries = "<redeliveryPolicyEntries><redeliveryPolicy queue='>'/>\
                   <redeliveryPolicy queue='a'/></redeliveryPolicyEntries>";
    let rules = ["a", ">"].map(|name| (Scope::Queues(name.to_owned()), Default::default()));
    for (attribute, key, passes_on_uncovered) in [
        ("fallbackToDeadLetter", "dead_letter_uncovered", false),
        ("sendToDlqIfMaxRetriesExceeded", "dead_letter_exhausted", true),
    ] {
        let keys = format!("{key}=false, policy=[{{queue='a'}}, {{queue='>'}}]");
        both_give(
            [redelivery(&format!("{attribute}='false'"), entries), table("redelivery", &keys)],
            Redelivery(RedeliverySettings {
                rules: rules.to_vec(),
                passes_on_uncovered,
                passes_on_exhausted: !passes_on_uncovered,
            }),
        );
    }
}

#[test]
fn setting_that_cannot_take_effect_gets_a_notice() {
    for (case, notice) in [
        (elements("<redeliveryPlugin/>"), "has no policy"),
        (default_redelivery("backOffMultiplier='2'"), "`useExponentialBackOff` is false"),
        (default_redelivery("collisionAvoidancePercent='2'"), "`useCollisionAvoidance` is false"),
        (table("redelivery", "policy.max_delay_ms=5"), "the delay does not grow"),
        (table("redelivery", "policy={back_off=2, max_delay_ms=5}"), "raised to the delay"),
        (elements("<discardingDLQBrokerPlugin dropOnly='a b'/>"), "drops all dead letters"),
    ] {
        check(case, &[&format!("notice … :2: … {notice}")]);
    }
}

#[test]
fn logging_sessions_gets_a_notice() {
    let logging = |on| elements(&format!("<loggingBrokerPlugin logSessionEvents='{on}'/>"));
    check(logging(true), &["notice … sessions are not logged"]);
    check(logging(false), &[]);
}

#[test]
fn wrong_plugins_are_refused() {
    let plugins = |attributes, it: &str| broker(attributes, &format!("<plugins>{it}</plugins>"));
    let patterns = format!("patterns=[{}]", "'a',".repeat(66));
    for (case, expected) in [
        (plugins("", "<redeliveryPlugin/>"), "set schedulerSupport=\"true\""),
        (toml("scheduler.enabled = false\nplugin.type = 'redelivery'"), "needs the scheduler"),
        (elements("<ownSecurityPlugin/>"), "only if clients may connect without"),
        (elements("<statisticBrokerPlugin/>"), "did you mean `statisticsBrokerPlugin`?"),
        (elements("<loggingBrokerPlugin/><loggingBrokerPlugin/>"), "is given twice"),
        (elements("<loggingBrokerPlugin logSessionEvents='maybe'/>"), "is not a boolean"),
        (elements("<discardingDLQBrokerPlugin dropOnly='a('/>"), "not a regular expression"),
        (default_redelivery("maximumRedeliveries='-2'"), "out of range"),
        (table("statistic", ""), "write statistics, redelivery, … or wasm"),
        (table("statistics", "colour=1"), "`plugin.colour` is not known"),
        (table("force_persistence", ""), "has no `persistent`"),
        (table("trace_path", "property=''"), "is empty"),
        (table("discard_dead_letters", &patterns), "more than 64 patterns"),
        (table("redelivery", "policy.jitter_percent=101"), "from 0 to 100"),
        (table("redelivery", "policy=[{}, {queue='a'}]"), "would never apply to `a`"),
        (table("redelivery", "delay_ms=1"), "move it under [[plugin.policy]]"),
        (toml("\n[[plugin]]"), "has no `type`"),
        (toml("\nplugin = [{type='logging'}, {type='logging'}]"), "has the same type"),
    ] {
        check(case, &[&format!("refused … :2: … {expected}")]);
    }
}
