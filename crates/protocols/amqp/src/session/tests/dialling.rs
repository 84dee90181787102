use ferrymq_message::Destination;
use ferrymq_transport::{Peer, Session};

use super::rig::{Rig, Wire};
use crate::{DialledLink, Dialling, Direction, Login};

/// The first broker has dialled the second.
struct Pair {
    rigs: [Rig; 2],
    wires: [Wire; 2],
}

impl Pair {
    fn new(remote: Rig, login: Login, links: &[(Direction, &str, &str, Option<&str>)]) -> Self {
        let link =
            |&(direction, local, remote, selector): &(_, &str, &str, Option<&str>)| DialledLink {
                direction,
                local: Destination::anycast(local),
                remote: Destination::anycast(remote),
                selector: selector.map(str::to_owned),
            };
        let plan = Dialling {
            container_id: "bridge".into(),
            hostname: None,
            login,
            links: links.iter().map(link).collect(),
        };
        let (local, peer) = (Rig::with(""), Peer::InProcess(2));
        let wires =
            [local.endpoint.dial(peer, plan), remote.endpoint.new_session(peer)].map(Wire::new);
        Self { rigs: [local, remote], wires }
    }

    fn run(&mut self, may_sync: bool) {
        for (from, to) in [(0, 1), (1, 0)].repeat(40) {
            self.wires[from].turn(self.rigs[from].now, may_sync);
            let bytes = self.wires[from].take_output();
            self.wires[to].input.extend(bytes);
        }
    }
}

#[test]
fn messages_cross_both_ways_after_each_kind_of_login() {
    for login in
        [Login::None, Login::Anonymous, Login::Plain { user: "u".into(), password: "p".into() }]
    {
        let links = [
            (Direction::Out, "out", "there", None),
            (Direction::In, "back", "there", Some("JMSType='x'")),
        ];
        let mut pair = Pair::new(Rig::with(""), login, &links);
        pair.rigs[0].step("sender 0 out; send 0 a type=x; send 0 b; send 0 c type=x kib=300");
        pair.run(true);
        pair.rigs[0].check(&[("receiver 1 back; credit 1 9", "attach a c")]);
        assert_eq!([pair.rigs[0].depth("out"), pair.rigs[1].depth("there")], [0, 1]);
    }
}

#[test]
fn a_message_is_given_up_only_once_the_other_broker_has_synced_it() {
    let mut pair =
        Pair::new(Rig::with_journal(""), Login::None, &[(Direction::Out, "out", "there", None)]);
    pair.run(true);
    pair.rigs[0].step("sender 0 out; send 0 a durable");
    pair.run(false);
    pair.wires[0].session.end_input(&[], None);
    pair.rigs[0].check(&[("receiver 1 out; credit 1 1", "attach a#1")]);
}

#[test]
fn a_refusal_ends_the_connection_with_its_cause() {
    for (query, login, selector, cause) in [
        ("saslMechanisms=PLAIN", Login::None, None, "the peer wants a SASL login"),
        ("saslMechanisms=PLAIN", Login::Anonymous, None, "does not offer SASL ANONYMOUS"),
        ("", Login::None, Some("("), "(amqp:invalid-field)"),
    ] {
        let mut pair =
            Pair::new(Rig::with(query), login, &[(Direction::In, "in", "there", selector)]);
        pair.run(true);
        assert!(
            pair.wires[0].end.as_ref().is_some_and(|it| it.contains(cause)),
            "{:?}",
            pair.wires[0].end
        );
    }
}

#[test]
fn a_message_that_the_peer_has_no_room_for_stays() {
    let remote =
        Rig::changed("", |it| it.when_full = ferrymq_broker::WhenFull::Fail { after_ms: 0 });
    let mut pair = Pair::new(remote, Login::None, &[(Direction::Out, "out", "there", None)]);
    pair.rigs[1].step("sender 0 there; send 0 filler kib=16");
    pair.rigs[0].step("sender 0 out; send 0 a durable");
    pair.run(true);
    assert!(pair.wires[0].end.as_ref().is_some_and(|it| it.starts_with("the peer has no room")));
    assert_eq!(pair.rigs[0].depth("out"), 1);
}
