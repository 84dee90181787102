//! A session's way to each address that it sends to: its routes, and its producer credit.
//!
//! Credit is withheld while the address has no room. What has been granted may still be spent, so
//! a client waits for credit, which it does without limit, and not for an answer.

use std::sync::Arc;

use ferrymq_broker::{BrokerError, Client, Outgoing, Route};
use ferrymq_message::{Header, RoutingType};
use ferrymq_protocol::{Halted, Verdict, judge};
use foldhash::HashMap;

use super::channel::Channel;
use super::link::{Link, Turn};
use super::refusal::Refusal;
use crate::codec::{Wide, kind, packet};
use crate::envelope::{Envelope, QUEUE_SEPARATOR};

const MAX_OUTLETS: usize = 1024;
/// Once a connection's outlets take this much, a session keeps only those that wait for credit.
const AMPLE_BYTES: usize = 4 << 20;
const MAX_BYTES: usize = 32 << 20;
const MAX_ADDRESS_BYTES: usize = 8 << 10;
/// However much credit a client has asked for, no more passes a limit.
const MAX_OVERDRAFT_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Outlets {
    /// By the address as the client spells it.
    by_address: HashMap<Box<[u8]>, usize>,
    all: Vec<Outlet>,
    /// Most sessions send to one address, and need no hashing.
    last: usize,
    pub is_withholding: bool,
}

pub(super) struct Outlet {
    spelled: Box<[u8]>,
    /// Without its prefix.
    pub name: Arc<str>,
    pub address: Vec<u8>,
    prefixed_as: Option<RoutingType>,
    /// That of the last send, with the routing type for which it may be used again.
    route: Option<(Route, Option<RoutingType>)>,
    pub was_durable: Option<bool>,
    credit_bytes: u64,
    withheld_bytes: i32,
}

/// Its name is held four times, and in UTF-8 may be half as long again. The tables grow by doubling.
fn cost_bytes(spelled: &[u8]) -> usize {
    2 * size_of::<Outlet>() + 5 * spelled.len()
}

impl Outlets {
    /// Returns its index, which is good until the next call.
    pub fn open(&mut self, spelled: Wide<'_>, link: &mut Link) -> Result<usize, BrokerError> {
        if self.all.get(self.last).is_some_and(|it| *it.spelled == *spelled.0) {
            return Ok(self.last);
        }
        if let Some(index) = self.by_address.get(spelled.0) {
            self.last = *index;
            return Ok(self.last);
        }
        if spelled.0.len() > MAX_ADDRESS_BYTES {
            return Err(BrokerError::NameTooLong {
                length: spelled.0.len(),
                limit: MAX_ADDRESS_BYTES,
            });
        }
        if self.all.len() >= MAX_OUTLETS || link.outlet_bytes >= AMPLE_BYTES {
            self.forget(|it| it.withheld_bytes == 0, link);
        }
        if self.all.len() >= MAX_OUTLETS {
            let things = "addresses that one session waits to send to";
            return Err(BrokerError::TooMany { things, limit: MAX_OUTLETS });
        } else if link.outlet_bytes >= MAX_BYTES {
            let things = "bytes in the addresses that its sessions send to";
            return Err(BrokerError::TooMany { things, limit: MAX_BYTES });
        }
        let name = spelled.decode();
        let (name, prefixed_as) = link.endpoint.resolve(&name);
        self.last = self.all.len();
        self.by_address.insert(spelled.0.into(), self.last);
        self.all.push(Outlet {
            spelled: spelled.0.into(),
            name: name.into(),
            address: Wide::encode(name),
            prefixed_as,
            route: None,
            was_durable: None,
            credit_bytes: 0,
            withheld_bytes: 0,
        });
        link.outlet_bytes += cost_bytes(spelled.0);
        Ok(self.last)
    }

    pub fn forget(&mut self, is_idle: fn(&Outlet) -> bool, link: &mut Link) {
        let idle = self.all.extract_if(.., |it| is_idle(it));
        link.outlet_bytes -= idle.map(|it| cost_bytes(&it.spelled)).sum::<usize>();
        self.all.shrink_to_fit();
        let indices = self.all.iter().enumerate();
        self.by_address = indices.map(|(index, it)| (it.spelled.clone(), index)).collect();
    }

    pub fn get(&mut self, index: usize) -> &mut Outlet {
        &mut self.all[index]
    }
}

impl Outlet {
    pub fn route(
        &mut self,
        routing: Option<RoutingType>,
        client: &mut Client,
    ) -> Result<Route, BrokerError> {
        let routing = self.prefixed_as.or(routing);
        match &self.route {
            Some((route, kept_for @ Some(_))) if *kept_for == routing && !route.is_stale() => {
                Ok(route.clone())
            }
            _ => {
                let route = client.address_route(&self.name, routing)?;
                let kept_for = routing.filter(|_| !self.name.contains(QUEUE_SEPARATOR));
                Ok(self.route.insert((route, kept_for)).0.clone())
            }
        }
    }

    /// Returns whether it had any credit.
    pub fn spend(&mut self, size_bytes: u64) -> bool {
        let before_bytes = self.credit_bytes;
        self.credit_bytes = before_bytes.saturating_sub(size_bytes);
        before_bytes > 0
    }

    /// Answers what it has asked for, unless it is to wait and is not owed credit.
    fn grant(
        &mut self,
        channel: i64,
        is_owed: bool,
        link: &mut Link,
        turn: &mut Turn<'_>,
    ) -> Result<(), Halted> {
        let last = self.route.as_ref().map(|(route, _)| route.clone()).filter(|it| !it.is_stale());
        let route = last.or_else(|| existing_route(&mut link.client, &self.name));
        let durabilities = [true, false].into_iter();
        let probes =
            durabilities.filter(|it| self.was_durable != Some(!it)).filter_map(|durable| {
                let empty =
                    Envelope::default().seal(Header { durable, ..Header::default() }, &[], &[]);
                Some(Outgoing::new(route.clone()?, empty))
            });
        let (probes, now) = (probes.collect::<Vec<_>>(), turn.now.instant);
        let verdict = judge(&mut link.client, probes.iter(), now, now)?;
        let is_full = matches!(verdict, Verdict::Wait(None));
        let answer = match verdict {
            _ if is_full && !is_owed => return Ok(()),
            Verdict::Refuse(_) => kind::CREDIT_REFUSED,
            // A send that may wait only so long does that itself, and hears of the outcome.
            Verdict::Send | Verdict::Wait(_) => kind::CREDIT_GRANTED,
        };
        let bytes = std::mem::take(&mut self.withheld_bytes);
        // What was owed promises no room to the next message.
        self.credit_bytes =
            if is_full { 0 } else { (self.credit_bytes + bytes as u64).min(MAX_OVERDRAFT_BYTES) };
        let grant = packet(answer, channel, |it| it.i32(bytes).bytes(&self.spelled));
        link.answers.send_now(&grant, turn.output);
        Ok(())
    }
}

/// It creates nothing.
pub(super) fn existing_route(client: &mut Client, name: &str) -> Option<Route> {
    let address = client.broker().address_info(name).filter(|it| !it.queues.is_empty())?;
    client.address_route(&address.definition.name, None).ok()
}

impl Link {
    pub fn ask_credit(
        &mut self,
        channel: &mut Channel,
        bytes: i32,
        address: Wide<'_>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Refusal> {
        let (is_owed, outlets) = (channel.is_owed_credit(), &mut channel.outlets);
        let Ok(index) = outlets.open(address, self) else {
            // Its send is going to hear why, and would otherwise never be made.
            let grant =
                packet(kind::CREDIT_GRANTED, channel.id, |it| it.i32(bytes).bytes(address.0));
            self.answers.send_now(&grant, turn.output);
            return Ok(());
        };
        let outlet = &mut outlets.all[index];
        outlet.withheld_bytes = outlet.withheld_bytes.saturating_add(bytes.max(0));
        outlet.grant(channel.id, is_owed, self, turn)?;
        outlets.is_withholding |= outlet.withheld_bytes > 0;
        Ok(())
    }

    pub fn grant_withheld(
        &mut self,
        channel: &mut Channel,
        turn: &mut Turn<'_>,
    ) -> Result<(), Halted> {
        let (is_owed, outlets) = (channel.is_owed_credit(), &mut channel.outlets);
        if std::mem::take(&mut outlets.is_withholding) {
            for outlet in outlets.all.iter_mut().filter(|it| it.withheld_bytes > 0) {
                outlet.grant(channel.id, is_owed, self, turn)?;
                outlets.is_withholding |= outlet.withheld_bytes > 0;
            }
        }
        Ok(())
    }
}
