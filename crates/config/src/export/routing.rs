//! `[[virtual_topic]]`, `[[composite]]`, `[[mirror]]` and `[[divert]]`.

use ferrymq_broker::{
    Composite, Divert, DivertRouting, Forward, Keeps, Mirror, RoutingRule, VirtualTopic,
};
use ferrymq_message::RoutingType;

use super::Document;
use super::addresses::routing_word;

pub(super) fn kind_key(routing: RoutingType) -> &'static str {
    match routing {
        RoutingType::Anycast => "queue",
        RoutingType::Multicast => "topic",
    }
}

fn virtual_topics(rules: &[RoutingRule]) -> Vec<&RoutingRule> {
    rules.iter().filter(|it| matches!(it, RoutingRule::VirtualTopic(_))).collect()
}

fn has_only_the_default(rules: &[RoutingRule]) -> bool {
    virtual_topics(rules) == [&RoutingRule::VirtualTopic(VirtualTopic::default())]
}

/// The key at the top of the file.
pub(super) fn switch(out: &mut Document, rules: &[RoutingRule]) {
    if virtual_topics(rules).is_empty() || has_only_the_default(rules) {
        out.setting("virtual_topics", has_only_the_default(rules), true);
    }
}

pub(super) fn write(out: &mut Document, rules: &[RoutingRule]) {
    let is_implied = has_only_the_default(rules);
    for rule in rules {
        match rule {
            RoutingRule::VirtualTopic(_) if is_implied => {}
            RoutingRule::VirtualTopic(rule) => virtual_topic(out, rule),
            RoutingRule::Composite(rule) => composite(out, rule),
            RoutingRule::Mirror(Mirror { prefix, suffix, includes_temporary }) => {
                out.list_item("mirror");
                out.key("prefix", prefix);
                out.changed("suffix", suffix.as_str(), "");
                out.setting("include_temporary", *includes_temporary, false);
            }
            RoutingRule::Divert(rule) => divert(out, rule),
        }
    }
}

fn virtual_topic(out: &mut Document, rule: &VirtualTopic) {
    let VirtualTopic { topics, prefix, suffix, is_selector_aware, renames, skips_full_queues } =
        rule;
    out.list_item("virtual_topic");
    out.key("topic", topics);
    out.key("prefix", prefix);
    out.changed("suffix", suffix.as_str(), "");
    out.setting("selector_aware", *is_selector_aware, false);
    out.setting("rename_destination", *renames, true);
    out.setting("skip_full_queues", *skips_full_queues, false);
}

fn composite(out: &mut Document, Composite { from, forwards, keeps }: &Composite) {
    out.list_item("composite");
    out.key(kind_key(from.routing), &*from.address);
    let kept = match keeps {
        Keeps::Nothing => "nothing",
        Keeps::Everything => "everything",
        Keeps::WhatIsNotForwarded => "unforwarded",
    };
    out.setting("keep", kept, "nothing");
    if forwards.is_empty() {
        out.key("forward", super::Value::list([""; 0]));
    }
    for Forward { to, selector } in forwards {
        out.list_item("composite.forward");
        out.key(kind_key(to.routing), &*to.address);
        out.optional("selector", selector.as_ref());
    }
}

fn divert(out: &mut Document, rule: &Divert) {
    let Divert { address, to, routing_name, filter, is_exclusive, routing } = rule;
    out.list_item("divert");
    out.key("address", address);
    out.key("forwarding_address", &to.join(","));
    out.optional("routing_name", routing_name.as_ref());
    out.optional("filter", filter.as_ref());
    out.setting("exclusive", *is_exclusive, false);
    let word = match routing {
        DivertRouting::Any => "strip",
        DivertRouting::Same => "pass",
        DivertRouting::Only(routing) => routing_word(*routing),
    };
    out.setting("routing_type", word, "strip");
}
