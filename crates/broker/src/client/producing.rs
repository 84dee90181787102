//! Producers and their sends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use ferrymq_message::{Format, Message, Revision, Target};

use super::Client;
use super::limiting::check_room;
use crate::broker::now;
use crate::publish::{Along, Published};
use crate::queue::later_by;
use crate::requests::Service;
use crate::routing::{Post, Recipient};
use crate::schedule::{NewJob, Return};
use crate::transaction::Transaction;
use crate::{
    BrokerError, Charge, Label, Notice, ProducerFacts, ProducerId, Quoted, Right, Route, Schedule,
    Sequence, Ticket,
};

/// A message and where it is to go.
pub struct Outgoing {
    pub route: Route,
    pub message: Message,
    pub sequence: Option<Sequence>,
    pub schedule: Option<Box<Schedule>>,
    /// It replaces its topic's retained message, or clears that if it has no body.
    pub is_retained: bool,
    /// The message is dropped if its address has lately had another with this id.
    pub duplicate_id: Option<Bytes>,
}

impl Outgoing {
    pub fn new(route: Route, message: Message) -> Self {
        Self {
            route,
            message,
            sequence: None,
            schedule: None,
            is_retained: false,
            duplicate_id: None,
        }
    }
}

pub(super) struct Producer {
    pub facts: Arc<ProducerFacts>,
    /// Each counts it, and is not removed as unused.
    routes: Vec<Route>,
}

/// What a send has turned out to be.
pub(super) enum Admitted {
    Post(Post),
    Job(Box<NewJob>),
    /// The broker has taken it, and will hand its ticket back.
    Request,
    Dropped,
}

impl Client {
    /// A send needs no producer. One is for the counts, and the events. `routes` are those of
    /// `targets` that exist.
    pub fn add_producer(
        &mut self,
        targets: Vec<Target>,
        routes: Vec<Route>,
        label: Label,
    ) -> Result<ProducerId, BrokerError> {
        check_room(self.producers.len(), self.limits().producers, "producers")?;
        targets.iter().try_for_each(|target| self.check(Right::Send, target))?;
        let (broker, connection) = (&self.broker, Arc::clone(&self.facts));
        let id = ProducerId(broker.next_id());
        let facts = Arc::new(ProducerFacts { id, connection, targets, label });
        routes.iter().for_each(|route| _ = route.0.producers.fetch_add(1, Relaxed));
        broker.roster.producers.add(id.0, &facts, &broker.events);
        self.producers.insert(id, Producer { facts, routes });
        self.run_effects();
        Ok(id)
    }

    pub fn remove_producer(&mut self, id: ProducerId) {
        for route in self.producers.remove(&id).into_iter().flat_map(|producer| producer.routes) {
            route.0.note_activity();
            route.0.producers.fetch_sub(1, Relaxed);
        }
        self.broker.roster.producers.remove(id.0, &self.broker.events);
        self.run_effects();
    }

    /// Ask before buffering a large frame. After a `None`, [`Notice::Room`] says when to retry.
    pub fn reserve_intake(&self, frame_bytes: u64) -> Option<Charge> {
        let intake = &self.broker.intake;
        let charge = intake.has_room(&self.mailbox).then(|| intake.charge(frame_bytes));
        if charge.is_none() && self.broker.intake_warned_at.take_turn() {
            tracing::warn!(
                "the producer at {} waits to send {frame_bytes} bytes, because other large \
                 messages are arriving or waiting for room; consume from full queues, or raise \
                 limit under [memory]",
                self.facts.peer,
            );
        }
        charge
    }

    /// For what a connection that is ending still had waiting for room. It passes a queue's
    /// limit, and is dropped only if the broker's memory or disk is running out.
    pub fn send_last(&mut self, sends: impl Iterator<Item = Outgoing>) {
        let mut dropped = 0;
        for outgoing in sends {
            if dropped > 0 || !self.may_overdraw(&outgoing) || self.send(outgoing, None).is_err() {
                dropped += 1;
            }
        }
        if dropped > 0 {
            tracing::warn!(
                "dropped {dropped} unconfirmed message(s) from {}, which left while there was no \
                 room for them; send synchronously, or raise the limits on memory and disk",
                self.facts.peer,
            );
        }
    }

    /// The ticket comes back once the message is as durable as it asks to be. With a `sequence`
    /// that has been seen before, the message is dropped and the ticket still comes back.
    pub fn send(&mut self, outgoing: Outgoing, ticket: Option<Ticket>) -> Result<(), BrokerError> {
        if !self.broker.settings.syncs_sends && outgoing.route.0.service.is_none() {
            self.submit(outgoing, Along::default(), None)?;
            return self.track(ticket, false);
        }
        match (self.submit(outgoing, Along::default(), ticket)?, ticket) {
            (Published::Repeat, Some(ticket)) => self.barrier(ticket),
            (published, _) => self.track(ticket, published == Published::Stored),
        }
    }

    pub(super) fn submit(
        &mut self,
        mut outgoing: Outgoing,
        mut along: Along,
        ticket: Option<Ticket>,
    ) -> Result<Published, BrokerError> {
        let sequence = outgoing.sequence.take();
        self.broker.follow_reload(&outgoing.route);
        along.duplicate_id = self.broker.duplicate_id(&outgoing)?;
        let admitted = self.admit(outgoing, ticket)?;
        let (broker, mailbox, effects) = (&self.broker, &self.mailbox, &mut self.effects);
        let confirm = || {
            let (ticket, mailbox) = (ticket?, Arc::clone(mailbox));
            Some(broker.once_durable(move || mailbox.post_and_wake(Notice::Done(ticket))))
        };
        let published = match admitted {
            Admitted::Post(post) => {
                broker.publish_along(&post, sequence.as_ref(), along, confirm, effects)
            }
            Admitted::Job(job) if along.duplicate_id.is_some() => {
                let mut batch = Transaction::new(broker);
                batch.duplicate_ids.extend(along.duplicate_id.map(|id| (id, true)));
                batch.add_job(*job);
                let mailbox = Arc::clone(mailbox);
                let done = move || {
                    ticket.into_iter().for_each(|it| mailbox.post_and_wake(Notice::Done(it)))
                };
                match batch.commit(broker, done, effects) {
                    Err(BrokerError::DuplicateId(_)) => {
                        effects.has_appended = true;
                        Ok(Published::Repeat)
                    }
                    is_stored => {
                        is_stored.map(|it| if it { Published::Stored } else { Published::InMemory })
                    }
                }
            }
            Admitted::Job(job) => broker.schedule(*job, sequence.as_ref(), confirm(), effects),
            Admitted::Request => Ok(Published::Stored),
            Admitted::Dropped => Ok(Published::InMemory),
        };
        if ticket.is_some() && published == Ok(Published::Stored) {
            self.woken_by_flush.append(&mut self.effects.wakers);
        }
        self.run_effects();
        published
    }

    /// Takes a message through the plugins and the limits.
    pub(super) fn admit(
        &mut self,
        outgoing: Outgoing,
        ticket: Option<Ticket>,
    ) -> Result<Admitted, BrokerError> {
        self.check_send(&outgoing.route)?;
        if self.drops(&outgoing) {
            return Ok(Admitted::Dropped);
        }
        let Outgoing { mut route, mut message, schedule, is_retained, .. } = outgoing;
        self.vouch_for(&mut message);
        self.broker.apply_plugins(&self.facts, &route, &mut message)?;
        if let Some(service) = self.broker.service_for(&route, &message) {
            return self.serve(service, &route, message, ticket).map(|()| Admitted::Request);
        } else if route.is_stale() {
            self.check_naming(route.target())?;
        }
        let (broker, mut only_queue) = (&self.broker, None);
        if route.is_stale() {
            let skips_rotation = route.0.skips_rotation;
            route = broker.route_to(route.target())?;
            only_queue = route.0.own_queue().filter(|_| skips_rotation && route.0.has_members());
            if let Some(queue) = only_queue.as_ref().filter(|it| it.is_choosy()) {
                (route, only_queue) = (broker.entrance_to(queue), None);
            }
        }
        if is_retained {
            broker.check_room_to_retain(&route, &message)?;
        }
        if let Some(limit) = route.0.policy().time_to_live {
            let (now, before) = (now(), message.header.expires_at);
            let own_ms = before.map(|at| at.unix_ms().saturating_sub(now.unix_ms()));
            if limit.limit(own_ms) != own_ms {
                message.header.expires_at = limit.limit(own_ms).map(|ms| later_by(now, ms));
                broker.formats.revise(&mut message, &Revision::default());
            }
        }
        let body = broker.hold(message);
        let Some(schedule) = schedule else {
            let sender = self.facts.client_id.clone();
            let to = match only_queue {
                Some(queue) => Recipient::Queue { queue, delivery_count: 0 },
                None => Recipient::Route(route),
            };
            return Ok(Admitted::Post(Post { to, body, sender, is_retained }));
        };
        schedule.check(broker.settings.max_scheduled_repeats, now().unix_ms())?;
        broker.scheduler.check_room()?;
        let mut job = NewJob::new(broker, route.target().clone(), *schedule, body);
        if route.0.is_of_both_types {
            return Err(BrokerError::ScheduledForBothTypes(
                route.destination().address.to_string(),
            ));
        } else if route.0.skips_rotation {
            only_queue = route.0.queues.read().first().map(|bound| Arc::clone(&bound.queue));
        }
        if let Some(queue) = only_queue {
            job = job.returning(Return { queue: queue.id(), delivery_count: 0 });
        }
        Ok(Admitted::Job(Box::new(job.retained(is_retained))))
    }

    /// Unless it fails, the ticket comes back once the replies have been queued.
    fn serve(
        &mut self,
        (service, format): (Service, &'static dyn Format),
        route: &Route,
        request: Message,
        ticket: Option<Ticket>,
    ) -> Result<(), BrokerError> {
        // The reply to a management request is an ordinary send.
        self.check_reply_to(format.reply_to(&request).filter(|_| service != Service::Management))?;
        if service == Service::Scheduler {
            let action = format.property(&request, "AMQ_SCHEDULER_ACTION");
            let action = Quoted(action.as_text().unwrap_or_default());
            self.audit_management(format_args!("has asked the scheduler for {action}"));
        }
        let clearance = self.clearance().cloned();
        let (afterwards, broker, effects) = (self.promise(ticket), &self.broker, &mut self.effects);
        match service {
            Service::Scheduler => {
                broker.manage_jobs(format, &request, clearance, afterwards, effects)
            }
            Service::Statistics => {
                broker.give_statistics(format, route.target(), request, afterwards, effects)
            }
            Service::Management => self.as_manager(&route.destination().address, |it| {
                it.open_case(&request, ticket.map(|_| afterwards))
            })?,
        }
    }

    /// For [`Sequence::producer`], from a name that the client has chosen. No user can then have
    /// another's messages dropped as repeats.
    pub fn sequence_name(&self, chosen: &[u8]) -> Bytes {
        let user = self.logged_in_user().map(|user| format!("{user:?}")).unwrap_or_default();
        [user.as_bytes(), chosen].concat().into()
    }

    /// The producer has closed, and will repeat nothing.
    pub fn forget_sequence(&mut self, producer: &Bytes) {
        let forgotten = self.broker.sequencer.lock().sequences.forget(producer);
        self.effects.records.extend(forgotten);
        self.run_effects();
    }
}
