use ferrymq_broker::{AddressDefinition, QueueDefinition};
use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::{Rig, check};

fn destination_of(frames: &str) -> &str {
    frames.split(' ').find_map(|line| line.strip_prefix("destination:")).unwrap_or(frames)
}

#[test]
fn a_delivery_names_its_destination_as_its_subscriber_would() {
    for (subscription, send, expected) in [
        ("to:/queue/a", "to:a", "/queue/a"),
        ("to:a", "to:queue://a?consumer.prefetchSize=1", "/queue/a"),
        ("to:/topic/a.*", "to:a.b destination-type:MULTICAST", "/topic/a.b"),
        ("to:/queue/a::b", "to:q/a,/queue/a::b", "/queue/a::b"),
        ("to:q/a", "to:/queue/a", "q/a"),
        ("to:t/a", "to:topic://a", "t/a"),
        ("to:a subscription-type:MULTICAST", "to:t/a", "a"),
        ("to:q/a::a", "to:a::a destination-type:ANYCAST", "q/a"),
        ("to:a durable-subscription-name:d", "to:/topic/a", "a"),
        ("to:/temp-topic/a", "to:/temp-topic/a", "/temp-topic/a"),
    ] {
        let mut rig = Rig::with("anycastPrefix=q/&multicastPrefix=t/");
        let frames = rig.show("v10", &format!("SUBSCRIBE {subscription}; SEND {send}"));
        assert_eq!(destination_of(&frames), expected);
    }
}

#[test]
fn the_routing_type_tells_a_queue_from_a_topic_of_one_name() {
    check(&[
        ("SUBSCRIBE id:s to:/topic/a", ""),
        ("SEND to:a = x; SEND to:a destination-type:multicast = y; SEND to:a = z", "y"),
        ("depth a", "2"),
    ]);
}

#[test]
fn a_named_queue_of_a_topic_is_shared_and_durable_until_it_is_deleted() {
    check(&[
        ("SUBSCRIBE id:s to:news::workers", ""),
        ("b> SUBSCRIBE id:s to:/topic/news::workers", ""),
        ("c> SUBSCRIBE id:s to:news::audit", ""),
        ("SEND to:/topic/news = x; SEND to:/topic/news = y", "x b>y c>x c>y"),
        ("SEND to:news::audit = z", "c>z"),
        ("SEND to:news::nobody", "error(there is no durable)"),
        ("SEND to:news::audit ActiveMQ.Retain:true", "error(a message for one)"),
        ("c> UNSUBSCRIBE id:s; SEND to:news::audit = kept", ""),
        ("c> SUBSCRIBE id:s to:news::audit", "c>kept"),
        ("c> UNSUBSCRIBE id:s durable-subscription-name:news::audit; SEND to:/topic/news = w", "w"),
        ("SEND to:news::audit", "error(there is no durable)"),
        ("c> SUBSCRIBE id:s to:news::audit", ""),
    ]);
}

#[test]
fn the_named_queues_of_an_anycast_address_take_its_messages_in_turn() {
    Rig::with("anycastPrefix=q/").check(&[
        ("SEND to:a::x destination-type:ANYCAST = early", ""),
        ("SUBSCRIBE id:s to:q/a::x", "early"),
        ("b> SUBSCRIBE id:s to:a::y subscription-type:ANYCAST", ""),
        ("SEND to:a = 1; SEND to:/queue/a = 2; SEND to:q/a = 3", "1 3 b>2"),
        ("SEND to:q/a::y = 4; SEND to:q/a::y = 5", "b>4 b>5"),
        ("BEGIN transaction:t; SEND to:a transaction:t = 6; COMMIT transaction:t", "b>6"),
        ("SEND to:q/a::a = own; SEND to:q/a::a = too", ""),
        ("depth a", "2"),
        ("c> SUBSCRIBE id:s to:q/a::a", "c>own c>too"),
        ("c> UNSUBSCRIBE id:s", ""),
        ("b> UNSUBSCRIBE id:s durable-subscription-name:a::y", ""),
        ("SEND to:a = 7; SEND to:a = 7", "7 7"),
        ("depth a", "0"),
    ]);
}

#[test]
fn a_queue_whose_subscriber_wants_a_message_comes_before_its_turn() {
    Rig::with("anycastPrefix=q/").check(&[
        ("SUBSCRIBE id:s to:q/a::x selector:n=1", ""),
        ("b> SUBSCRIBE id:s to:q/a::y selector:n=2", ""),
        ("SEND to:a n:2 = 1; SEND to:a n:2 = 2; SEND to:a n:1 = 3", "3 b>1 b>2"),
        ("SEND to:a n:3; SEND to:a n:3", ""),
        ("depth a::x", "1"),
        ("depth a::y", "1"),
    ]);
}

#[test]
fn a_classic_queue_with_two_colons_in_its_name_takes_nothing_from_another() {
    check(&[("SUBSCRIBE id:s to:/queue/a::x; SEND to:a = 1; SEND to:a = 2", ""), ("depth a", "2")]);
}

#[test]
fn a_temporary_destination_is_its_connections_own_and_ends_with_it() {
    let mut rig = Rig::with("");
    rig.check(&[
        ("SUBSCRIBE id:s to:/temp-queue/r; SEND to:q reply-to:/temp-queue/r", ""),
        ("b> SEND to:/temp-queue/r = other", ""),
    ]);
    let request = rig.show("b", "SUBSCRIBE id:s to:q");
    let reply_to = request.split(' ').find_map(|it| it.strip_prefix("reply-to:")).unwrap();
    rig.check(&[(&format!("b> SEND to:{reply_to} = answer"), "answer")]);
    let refusal = rig.show("b", &format!("SUBSCRIBE id:t to:{reply_to}"));
    assert!(refusal.contains("belongs to another connection"), "{refusal}");
    rig.check(&[("DISCONNECT", "closed")]);
    assert!(rig.show("b", &format!("SEND to:{reply_to}")).contains("does not exist"));
}

#[test]
fn each_refusal_names_its_cause_and_its_receipt_and_leaves_the_connection_open() {
    let (mut rig, long) = (Rig::with(""), "x".repeat(1025));
    let many = (0..257).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    rig.check(&[("SUBSCRIBE id:taken to:q", "")]);
    for (frame, cause) in [
        ("SEND", "no destination header"),
        ("SEND to:/queue/", "is empty"),
        ("SEND to:,", "is empty"),
        (&format!("SEND to:{long}"), "the limit is 1024"),
        (&format!("SEND to:/temp-queue/{long}"), "the limit is 1024"),
        (&format!("SEND to:{many}"), "more than 256 parts"),
        ("SEND to:q priority:high", "header priority"),
        ("SEND to:q expires:soon", "header expires"),
        ("SEND to:q timestamp:now", "header timestamp"),
        ("SEND to:q amq-msg-type:map", "text or bytes"),
        ("SEND to:q destination-type:BOTH", "ANYCAST or MULTICAST"),
        ("SEND to:a.*::b destination-type:ANYCAST", "leave out the wildcard"),
        ("SEND to:a:: destination-type:ANYCAST", "is empty"),
        ("SEND to:::b destination-type:ANYCAST", "is empty"),
        ("SEND to:q transaction:t", "no transaction 't'"),
        (&format!("BEGIN transaction:{long}"), "at most 1024"),
        ("ABORT", "no transaction header"),
        ("ACK", "no id header"),
        ("ACK id:1-taken", "awaits acknowledgement"),
        ("SUBSCRIBE to:q", "no id header"),
        ("SUBSCRIBE id:taken to:q", "exists already"),
        (&format!("SUBSCRIBE id:{long} to:q"), "at most 1024"),
        ("SUBSCRIBE id:s to:q ack:individual", "client-individual"),
        ("SUBSCRIBE id:s to:q selector:a==", "selector"),
        ("SUBSCRIBE id:s to:q activemq.priority:128", "within its range"),
        ("SUBSCRIBE id:s to:/queue/q activemq.subscriptionName:d", "only a topic"),
        ("SUBSCRIBE id:s to:/queue/q durable-subscription-name:d", "only a topic"),
        ("SUBSCRIBE id:s to:/topic/t browser:true", "cannot be browsed"),
        ("SUBSCRIBE id:s to:/topic/t,/queue/q", "each kind apart"),
        ("SUBSCRIBE id:s to:a::b,c", "by itself"),
        ("UNSUBSCRIBE id:s", "no subscription 's'"),
        ("UNSUBSCRIBE id:s activemq.subscriptionName:d", "no durable subscription 'd'"),
    ] {
        let answer = rig.show("a", &format!("{frame} receipt:r"));
        let is_right = answer.starts_with("ERROR ") && answer.contains(" receipt-id:r ");
        assert!(is_right && answer.contains(cause), "{frame:.50}: {answer}");
    }
    rig.check(&[
        ("SEND to:q = alive", "alive"),
        ("raw> CONNECT", "raw>connected:1.0:0,0"),
        (
            "raw> SUBSCRIBE to:t durable-subscription-name:d",
            "raw>error(a durable subscription needs)",
        ),
    ]);
}

#[test]
fn an_anycast_queue_that_exists_is_found_without_its_type() {
    check(&[
        ("SEND to:a::x destination-type:ANYCAST = 1; SEND to:a::x = 2", ""),
        ("SUBSCRIBE id:s to:a::x", "1 2"),
    ]);
}

#[test]
fn a_name_without_a_type_follows_the_configured_addresses() {
    let news = AddressDefinition { name: "news".into(), is_multicast: true, ..Default::default() };
    let queues = [("work", Anycast), ("audit", Multicast)];
    Rig::changed(|settings| {
        settings.addresses = vec![news];
        settings.queues = queues.map(|(name, it)| QueueDefinition::new("both", name, it)).into();
    })
    .check(&[
        ("SUBSCRIBE id:s to:news; SUBSCRIBE id:t to:news", ""),
        ("SEND to:news = x", "x x"),
        ("SEND to:both = y; SEND to:both::audit = z", ""),
        ("b> SUBSCRIBE id:s to:both::work", "b>y"),
        ("c> SUBSCRIBE id:s to:both::audit", "c>y c>z"),
    ]);
}
