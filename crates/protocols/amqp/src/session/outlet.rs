//! A link on which the peer receives, and the broker's credit that its own comes to.
//!
//! Acceptances and credit are gathered, and reach the broker once for each batch of input.

use std::ops::Range;

use ferrymq_broker::{Client, ConsumerId, Credit, DeliveryTag, Outcome, TransactionId};
use ferrymq_message::Destination;
use ferrymq_protocol::SocketWindow;
use foldhash::{HashMap, HashSet};

use super::channel::Channel;
use super::conversation::Conversation;
use super::links::{Link, LinkId, Parting};
use super::outbox::Outbox;
use super::problem::*;
use crate::codec::Flow;

/// What closing a link deletes, and detaching it does not.
#[derive(Debug, Default)]
pub(super) enum Keeps {
    #[default]
    Nothing,
    Durable(String),
    Shared(String),
}

/// What the attach has asked for.
#[derive(Default)]
pub(super) struct Terms {
    pub sends_settled: bool,
    pub is_browser: bool,
    pub max_message_bytes: Option<u64>,
    /// For a delivery that is settled without one.
    pub default_outcome: Option<Outcome>,
    pub keeps: Keeps,
    /// The temporary destination that it reads, and whether that ends with it.
    pub node: Option<(Destination, bool)>,
}

pub(super) struct Outlet {
    pub link: LinkId,
    pub own_handle: u32,
    pub terms: Terms,
    pub delivery_count: u32,
    pub credit: u32,
    pub is_draining: bool,
    /// The broker's deliveries that have been begun or given up, and those that have come.
    pub handled: Credit,
    pub arrived: Credit,
    /// `None` if the broker may have another figure.
    pub granted: Option<Credit>,
    /// The transactions that hold an outcome of it other than acceptance. Some may have ended.
    pub retired_in: Vec<TransactionId>,
    window: SocketWindow,
    /// Not yet passed on.
    accepted: (Range<DeliveryTag>, Option<TransactionId>),
    is_stale: bool,
}

impl Outlet {
    pub fn accept(
        &mut self,
        consumer: ConsumerId,
        tag: DeliveryTag,
        transaction: Option<TransactionId>,
        client: &mut Client,
    ) {
        if (self.accepted.0.end, self.accepted.1) != (tag, transaction) {
            self.pass_on_accepted(consumer, client);
            self.accepted = (tag..tag, transaction);
        }
        self.accepted.0.end = tag + 1;
    }

    fn pass_on_accepted(&mut self, consumer: ConsumerId, client: &mut Client) {
        let (tags, transaction) = self.accepted.clone();
        self.accepted.0.start = tags.end;
        match transaction {
            _ if tags.is_empty() => {}
            None => client.settle(consumer, tags, &Outcome::Accepted),
            Some(id) => client
                .accept_in(id, consumer, tags)
                .unwrap_or_else(|it| client.doom(id, it.to_string())),
        }
    }

    /// Returns whether more is due once the output has moved.
    fn grant(&mut self, consumer: ConsumerId, client: &mut Client, is_backed_up: bool) -> bool {
        let is_waiting = self.window.top_up(self.handled.bytes, is_backed_up);
        let (wanted, bytes) =
            (self.handled.messages + u64::from(self.credit), self.window.limit_bytes());
        // Otherwise its queue would keep messages for it that others could take.
        let messages =
            if self.arrived.bytes >= bytes { wanted.min(self.arrived.messages) } else { wanted };
        let credit = Credit { messages, bytes };
        if self.granted.replace(credit) != Some(credit) {
            client.grant(consumer, credit);
            if self.is_draining {
                client.drain(consumer);
            }
        }
        is_waiting
    }

    pub fn send_flow(&self, channel: &Channel, outbox: &mut Outbox) {
        let flow = Flow {
            handle: Some(self.own_handle),
            delivery_count: Some(self.delivery_count),
            link_credit: Some(self.credit),
            drain: self.is_draining,
            ..channel.flow()
        };
        outbox.send(channel.number, &flow);
    }

    /// Gives the unused credit back, and says so.
    pub fn end_drain(&mut self, channel: &Channel, outbox: &mut Outbox) {
        if self.is_draining {
            self.delivery_count =
                self.delivery_count.wrapping_add(std::mem::take(&mut self.credit));
            self.send_flow(channel, outbox);
            self.is_draining = false;
        }
    }
}

#[derive(Default)]
pub(super) struct Outlets {
    by_consumer: HashMap<ConsumerId, Outlet>,
    /// Those that may have something to tell the broker.
    stale: Vec<ConsumerId>,
    /// The channels that have something to send, in turn.
    pub busy_channels: Vec<u16>,
    /// What converted messages take while they wait in channels.
    pub copy_bytes: usize,
}

impl Outlets {
    pub fn len(&self) -> usize {
        self.by_consumer.len()
    }

    /// The outlet, marked as one whose credit may change.
    pub fn touch(&mut self, consumer: ConsumerId) -> Option<&mut Outlet> {
        let outlet = self.by_consumer.get_mut(&consumer)?;
        if !std::mem::replace(&mut outlet.is_stale, true) {
            self.stale.push(consumer);
        }
        Some(outlet)
    }

    pub fn reading_from(&self, nodes: &HashSet<Destination>) -> Vec<(ConsumerId, Destination)> {
        if nodes.is_empty() {
            return Vec::new();
        }
        let node = |it: &Outlet| nodes.get(&it.terms.node.as_ref()?.0).cloned();
        self.by_consumer.iter().filter_map(|(consumer, it)| Some((*consumer, node(it)?))).collect()
    }
}

impl Conversation {
    pub fn add_outlet(
        &mut self,
        link: LinkId,
        own_handle: u32,
        consumer: ConsumerId,
        terms: Terms,
    ) {
        let outlet = Outlet {
            link,
            own_handle,
            terms,
            delivery_count: 0,
            credit: 0,
            is_draining: false,
            handled: Credit::default(),
            arrived: Credit::default(),
            granted: None,
            retired_in: Vec::new(),
            window: SocketWindow::default(),
            accepted: (0..0, None),
            is_stale: false,
        };
        self.outlets.by_consumer.insert(consumer, outlet);
        self.set_link(link, Link::Outlet(consumer));
    }

    /// Section 2.6.7.
    pub fn take_credit(&mut self, consumer: ConsumerId, flow: &Flow<'_>) -> Result<(), Problem> {
        if flow.properties.get("txn-id").is_some_and(|it| !it.is_null()) {
            let cause = "messages cannot be acquired in a transaction; accept them in one";
            return self.fail_outlet(consumer, Problem::new(NOT_IMPLEMENTED, cause));
        }
        let Some(outlet) = self.outlets.touch(consumer) else { return Ok(()) };
        if let Some(link_credit) = flow.link_credit {
            let under_way = outlet.delivery_count.wrapping_sub(flow.delivery_count.unwrap_or(0));
            if outlet.granted.is_none() && outlet.handled.messages == 0 {
                self.client.set_prefetch(consumer, link_credit);
            }
            outlet.credit = link_credit.saturating_sub((under_way as i32).max(0) as u32);
        }
        if flow.drain != outlet.is_draining {
            (outlet.is_draining, outlet.granted) = (flow.drain, None);
        }
        if let Some(channel) = self.channels.get(&outlet.link.channel) {
            match outlet.is_draining && outlet.credit == 0 {
                true => outlet.end_drain(channel, &mut self.outbox),
                false if flow.echo => outlet.send_flow(channel, &mut self.outbox),
                false => {}
            }
        }
        Ok(())
    }

    pub fn pass_on_acceptances(&mut self) {
        let Outlets { by_consumer, stale, .. } = &mut self.outlets;
        for consumer in stale {
            by_consumer
                .entry(*consumer)
                .and_modify(|it| it.pass_on_accepted(*consumer, &mut self.client));
        }
    }

    /// Passes on what has been gathered.
    pub fn update_outlets(&mut self) {
        let (Outlets { by_consumer, stale, .. }, is_backed_up) =
            (&mut self.outlets, self.outbox.is_backed_up());
        stale.retain(|consumer| {
            by_consumer.get_mut(consumer).is_some_and(|it| {
                it.pass_on_accepted(*consumer, &mut self.client);
                it.is_stale = it.grant(*consumer, &mut self.client, is_backed_up);
                it.is_stale
            })
        });
    }

    /// Until the end of this batch, so that what it gives back comes again in the queue's order.
    pub fn suspend_credit(&mut self, consumer: ConsumerId) {
        let none = Credit::default();
        if self.outlets.touch(consumer).is_some_and(|it| it.granted.replace(none) != Some(none)) {
            self.client.grant(consumer, none);
        }
    }

    pub fn fail_outlet(&mut self, consumer: ConsumerId, problem: Problem) -> Result<(), Problem> {
        let link = self.outlets.by_consumer.get(&consumer).map(|outlet| outlet.link);
        link.map_or(Ok(()), |link| self.fail_link(link, problem))
    }

    /// Returns why its subscription could not be ended.
    pub fn drop_outlet(&mut self, consumer: ConsumerId, parting: Parting) -> Result<(), Problem> {
        let Some(mut outlet) = self.outlets.by_consumer.remove(&consumer) else { return Ok(()) };
        outlet.pass_on_accepted(consumer, &mut self.client);
        self.forget_deliveries(outlet.link.channel, |it| it == consumer);
        for id in outlet.retired_in {
            self.client.doom(id, "a link ended before the outcomes given on it took effect".into());
        }
        let seen_until = if parting == Parting::Lost { outlet.handled.messages } else { 0 };
        self.client.unsubscribe(consumer, seen_until);
        if let Some((node, true)) = outlet.terms.node {
            self.inlets.orphaned_nodes.insert(node);
        }
        match (parting, &outlet.terms.keeps) {
            (Parting::Closed, Keeps::Durable(name)) => Ok(self.client.delete_durable(name)?),
            (Parting::Closed, Keeps::Shared(name)) => Ok(self.client.delete_shared(name)?),
            _ => Ok(()),
        }
    }
}
