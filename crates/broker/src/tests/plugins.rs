//! When the hooks of a plugin are called, and what comes of its answers.

use std::sync::Arc;

use ferrymq_message::{RoutingType, Timestamp};
use ferrymq_plugin::{
    Connection, Consumer, Destination, Failure, Hooks, Message, Plugin, Queue, Refusal, Session,
};
use ferrymq_store::disk::SimulatedDisk;
use parking_lot::Mutex;

use super::rig::{
    DEAD_LETTERS, Rig, assert_accounts_return_to_zero, credit, destination, message, receive_all,
};
use crate::*;

type Calls = Arc<Mutex<Vec<String>>>;

/// It notes each call. It refuses one whose note has `refuses` in it, and panics at `breaks`.
struct Spy {
    name: &'static str,
    hooks: Hooks,
    refuses: &'static str,
    breaks: &'static str,
    calls: Calls,
}

impl Spy {
    fn new(hooks: Hooks) -> Self {
        Self { name: "spy", hooks, refuses: "\0", breaks: "\0", calls: Calls::default() }
    }

    fn told(&self, call: String) -> Result<(), Failure> {
        self.calls.lock().push(call.clone());
        assert!(!call.contains(self.breaks), "as the test asks");
        Ok(())
    }

    fn asked(&self, call: String) -> Result<(), Refusal> {
        let is_refused = call.contains(self.refuses);
        self.told(call)?;
        if is_refused { Err(Refusal::new("not\ntoday")) } else { Ok(()) }
    }

    fn setting(self) -> PluginSettings {
        PluginSettings::Custom(CustomPlugin::new(Arc::new(self)))
    }
}

impl Plugin for Spy {
    fn name(&self) -> &str {
        self.name
    }

    fn hooks(&self) -> Hooks {
        self.hooks
    }

    fn connection_opening(&self, it: &Connection) -> Result<(), Refusal> {
        self.asked(format!("{} opens {}", self.name, it.client_id().unwrap()))
    }

    fn connection_closed(&self, it: &Connection) -> Result<(), Failure> {
        self.told(format!("{} closes {}", self.name, it.client_id().unwrap()))
    }

    fn session_opening(&self, it: &Session) -> Result<(), Refusal> {
        self.asked(format!("session {}", it.id()))
    }

    fn session_closed(&self, it: &Session) -> Result<(), Failure> {
        self.told(format!("end of session {}", it.id()))
    }

    fn consumer_opening(&self, it: &Consumer) -> Result<(), Refusal> {
        self.asked(format!("consumer {}", it.destinations()[0]))
    }

    fn consumer_closed(&self, it: &Consumer) -> Result<(), Failure> {
        self.told(format!("end of consumer {}", it.destinations()[0]))
    }

    fn destination_creating(&self, _: &Connection, it: &Destination) -> Result<(), Refusal> {
        self.asked(format!("creating {it}"))
    }

    fn destination_created(&self, it: &Destination) -> Result<(), Failure> {
        self.told(format!("created {it}"))
    }

    fn destination_removed(&self, it: &Destination) -> Result<(), Failure> {
        self.told(format!("removed {it}"))
    }

    fn message_sending(&self, _: &Connection, it: &mut Message) -> Result<(), Refusal> {
        self.asked(format!("{} sends to {}", self.name, it.destination()))
    }

    fn message_routed(&self, it: &Message, queues: &[Queue]) -> Result<(), Failure> {
        self.told(format!("routed {} to {}", it.destination(), queues.len()))
    }

    fn message_delivered(&self, it: &Message, _: &Consumer) -> Result<(), Failure> {
        self.told(format!("delivered {}", it.destination()))
    }

    fn message_acknowledged(&self, it: &Message, by: Option<&Consumer>) -> Result<(), Failure> {
        self.told(format!("acknowledged {} {}", it.destination(), by.is_some()))
    }

    fn message_expired(&self, it: &Message) -> Result<(), Failure> {
        self.told(format!("expired {}", it.destination()))
    }
}

struct Bench {
    rig: Rig,
    client: Client,
    calls: Calls,
}

impl Bench {
    /// They share one list of calls.
    fn start<const N: usize>(spies: [Spy; N]) -> Self {
        let calls = Calls::default();
        let plugins = spies.map(|spy| Spy { calls: Arc::clone(&calls), ..spy }.setting()).into();
        let settings = BrokerSettings { plugins, ..BrokerSettings::default() };
        let rig = Rig::start_with(SimulatedDisk::default(), settings);
        Self { client: rig.broker.connect("peer".into()), rig, calls }
    }

    #[track_caller]
    fn expect(&self, calls: &[&str]) {
        assert_eq!(std::mem::take(&mut *self.calls.lock()), calls);
    }

    fn outgoing(&mut self, to: &str) -> Outgoing {
        Outgoing::new(self.client.route(&destination(to)).unwrap(), message(1, true, 100))
    }

    fn send(&mut self, to: &str) -> Result<(), BrokerError> {
        let outgoing = self.outgoing(to);
        self.client.send(outgoing, None)
    }

    fn subscribe(&mut self, to: &str) -> Result<ConsumerId, BrokerError> {
        let route = self.client.route(&destination(to))?;
        let consumer = self.client.subscribe(Source::Route(route), ConsumerOptions::default())?;
        self.client.grant(consumer, credit(u64::MAX));
        Ok(consumer)
    }

    fn counts(&self) -> Vec<(u64, u64)> {
        self.rig.broker.plugin_counts().iter().map(|it| (it.refusals, it.failures)).collect()
    }
}

#[test]
fn each_hook_is_called_once_and_in_order() {
    let mut it = Bench::start([Spy::new(Hooks::ALL)]);
    it.client.identify("a", None, Label::default()).unwrap();
    it.client.list_session(7).unwrap();
    it.client.list_session(7).unwrap();
    it.client.identify("b", None, Label::default()).unwrap();
    it.expect(&["spy opens a", "session 7"]);

    for (name, uri) in [("q", "queue://q"), ("#t", "topic://t")] {
        let consumer = it.subscribe(name).unwrap();
        it.send(name).unwrap();
        it.client.settle(consumer, 0..1, &Outcome::Accepted);
        it.client.unsubscribe(consumer, 1);
        let calls = "creating @,created @,consumer @,spy sends to @,routed @ to 1,delivered @,\
                     acknowledged @ true,end of consumer @";
        it.expect(&Vec::from_iter(calls.replace('@', uri).split(',')));
    }
    it.client.delete_destination(&destination("q")).unwrap();
    it.subscribe("#t").unwrap();
    it.expect(&["removed queue://q", "consumer topic://t"]);

    it.client.leave(|_| 0);
    it.expect(&["end of consumer topic://t", "end of session 7", "spy closes a"]);
}

#[test]
fn whoever_has_agreed_hears_of_the_end_when_another_refuses() {
    let spy = |name, refuses| Spy { name, refuses, ..Spy::new(Hooks::CONNECTIONS) };
    let mut it = Bench::start([spy("first", "\0"), spy("second", "bad"), spy("third", "\0")]);
    let refusal = it.client.identify("bad", None, Label::default()).unwrap_err();
    assert_eq!(refusal.to_string(), "the plugin 'second' refuses the connection: not today");
    it.expect(&["first opens bad", "second opens bad", "first closes bad"]);
    assert_eq!((it.rig.broker.connections().len(), it.counts()), (0, vec![(0, 0), (1, 0), (0, 0)]));
}

#[test]
fn whoever_has_agreed_hears_of_the_end_when_the_broker_refuses() {
    let mut it = Bench::start([Spy::new(Hooks::CONNECTIONS | Hooks::CONSUMERS)]);
    let mut holder = it.rig.broker.connect_trusted("other".into());
    holder.identify("a", None, Label { name: "holder".into(), detail: None }).unwrap();
    it.client.identify("a", None, Label::default()).unwrap_err();
    it.expect(&["spy opens a", "spy closes a"]);

    let source = Source::Durable { name: "d".into(), topics: vec!["t".into()] };
    assert_eq!(it.client.subscribe(source, Default::default()), Err(BrokerError::NoClientId));
    it.expect(&["consumer topic://t", "end of consumer topic://t"]);
}

#[test]
fn no_way_of_creating_a_destination_passes_a_refusal() {
    let mut it = Bench::start([Spy { refuses: "creating", ..Spy::new(Hooks::DESTINATIONS) }]);
    let (client, names) = (&mut it.client, || vec!["a".to_owned()]);
    let shared = Source::Shared { name: "s".into(), topics: names(), is_durable: true };
    let queue = |name, routing| QueueDefinition::new("a", name, routing);
    let address = AddressDefinition { name: "a".into(), ..AddressDefinition::default() };
    let outcomes = [
        client.route(&destination("a")).map(drop),
        client.create_destination(&destination("#a")).map(drop),
        client.create_temporary(&destination("a")),
        client.create_address(&address),
        client.create_queue(queue("a", RoutingType::Anycast)),
        client.create_queue(queue("b", RoutingType::Anycast)),
        client.create_queue(queue("b", RoutingType::Multicast)),
        client.named_queue_route("a", "b").map(drop),
        client.address_route("a::b", None).map(drop),
        client.subscribe(Source::Queues(names()), Default::default()).map(drop),
        client.subscribe(Source::Topics(names()), Default::default()).map(drop),
        client.subscribe(shared, Default::default()).map(drop),
    ];
    for (way, outcome) in outcomes.iter().enumerate() {
        assert!(matches!(outcome, Err(BrokerError::RefusedByPlugin(_))), "{way}: {outcome:?}");
    }
    assert!(it.calls.lock().iter().all(|call| call.starts_with("creating")));
}

#[test]
fn a_transaction_is_asked_about_at_each_send_and_reported_at_its_commit() {
    let hooks = Hooks::SEND | Hooks::ROUTE | Hooks::ACKNOWLEDGE;
    let mut it = Bench::start([Spy { refuses: "bad", ..Spy::new(hooks) }]);
    let consumer = it.subscribe("in").unwrap();
    it.send("in").unwrap();
    it.expect(&["spy sends to queue://in", "routed queue://in to 1"]);

    let transaction = it.client.begin().unwrap();
    for (to, is_taken) in [("out", true), ("bad", false), ("#none", true)] {
        let outgoing = it.outgoing(to);
        assert_eq!(it.client.send_in(transaction, outgoing).is_ok(), is_taken);
    }
    it.client.accept_in(transaction, consumer, 0..1).unwrap();
    it.client.unsubscribe(consumer, 1);
    assert_eq!(std::mem::take(&mut *it.calls.lock()).len(), 3);
    it.client.commit(transaction, None).unwrap();
    it.expect(&[
        "routed queue://out to 1",
        "routed topic://none to 0",
        "acknowledged queue://in false",
    ]);
}

#[test]
fn an_expired_message_is_reported() {
    let mut it = Bench::start([Spy::new(Hooks::EXPIRE)]);
    let mut outgoing = it.outgoing("q");
    outgoing.message.header.expires_at = Some(Timestamp::EARLIEST);
    it.client.send(outgoing, None).unwrap();
    it.subscribe("q").unwrap();
    it.client.flush();
    it.expect(&["expired queue://q"]);
}

#[test]
fn a_panic_refuses_what_was_asked_and_loses_nothing_that_was_told() {
    let asked = Spy { breaks: "bad", ..Spy::new(Hooks::SEND) };
    let told = Spy { breaks: "", ..Spy::new(Hooks::ROUTE | Hooks::DELIVER | Hooks::ACKNOWLEDGE) };
    let mut it = Bench::start([asked, told]);
    assert_eq!(
        it.send("bad").unwrap_err().to_string(),
        "the message is refused, because the plugin 'spy' has failed; see the broker's log"
    );
    it.send("q").unwrap();
    for (queue, count) in [("bad", 0), ("q", 1)] {
        let received = receive_all(&it.rig.broker, &destination(queue), &Outcome::Accepted);
        assert_eq!(received.len(), count);
    }
    assert_eq!(it.counts(), [(0, 1), (0, 3)]);
    assert_accounts_return_to_zero(&it.rig.broker);
}

#[test]
fn watching_acknowledgements_makes_no_dead_letter_of_a_subscribers_message() {
    let mut it = Bench::start([Spy::new(Hooks::ACKNOWLEDGE)]);
    let consumer = it.subscribe("#t").unwrap();
    it.send("#t").unwrap();
    it.client.settle(consumer, 0..1, &Outcome::Dead { cause: "no".into() });
    it.client.flush();
    assert_eq!(receive_all(&it.rig.broker, &destination(DEAD_LETTERS), &Outcome::Accepted), []);
    it.expect(&[]);
}

#[test]
fn a_reload_keeps_the_plugins_in_their_order_and_names_a_difference() {
    let spy = |name| Spy { name, ..Spy::new(Hooks::SEND) };
    let mut it = Bench::start([spy("first"), spy("second")]);
    let mut wanted = BrokerSettings::clone(&it.rig.broker.settings());
    wanted.plugins.insert(1, PluginSettings::ForcePersistence { is_persistent: true });
    let differences = it.rig.broker.reload(&wanted).unwrap();
    assert_eq!((differences.applied, differences.need_restart.len()), (vec!["plugins".into()], 0));

    wanted.plugins = vec![spy("third").setting()];
    let differences = it.rig.broker.reload(&wanted).unwrap();
    assert_eq!(differences.need_restart, ["the plugins that are not built in"]);
    it.send("q").unwrap();
    it.expect(&["first sends to queue://q", "second sends to queue://q"]);
}
