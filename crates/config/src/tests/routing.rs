use ferrymq_broker::{Composite, Forward, Keeps, Mirror, RoutingRule, VirtualTopic};
use ferrymq_message::Destination;

use super::*;

fn interceptors(attributes: &str, children: &str) -> Case {
    broker(attributes, &format!("<destinationInterceptors>{children}</destinationInterceptors>"))
}

fn virtual_destinations(children: &str) -> Case {
    let list = format!("<virtualDestinations>{children}</virtualDestinations>");
    interceptors(
        "",
        &format!("<virtualDestinationInterceptor>{list}</virtualDestinationInterceptor>"),
    )
}

fn composite(attributes: &str, forwards: &str) -> Case {
    let forwards = format!("<forwardTo>{forwards}</forwardTo>");
    virtual_destinations(&format!("<compositeQueue {attributes}>{forwards}</compositeQueue>"))
}

/// A rule that starts on line 2, in a file without the default one.
fn rule(name: &str, keys: &str) -> Case {
    toml(&format!("virtual_topics = false\n{name} = [{{{keys}}}]"))
}

fn virtual_topic(topics: &str) -> RoutingRule {
    RoutingRule::VirtualTopic(VirtualTopic { topics: topics.to_owned(), ..Default::default() })
}

#[track_caller]
fn all_give<const N: usize>(cases: [Case; N], expected: &[RoutingRule]) {
    for case in cases {
        assert_eq!(settings(case).routing, expected);
    }
}

#[test]
fn virtual_topics() {
    let expected = VirtualTopic {
        topics: "a.>".to_owned(),
        prefix: "In.*.".to_owned(),
        suffix: ".copy".to_owned(),
        is_selector_aware: true,
        renames: false,
        skips_full_queues: true,
    };
    let element = "<virtualTopic name='a.>' prefix='In.*.' postfix='.copy' selectorAware='true' \
                   setOriginalDestination='false' dropOnResourceLimit='true'/>";
    let keys = "topic='a.>', prefix='In.*.', suffix='.copy', selector_aware=true, \
                rename_destination=false, skip_full_queues=true";
    let cases = [virtual_destinations(element), rule("virtual_topic", keys)];
    all_give(cases, &[RoutingRule::VirtualTopic(expected)]);
    all_give([virtual_destinations("<virtualTopic/>")], &[virtual_topic(">")]);
    all_give([rule("virtual_topic", "")], &[virtual_topic("VirtualTopic.>")]);
    let list = rule("virtual_topic", "topic = 'a.b, a.*, c'");
    all_give([list], &[virtual_topic("a.*"), virtual_topic("c")]);
}

#[test]
fn own_rules_replace_the_default_virtual_topic() {
    let (default, own) = (virtual_topic("VirtualTopic.>"), "[[virtual_topic]]\ntopic = 'a'");
    all_give([toml(own), virtual_destinations("<virtualTopic name='a'/>")], &[virtual_topic("a")]);
    let both = toml(&format!("virtual_topics = true\n{own}"));
    all_give([both], &[default.clone(), virtual_topic("a")]);
    all_give([toml("[[mirror]]")], &[default, RoutingRule::Mirror(Mirror::default())]);
    all_give([interceptors("", "")], &[]);
    check(interceptors("useVirtualTopics='true'", ""), &["notice … replaces the rule"]);
}

#[test]
fn composites() {
    let elements = "<queue physicalName='q'/><topic physicalName='t'/>\
                    <filteredDestination selector='n > 1' topic='big'/>";
    let tables = "forward = [{queue='q'}, {topic='t'}, {topic='big', selector='n > 1'}]";
    let forwards = vec![
        Forward { to: Destination::anycast("q"), selector: None },
        Forward { to: Destination::multicast("t"), selector: None },
        Forward { to: Destination::multicast("big"), selector: Some("n > 1".to_owned()) },
    ];
    let expected = |from, keeps| {
        [RoutingRule::Composite(Composite { from, forwards: forwards.clone(), keeps })]
    };
    for (attributes, key, keeps) in [
        ("", "", Keeps::Nothing),
        ("forwardOnly='false'", "keep='everything',", Keeps::Everything),
        (
            "sendWhenNotMatched='true' forwardOnly='false'",
            "keep='unforwarded',",
            Keeps::WhatIsNotForwarded,
        ),
    ] {
        let xml = composite(&format!("name='a.>' {attributes}"), elements);
        let toml = rule("composite", &format!("queue='a.>', {key} {tables}"));
        all_give([xml, toml], &expected(Destination::anycast("a.>"), keeps));
    }
    let topic =
        format!("<compositeTopic name='a'><forwardTo>{elements}</forwardTo></compositeTopic>");
    let cases = [virtual_destinations(&topic), rule("composite", &format!("topic='a', {tables}"))];
    all_give(cases, &expected(Destination::multicast("a"), Keeps::Nothing));
}

#[test]
fn mirrors() {
    let mirror = |prefix: &str, suffix: &str, includes_temporary| {
        let (prefix, suffix) = (prefix.to_owned(), suffix.to_owned());
        [RoutingRule::Mirror(Mirror { prefix, suffix, includes_temporary })]
    };
    let element = "<mirroredQueue prefix='' postfix='.seen'/>";
    let keys = "prefix='', suffix='.seen'";
    let with_temporary = rule("mirror", &format!("{keys}, include_temporary=true"));
    all_give([interceptors("", element), with_temporary], &mirror("", ".seen", true));
    let without = interceptors("useTempMirroredQueues='false'", element);
    all_give([without, rule("mirror", keys)], &mirror("", ".seen", false));
    let switch = broker("useMirroredQueues='true' useVirtualTopics='false'", "");
    all_give([switch], &mirror("VirtualTopic.Mirror.", "", true));
}

#[test]
fn rule_that_changes_nothing_or_drops_everything_gets_a_notice() {
    for (case, notice) in [
        (virtual_destinations("<virtualTopic/><virtualTopic/>"), "repeats an earlier one"),
        (virtual_destinations("<virtualTopic transactedSend='true'/>"), "one atomic write"),
        (broker("useTempMirroredQueues='true'", ""), "no queue is mirrored"),
        (composite("name='a'", ""), "drops every message"),
        (rule("composite", "queue='a', forward=[]"), "drops every message"),
    ] {
        check(case, &[&format!("notice … {notice}")]);
    }
}

#[test]
fn wrong_rules_are_refused() {
    let topic = |attributes: &str| virtual_destinations(&format!("<virtualTopic {attributes}/>"));
    let forward = |keys: &str| rule("composite", &format!("queue='a', forward=[{keys}]"));
    let names = (0..1025).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    for (case, expected) in [
        (topic("prefix=''"), "neither a prefix nor a suffix"),
        (topic("prefix='a.>.'"), "write a `*` for each word"),
        (topic("prefix='Consumer.*'"), "not a whole word"),
        (topic("dropOnResourceLimit='some'"), "is not a boolean"),
        (topic(&format!("name='{names}'")), "more than 1024 names"),
        (composite("", "<queue physicalName='b'/>"), "has no `name`"),
        (virtual_destinations("<compositeTopic name='a'/>"), "has no <forwardTo>"),
        (composite("name='a'", "<queue physicalName='b.*'/>"), "has a wildcard"),
        (composite("name='a'", "<filteredDestination queue='b'/>"), "has no `selector`"),
        (composite("name='a'", "<filteredDestination queue='b' selector='n >'/>"), "selector"),
        (interceptors("", "<mirroredQueue prefix='*.'/>"), "has a wildcard"),
        (interceptors("", "<bean/>"), "your own Java class"),
        (rule("composite", "forward=[]"), "has no `queue` or `topic`"),
        (rule("composite", "queue='a'"), "has no `forward`"),
        (rule("composite", "queue='a', topic='a', forward=[]"), "a second destination"),
        (rule("composite", "queue='a', forward=[], keep=true"), "write nothing, everything or"),
        (forward("'b'"), "write [[composite.forward]]"),
        (forward("{selector='n > 1'}"), "has no `queue` or `topic`"),
        (forward("{queue='b', topic='b'}"), "a second destination"),
        (forward("{queue='b', selector=''}"), "is empty"),
        (forward(&"{queue='b'},".repeat(4097)), "more than 4096 forwards"),
        (rule("virtual_topic", "name='a'"), "use one of: topic, prefix"),
        (rule("virtual_topic", "postfix='.a'"), "is not known"),
    ] {
        check(case, &[&format!("refused … :2: … {expected}")]);
    }
}
