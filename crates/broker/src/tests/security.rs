//! Logins and rights, and the ways around them that must be closed.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType};
use ferrymq_store::disk::SimulatedDisk;

use super::rig::{Rig, credit, destination, message, notices};
use crate::Right::*;
use crate::*;

pub(super) const ADMIN: [Right; 4] =
    [CreateAddress, CreateDurableQueue, CreateNonDurableQueue, DeleteDurableQueue];

/// Each has the role of its own name, and any password but an empty one.
struct Users(&'static [&'static str]);

impl Users {
    fn find(&self, user: &str) -> Option<Identity> {
        let identity = Identity {
            user: user.into(),
            roles: vec![user.into()],
            proof: Box::new(()),
            expires_at: None,
        };
        self.0.contains(&user).then_some(identity)
    }
}

impl Authenticator for Users {
    fn log_in(&self, credentials: Credentials, answer: LoginAnswer) {
        if credentials.password.is_some() {
            answer.give(credentials.user.and_then(|it| self.find(&it)));
        }
    }

    fn review(&self, identity: &Identity) -> Option<Identity> {
        self.find(&identity.user)
    }

    fn version(&self) -> u64 {
        0
    }
}

/// A pattern after a `#` is a topic's. `root` has every right that the tests need of it.
pub(super) fn rule(pattern: &str, rights: &[&[Right]]) -> RightsRule {
    let Destination { address, routing } = destination(pattern);
    let kind = if routing == RoutingType::Anycast { RuleKind::Queues } else { RuleKind::Topics };
    let mut rule = RightsRule { kind, pattern: address.to_string(), ..RightsRule::default() };
    for (role, rights) in
        [("ann", rights.concat()), ("root", [&ADMIN[..], &[Send, Consume]].concat())]
    {
        rights.into_iter().for_each(|it| rule.grants.entry(it).or_default().push(role.into()));
    }
    rule
}

pub(super) fn secure(rig: &Rig, rules: &[RightsRule], is_first_rule_final: bool) {
    let rules = [rules, &[rule(">", &[]), rule("#>", &[])]].concat();
    let rights = Rights { rules, is_first_rule_final, ..Rights::default() };
    rig.broker.set_security(Some((Arc::new(Users(&["ann", "root"])), Some(&rights))));
}

pub(super) fn start(rules: &[RightsRule]) -> Rig {
    let rig = Rig::start_with(SimulatedDisk::default(), BrokerSettings::default());
    secure(&rig, rules, false);
    rig
}

pub(super) fn log_in(
    client: &mut Client,
    user: &str,
    password: Option<&[u8]>,
) -> Result<bool, BrokerError> {
    assert_eq!((client.log_in(Some(user), password), client.is_logging_in()), (Ok(false), true));
    notices(client);
    client.log_in(Some(user), password)
}

pub(super) fn connect(rig: &Rig, user: &str, client_id: &str) -> Result<Client, BrokerError> {
    let mut client = rig.broker.connect(user.into());
    log_in(&mut client, user, Some(b"x"))?;
    client.identify(client_id, Some("claimed".into()), Label::default()).map(|()| client)
}

pub(super) fn both(rig: &Rig) -> [Client; 2] {
    ["ann", "root"].map(|user| connect(rig, user, user).unwrap())
}

pub(super) fn send(client: &mut Client, name: &str) -> Result<(), BrokerError> {
    let route = client.route(&destination(name))?;
    client.send(Outgoing::new(route, message(1, false, 8)), None)
}

pub(super) fn names(list: &str) -> Vec<String> {
    list.split(',').map(str::to_owned).collect()
}

pub(super) fn subscribe(client: &mut Client, source: Source) -> Result<ConsumerId, BrokerError> {
    client.subscribe(source, ConsumerOptions::default())
}

#[track_caller]
pub(super) fn assert_denied<T>(result: Result<T, BrokerError>, what: &str) {
    let cause = result.err();
    assert!(matches!(&cause, Some(BrokerError::Denied(it)) if it.contains(what)), "{cause:?}");
}

#[test]
fn nothing_is_open_before_a_login_and_the_name_is_the_one_that_was_checked() {
    let rig = start(&[]);
    let mut client = rig.broker.connect("stranger".into());
    assert_eq!(send(&mut client, "q"), Err(BrokerError::LoginRefused));
    assert_eq!(log_in(&mut client, "nobody", Some(b"x")), Err(BrokerError::LoginRefused));
    assert_eq!(log_in(&mut client, "ann", None), Err(BrokerError::LoginsBusy));
    assert_eq!(client.identify("id", None, Label::default()), Err(BrokerError::LoginRefused));

    let mut ann = connect(&rig, "ann", "id").unwrap();
    assert_eq!(rig.broker.connections()[0].user.as_deref(), Some("ann"));
    assert_eq!(log_in(&mut ann, "root", Some(b"x")), Err(BrokerError::OtherUser));
    assert!(matches!(connect(&rig, "root", "id"), Err(BrokerError::ClientIdInUse { .. })));
    assert_eq!(send(&mut rig.broker.connect_trusted("own".into()), "q"), Ok(()));
}

#[test]
fn each_operation_takes_its_own_right() {
    let rig =
        start(&[rule("in", &[&[Send]]), rule("seen", &[&[Browse]]), rule("#seen", &[&[Browse]])]);
    let [mut ann, mut root] = both(&rig);
    assert_denied(send(&mut ann, "in"), "create the address of queue 'in'");
    ["in", "seen", "#seen"].into_iter().for_each(|it| send(&mut root, it).unwrap());
    assert_eq!(send(&mut ann, "in"), Ok(()));
    assert_denied(send(&mut ann, "seen"), "send to");
    assert_denied(subscribe(&mut ann, Source::Queue("seen".into())), "consume from");
    let browsing = || ConsumerOptions { is_browser: true, ..Default::default() };
    assert!(ann.subscribe(Source::Queue("seen".into()), browsing()).is_ok());
    assert_denied(ann.subscribe(Source::Topics(names("seen")), browsing()), "consume from");
    assert_denied(ann.purge_queue("in", None), "consume from");
    assert_denied(ann.delete_queue("in"), "delete a durable queue");
    assert_denied(ann.delete_destination(&destination("in")), "delete a durable queue");
    assert_denied(ann.delete_address("seen"), "delete the address");
    assert_denied(ann.named_queue_route("in", "tap"), "create a durable queue");
    assert_denied(ann.create_temporary(&destination("ID:t")), "temporary queue");
    assert_denied(ann.create_temporary(&destination("t")), "the address of queue 't'");
    assert_denied(ann.as_manager("activemq.management", |_| ()), "manage");
}

#[test]
fn a_wildcard_needs_the_right_to_all_that_it_could_match() {
    let rules = [rule("#a.secret", &[]), rule("#a.>", &[&[Consume], &ADMIN])];
    let rig = start(&[]);
    for (is_first_rule_final, allowed) in [(false, "a.b a.* a.b.> a.#"), (true, "a.b a.b.>")] {
        secure(&rig, &rules, is_first_rule_final);
        let mut ann = connect(&rig, "ann", "ann").unwrap();
        let asked = ["a.b", "a.*", "a.b.>", "a.#", ">", "*.b", "a.b,c"].into_iter();
        let granted = asked.filter(|it| subscribe(&mut ann, Source::Topics(names(it))).is_ok());
        assert_eq!(Vec::from_iter(granted).join(" "), allowed);
        assert_denied(subscribe(&mut ann, Source::Queues(names("a.>"))), "consume from queue");
    }
}

#[test]
fn a_virtual_topic_is_tapped_only_by_its_readers_or_by_a_rule_that_names_it() {
    let all: &[&[Right]] = &[&[Consume], &ADMIN];
    let rig = start(&[
        rule(">", all),
        rule("Consumer.*.VirtualTopic.B", all),
        rule("#VirtualTopic.C", &[&[Consume]]),
    ]);
    let [mut ann, _] = both(&rig);
    let mut tap = |topic| {
        subscribe(&mut ann, Source::Queues(vec![format!("Consumer.X.VirtualTopic.{topic}")]))
    };
    assert_denied(tap("A"), "consume from topic 'VirtualTopic.A'");
    assert_denied(tap(">"), "consume from topic 'VirtualTopic.>'");
    assert!(tap("B").is_ok() && tap("C").is_ok());
}

#[test]
fn the_subscriptions_of_others_take_the_rights_to_all_their_topics() {
    let rig = start(&[rule("#open", &[&[Consume]]), rule("#FerryMQ.>", &[&[Consume]])]);
    let durable = |topics| Source::Durable { name: "s".into(), topics: names(topics) };
    let mut root = connect(&rig, "root", "id").unwrap();
    subscribe(&mut root, durable("open,secret")).unwrap();
    root.open_aside().unwrap();
    drop(root);

    let mut ann = connect(&rig, "ann", "id").unwrap();
    for name in ["id.s", "open::id.s"] {
        assert_denied(subscribe(&mut ann, Source::Queue(name.into())), "topic 'secret'");
    }
    assert_denied(subscribe(&mut ann, Source::Queue("id.#unfinished".into())), "consume from");
    assert_denied(subscribe(&mut ann, durable("open")), "topic 'secret'");
    assert_denied(ann.delete_durable("s"), "topic 'secret'");
    assert_denied(ann.delete_queue("id.s"), "topic 'secret'");
}

#[test]
fn a_kept_session_is_its_users_and_its_will_is_a_send() {
    let rig = start(&[]);
    let terms = || SessionTerms { expiry_ms: u64::MAX, ..SessionTerms::default() };
    assert_eq!(connect(&rig, "root", "id").unwrap().open_session(terms()), Ok(Some(false)));
    let mut ann = connect(&rig, "ann", "id").unwrap();
    assert_denied(ann.open_session(SessionTerms { is_fresh: true, ..terms() }), "another user");
    let (topic, message) = (destination("#w"), message(1, false, 8));
    let will = Some(Will { topic, message, is_retained: false, delay_ms: 0, lifetime_ms: None });
    assert_denied(ann.open_session(SessionTerms { will, ..terms() }), "send to topic 'w'");
    drop(ann);
    assert_eq!(connect(&rig, "root", "id").unwrap().open_session(terms()), Ok(Some(true)));
}

#[test]
fn the_scheduler_shows_and_removes_only_the_jobs_of_ones_own_destinations() {
    const MANAGEMENT: &str = "#ActiveMQ.Scheduler.Management";
    let mine = rule("mine", &[&[Browse, Consume]]);
    let rig = start(&[rule(MANAGEMENT, &[&[Send]]), mine.clone()]);
    let [mut ann, mut root] = both(&rig);
    for name in ["mine", "secret", "secret"] {
        let outgoing = Outgoing::new(root.route(&destination(name)).unwrap(), message(1, true, 8));
        let schedule = Some(Box::new(Schedule::once_after(1 << 30)));
        root.send(Outgoing { schedule, ..outgoing }, Some(Ticket(0))).unwrap();
    }
    root.flush();
    let ask = |client: &mut Client, action: &'static str| {
        let request = ferrymq_message::Message { envelope: action.into(), ..message(1, false, 8) };
        let route = client.route(&destination(MANAGEMENT))?;
        client.send(Outgoing::new(route, request), Some(Ticket(0)))?;
        client.flush();
        Ok(rig.broker.queue_info("replies").map(|it| it.stats.depth))
    };
    assert_denied(ask(&mut ann, "BROWSE"), "send to queue 'replies'");
    let mut rules = vec![rule(MANAGEMENT, &[&[Send]]), mine, rule("replies", &[&[Send], &ADMIN])];
    secure(&rig, &rules, false);
    assert_eq!(ask(&mut ann, "BROWSE"), Ok(Some(1)));
    ask(&mut ann, "REMOVEALL").unwrap();
    rules.push(rule("secret", &[&[Browse]]));
    secure(&rig, &rules, false);
    assert_eq!(ask(&mut ann, "BROWSE"), Ok(Some(1 + 2)));
}

#[test]
fn a_revoked_right_stops_open_producers_and_consumers_and_loses_nothing() {
    let rig = start(&[rule("q", &[&[Send, Consume], &ADMIN])]);
    let [mut ann, mut root] = both(&rig);
    let consumer = subscribe(&mut ann, Source::Queues(names("q"))).unwrap();
    ann.grant(consumer, credit(10));
    send(&mut ann, "q").unwrap();

    secure(&rig, &[], false);
    send(&mut root, "q").unwrap();
    let heard = Vec::from_iter([notices(&mut ann), notices(&mut ann)].into_iter().flatten());
    assert!(
        matches!(heard[..], [Notice::Room, Notice::Revoked { consumer: Some(_), .. }]),
        "{heard:?}"
    );
    assert_denied(send(&mut ann, "q"), "send to");
    ann.unsubscribe(consumer, 0);
    assert_eq!(rig.broker.queue_info("q").map(|it| it.stats.depth), Some(2));

    rig.broker.set_security(Some((Arc::new(Users(&["root"])), None)));
    assert_eq!(send(&mut ann, "q"), Err(BrokerError::LoginRefused));
    assert!(matches!(notices(&mut ann).last(), Some(Notice::Revoked { consumer: None, .. })));
    assert_eq!(send(&mut root, "other"), Ok(()));
}
