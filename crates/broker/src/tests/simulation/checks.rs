//! What must hold while the broker runs.

use super::super::rig::{self, destination};
use super::connection::{Connection, Consumer};
use super::model::{Model, OLD, QUEUES, Queued};
use super::process::Process;
use super::tally::Event;
use crate::{Notice, Outgoing, Ticket};

/// Tickets come back in order, and deliveries are the oldest waiting messages.
pub fn check_notices(connections: &mut [Connection], model: &mut Model) {
    let mut delivered: Vec<Queued> = Vec::new();
    for Connection { client, consumers, tickets, held_back, .. } in connections {
        let mut last_places = [None; OLD];
        for notice in rig::notices(client) {
            if let Notice::Done(ticket) = notice {
                let (expected, batches) = tickets.pop_front().unwrap();
                assert_eq!(ticket, expected);
                model.confirmed = model.confirmed.max(batches);
            } else if matches!(notice, Notice::Room) && held_back.take().is_some() {
                Event::ProducerResumed.count();
            }
            let Notice::Delivery(delivery) = notice else { continue };
            let is_receiver =
                |it: &Option<Consumer>| it.as_ref().is_some_and(|it| it.id == delivery.consumer);
            let queue = consumers.iter().position(is_receiver).unwrap();
            let consumer = consumers[queue].as_mut().unwrap();
            let number = rig::number_of(&delivery);
            let origin = delivery.overlay.as_ref().map(|it| &*it.origin.address);
            let is_it = |it: &Queued| {
                it.number == number
                    && model.origins.get(&it.place).is_none_or(|from| origin == Some(QUEUES[*from]))
            };
            let queued = model.waiting_in(queue).find(is_it);
            let queued =
                queued.unwrap_or_else(|| panic!("{number} is not waiting in queue {queue}"));
            assert_eq!((delivery.tag, delivery.delivery_count), (consumer.received, queued.count));
            assert!(consumer.received < consumer.credit, "{queued:?} came without credit");
            assert!(last_places[queue].replace(queued.place) < Some(queued.place), "out of order");
            consumer.received += 1;
            consumer.in_flight.insert(delivery.tag, queued);
            model.waiting.remove(&queued.place);
            delivered.push(queued);
        }
    }
    for queued in delivered {
        assert!(queued.hidden_until <= model.confirmed, "{queued:?} is not durable yet");
        let overtaken = model.waiting.range((queued.place.0, 0)..queued.place).next();
        assert!(overtaken.is_none(), "{queued:?} overtook {overtaken:?}");
    }
}

/// After a flush.
pub fn assert_nothing_is_stuck(connections: &[Connection], model: &Model) {
    for Connection { consumers, tickets, .. } in connections {
        assert_eq!(tickets.front(), None);
        for (queue, consumer) in consumers.iter().enumerate() {
            let has_credit = consumer.as_ref().is_some_and(|it| it.received < it.credit);
            let first = model.waiting_in(queue).next();
            assert!(!has_credit || first.is_none(), "{first:?} waits beside unused credit");
        }
    }
}

/// After a tick.
pub fn assert_no_producer_is_forgotten(connections: &mut [Connection]) {
    for Connection { client, held_back, .. } in connections {
        let has_room = held_back.as_ref().is_some_and(|it| client.has_room(it).unwrap());
        assert!(!has_room, "a producer was not told that there is room");
    }
}

/// After a failure, even if the disk works again.
pub fn assert_nothing_is_confirmed(process: &Process, connections: &mut [Connection]) {
    assert!(!process.sync(), "the store was synced after a failure");
    for Connection { client, .. } in connections {
        if let Ok(route) = client.route(&destination("late")) {
            let _ = client.send(Outgoing::new(route, rig::message(0, true, 8)), Some(Ticket(0)));
        }
        let _ = client.barrier(Ticket(0));
        client.flush();
        let is_confirmed = rig::notices(client).iter().any(|it| matches!(it, Notice::Done(_)));
        assert!(!is_confirmed, "a request was confirmed after a failure");
    }
}
