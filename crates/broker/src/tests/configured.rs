//! A configuration that changes. `configure a=q #t=r b` defines the anycast queue `q` on `a`, the
//! multicast queue `r` on `t`, and the address `b`.

use super::addresses::SYNC;
use super::rig::destination;
use super::script::{check, check_under};
use crate::effects::Effects;
use crate::{
    AddressDefinition, Automation, Broker, BrokerError, BrokerSettings, Policy, QueueDefinition,
};

pub fn configure(broker: &Broker, words: &[&str]) -> Result<(), BrokerError> {
    let (mut addresses, mut queues) = (Vec::new(), Vec::new());
    for word in words {
        let mut names = word.split('=');
        let source = destination(names.next().unwrap());
        queues.extend(names.map(|it| QueueDefinition::new(&source.address, it, source.routing)));
        addresses
            .push(AddressDefinition { name: source.address.to_string(), ..Default::default() });
    }
    let settings = BrokerSettings { addresses, queues, ..Default::default() };
    let warnings = broker.start_with_definitions(&settings, &mut Effects::default())?;
    assert_eq!(warnings, [""; 0]);
    Ok(())
}

fn forcing(queues: bool, addresses: bool) -> Policy {
    let automation = Automation {
        deletes_unconfigured_queues: queues,
        deletes_unconfigured_addresses: addresses,
        ..Default::default()
    };
    Policy { automation, ..Default::default() }
}

#[test]
fn by_default_nothing_is_deleted_and_a_queue_cannot_move() {
    let refusal = "QueueElsewhere { name: \"q\", place: Destination { address: \"a\", routing: \
                   Anycast }, depth: 1 }";
    check(&[
        ("configure a=q", ""),
        ("send a 0", ""),
        ("configure b=q c=r", refusal),
        ("configure #a=q", refusal),
        ("queue r", "none"),
        ("configure c=r", ""),
        ("queue q", "a Durable 1"),
    ]);
}

#[test]
fn forced_queues_go_or_move_but_those_of_clients_stay() {
    check_under(
        forcing(true, false),
        &[
            ("configure a=q=kept #t=r", ""),
            ("define own a", ""),
            ("send @a::q 0", ""),
            ("configure a=kept b=q", ""),
            ("address a", "A[kept,own] unrouted=0"),
            ("queue q", "b Durable 0"),
            ("queue r", "none"),
            SYNC[0],
            SYNC[1],
            // It starts with a configuration that defines nothing.
            ("crash", ""),
            ("address a", "A[own] unrouted=0"),
            ("queue q", "none"),
        ],
    );
}

#[test]
fn a_forced_address_goes_with_all_its_queues() {
    check_under(
        forcing(false, true),
        &[
            ("configure a=q #t=r", ""),
            ("declare own anycast", ""),
            ("define other #t", ""),
            ("configure a", ""),
            ("address t", "none"),
            ("queue q", "a Durable 0"),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("address a", "none"),
            ("address own", "A[] unrouted=0"),
        ],
    );
}
