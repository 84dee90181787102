//! Every way into the broker asks here first. Without security, each question is one comparison.

use std::sync::Arc;

use ferrymq_message::{Destination, Field, Message, Operand, Revision, Target};

use super::judging::{Judge, Verdict, halves};
use super::login::Need;
use super::{Client, ConsumerOptions, Source};
use crate::address::Table;
use crate::security::{Actor, Entry};
use crate::{BrokerError, ConsumerId, Right, Route};

const MAX_KNOWN_SENDS: usize = 4096;
/// Some clients show these where a message has no user of its own.
const USER_PROPERTIES: [&str; 2] = ["JMSXUserID", "_AMQ_VALIDATED_USER"];

impl Client {
    /// For what a session does by itself, or would have to undo.
    pub fn check(&mut self, right: Right, target: &Target) -> Verdict {
        let verdict = self.clearance().map_or(Ok(()), |it| it.require(right, target, None));
        self.witness(verdict)
    }

    /// Counts a decision about a right, and logs a denial.
    pub(super) fn witness<T>(&self, verdict: Result<T, BrokerError>) -> Result<T, BrokerError> {
        let denial = verdict.as_ref().err().filter(|it| it.is_of_security());
        if self.known_clearance().is_some() {
            self.broker.security.audit.rights.count(denial.is_none());
        }
        denial.into_iter().for_each(|cause| self.audit_denial(cause));
        verdict
    }

    pub(super) fn audit_denial(&self, cause: &BrokerError) {
        self.broker.audit_denial(self.actor(), cause);
    }

    /// `deed` follows the user and its address. Texts from the user must be [`Quoted`](crate::Quoted).
    pub fn audit_management(&self, deed: std::fmt::Arguments<'_>) {
        self.broker
            .security
            .audit
            .write(Entry::Management, format_args!("{} {deed}", self.actor()));
    }

    fn actor(&self) -> Actor<'_> {
        Actor(self.logged_in_user().or(self.facts.user.as_deref()), &self.facts.peer)
    }

    /// Runs `work` with every right, if the user may manage the broker through `address`.
    pub(crate) fn as_manager<T>(
        &mut self,
        address: &str,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, BrokerError> {
        self.check(Right::Manage, &Destination::anycast(address).into())?;
        Ok(self.trusting(work))
    }

    /// For the parts of a composite, before any is sent, so that none goes alone.
    pub fn check_sends<'a>(&mut self, parts: impl IntoIterator<Item = &'a Route>) -> Verdict {
        parts.into_iter().try_for_each(|route| self.check_send(route))
    }

    #[inline]
    pub(super) fn check_send(&mut self, route: &Route) -> Verdict {
        if self.clearance().is_none() { Ok(()) } else { self.judge_send(route) }
    }

    fn judge_send(&mut self, route: &Route) -> Verdict {
        let Some(standing) = &mut self.guard.standing else { return Ok(()) };
        let (target, clearance) = (route.target(), &standing.clearance);
        let verdict = if route.0.is_of_both_types {
            let mut halves = halves(&target.destination.address);
            halves.try_for_each(|it| clearance.require(Right::Send, &it.into(), None))
        } else if route.0.skips_rotation && route.0.is_topic() {
            let name = route.0.queues.read().first().map(|it| Arc::clone(&it.queue.binding.name));
            let queue = name.as_deref().and_then(|it| it.rsplit("::").next());
            clearance.require(Right::Send, target, queue)
        } else if standing.sends.contains(target) {
            return Ok(());
        } else {
            clearance.require(Right::Send, target, None).map(|()| {
                if standing.sends.len() >= MAX_KNOWN_SENDS {
                    standing.sends.clear();
                }
                standing.sends.insert(target.clone());
            })
        };
        self.witness(verdict)
    }

    /// A message may name no other user than its sender.
    #[inline]
    pub(super) fn vouch_for(&self, message: &mut Message) {
        let Some(user) = self.logged_in_user() else { return };
        let formats = self.broker.formats;
        let is_forged =
            |claim: Operand<'_>| claim != Operand::Null && claim.as_text() != Some(user);
        if is_forged(formats.field(message, Field::UserId))
            || USER_PROPERTIES.iter().any(|name| is_forged(formats.property(message, name)))
        {
            let (user, removed_properties) = (Some(Some(user)), &USER_PROPERTIES[..]);
            formats.revise(message, &Revision { user, removed_properties, ..Revision::default() });
        }
    }

    /// The broker's answer to a request is a send by the one who asks.
    pub(super) fn check_reply_to(&mut self, reply_to: Option<Target>) -> Verdict {
        let Some(target) = reply_to else { return Ok(()) };
        self.check(Right::Send, &target)?;
        self.check_naming(&target)
    }

    /// What is missing is created now, so that it counts as this user's.
    pub(super) fn check_naming(&mut self, target: &Target) -> Verdict {
        if target.is_temporary {
            return Ok(());
        }
        let destination = &target.destination;
        match self.clearance().is_some() && self.broker.existing_route(destination).is_none() {
            true => self.create(destination).map(drop),
            false => self.ask_to_create(target),
        }
    }

    pub(super) fn check_will(&mut self, topic: &Destination) -> Verdict {
        let target = Target::from(topic.clone());
        self.check(Right::Send, &target)?;
        self.guard.standing.iter_mut().for_each(|it| it.will = Some(target.clone()));
        Ok(())
    }

    /// The table must not be locked.
    pub(super) fn permit(&mut self, ask: impl FnOnce(&Judge<'_>) -> Verdict) -> Verdict {
        let Some(clearance) = self.clearance().cloned() else { return Ok(()) };
        let (broker, table) = (&self.broker, self.broker.table.read());
        let verdict = ask(&Judge { broker, table: &table, clearance: &clearance });
        drop(table);
        self.witness(verdict)
    }

    /// Under the lock with which it is attached. Refresh the guard before taking that.
    pub(super) fn permit_consumer(
        &self,
        table: &Table,
        source: &Source,
        options: &ConsumerOptions,
    ) -> Result<Vec<Need>, BrokerError> {
        let Some(clearance) = self.known_clearance() else { return Ok(Vec::new()) };
        let judge = Judge { broker: &self.broker, table, clearance };
        judge.subscribing(source, self.client_id().unwrap_or_default(), options)
    }

    pub(super) fn note_consumer_rights(&mut self, id: ConsumerId, needs: Vec<Need>) {
        if let Some(standing) = &mut self.guard.standing {
            standing.consumers.insert(id, needs);
        }
    }

    pub(super) fn trusting<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.refresh_guard();
        let was_trusted = std::mem::replace(&mut self.guard.is_trusted, true);
        let result = work(self);
        self.guard.is_trusted = was_trusted;
        result
    }
}
