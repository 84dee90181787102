//! Attaching and detaching, as far as it is the same for both directions (section 2.6).

use ferrymq_broker::{ConsumerId, Credit};
use ferrymq_message::Destination;

use super::channel::MAX_HANDLE;
use super::conversation::Conversation;
use super::problem::*;
use crate::address::{Kind, Place};
use crate::codec::{Attach, Detach};

/// For a connection, in all its sessions.
pub(super) const MAX_LINKS: usize = 10_000;

/// In the peer's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LinkId {
    pub channel: u16,
    pub handle: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Inlet,
    Outlet(ConsumerId),
    /// This end has detached it, and passes over what the peer has sent meanwhile.
    Detached,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parting {
    /// A durable subscription ends with it.
    Closed,
    Detached,
    /// The peer has not said what it has processed, so all that is unsettled may have been.
    Lost,
}

impl Conversation {
    pub fn link(&self, id: LinkId) -> Result<Link, Problem> {
        let link = self.channels.get(&id.channel).and_then(|it| it.links.get(&id.handle));
        link.copied().ok_or_else(|| {
            let cause = format_args!("no link has the handle {}; attach one first", id.handle);
            Problem::new(UNATTACHED_HANDLE, cause)
        })
    }

    pub fn set_link(&mut self, id: LinkId, link: Link) {
        if let Some(channel) = self.channels.get_mut(&id.channel) {
            channel.links.insert(id.handle, link);
        }
    }

    pub fn attach(&mut self, id: LinkId, attach: &Attach<'_>) -> Result<(), Problem> {
        let channel = self.channels.get(&id.channel);
        if channel.is_some_and(|it| it.links.contains_key(&id.handle)) {
            let cause = format_args!("a link has the handle {} already; use another", id.handle);
            return Err(Problem::new(HANDLE_IN_USE, cause));
        } else if self.dialling.is_some() {
            return self.take_dialled_attach(id, attach);
        }
        // Refused links count until the peer has detached them too.
        let count: usize = self.channels.values().map(|it| it.links.len()).sum();
        let too_many = || {
            let cause = format_args!(
                "the connection has {MAX_LINKS} links, which is the limit; close those that are \
                 no longer used"
            );
            Err(Problem::new(LIMIT_EXCEEDED, cause))
        };
        let attached = match attach.is_receiver {
            _ if id.handle > MAX_HANDLE || count > MAX_HANDLE as usize => return too_many(),
            _ if self.inlets.len() + self.outlets.len() >= MAX_LINKS => too_many(),
            true => self.attach_outlet(id, attach),
            false => self.attach_inlet(id, attach),
        };
        attached.or_else(|problem| self.refuse_link(id, attach, problem))
    }

    /// An attach without this end's terminus says that a detach follows.
    fn refuse_link(
        &mut self,
        id: LinkId,
        attach: &Attach<'_>,
        problem: Problem,
    ) -> Result<(), Problem> {
        problem.check_can_be_told()?;
        let mut answer = answer_to(attach);
        *(if attach.is_receiver { &mut answer.source } else { &mut answer.target }) =
            Default::default();
        self.outbox.send(id.channel, &answer);
        self.set_link(id, Link::Detached);
        self.refusals.note(self.peer, &problem, self.now.instant);
        self.send_detach(id, true, Some(&problem));
        Ok(())
    }

    pub fn take_detach(&mut self, id: LinkId, detach: &Detach<'_>) -> Result<(), Problem> {
        self.check_may_end("link", detach.error)?;
        let link = self.link(id)?;
        // An error is no wish to give up a durable subscription's messages.
        let parting = match detach {
            Detach { error: Some(_), .. } => Parting::Lost,
            Detach { closed: true, .. } => Parting::Closed,
            _ => Parting::Detached,
        };
        let problem = self.drop_link(id, parting).err();
        self.channels.get_mut(&id.channel).map(|it| it.links.remove(&id.handle));
        if link != Link::Detached {
            problem.iter().try_for_each(Problem::check_can_be_told)?;
            self.close_gate()?;
            self.send_detach(id, detach.closed, problem.as_ref());
        }
        Ok(())
    }

    /// Ends one link, and nothing else unless the connection was dialled.
    pub fn fail_link(&mut self, id: LinkId, problem: Problem) -> Result<(), Problem> {
        if self.dialling.is_some() || problem.is_halt() {
            return Err(problem);
        } else if self.link(id).is_ok_and(|link| link != Link::Detached) {
            self.refusals.note(self.peer, &problem, self.now.instant);
            self.drop_link(id, Parting::Lost)?;
            self.close_gate()?;
            self.send_detach(id, true, Some(&problem));
        }
        Ok(())
    }

    fn send_detach(&mut self, id: LinkId, closed: bool, problem: Option<&Problem>) {
        let detach = Detach { handle: id.handle, closed, error: None };
        match problem {
            Some(problem) => problem.with_error(|error| {
                self.outbox.send(id.channel, &Detach { error: Some(error), ..detach })
            }),
            None => self.outbox.send(id.channel, &detach),
        }
    }

    /// Returns why a subscription could not be ended. The link has gone in any case.
    fn drop_link(&mut self, id: LinkId, parting: Parting) -> Result<(), Problem> {
        let link = self.link(id)?;
        self.set_link(id, Link::Detached);
        self.inlets.is_untidy = true;
        match link {
            Link::Inlet => self.drop_inlet(id),
            Link::Outlet(consumer) => return self.drop_outlet(consumer, parting),
            Link::Detached => {}
        }
        Ok(())
    }

    /// All those of these channels.
    pub fn drop_links(&mut self, numbers: &[u16], parting: Parting) {
        let mut links: Vec<(LinkId, Link)> = Vec::new();
        for (channel, it) in numbers.iter().filter_map(|at| Some((*at, self.channels.get(at)?))) {
            links
                .extend(it.links.iter().map(|(&handle, link)| (LinkId { channel, handle }, *link)));
        }
        // What one consumer or transaction returns must not go to the next consumer.
        for (_, link) in &links {
            if let Link::Outlet(consumer) = link {
                self.client.grant(*consumer, Credit::default());
            }
        }
        for number in numbers {
            self.forget_deliveries(*number, |_| true);
        }
        links.sort_by_key(|(_, link)| *link != Link::Inlet);
        // Only closing a link can fail.
        links.into_iter().for_each(|(id, _)| drop(self.drop_link(id, parting)));
    }

    /// Deletes the dynamic nodes that have lost their links, and lets parked work go on. Either may
    /// end further links, so this is a loop that nothing within it calls.
    #[inline]
    pub fn tidy(&mut self) -> Result<(), Problem> {
        while std::mem::take(&mut self.inlets.is_untidy) {
            let nodes = std::mem::take(&mut self.inlets.orphaned_nodes);
            for (consumer, node) in self.outlets.reading_from(&nodes) {
                let cause = format_args!("the temporary {node} has been deleted");
                self.fail_outlet(consumer, Problem::new(RESOURCE_DELETED, cause))?;
            }
            nodes.iter().try_for_each(|node| self.client.delete_temporary(node))?;
            self.retry_parked()?;
        }
        Ok(())
    }

    /// It lasts as long as the link that asks for it. Returns its address too.
    pub fn create_node(&mut self, kind: Option<Kind>) -> Result<(Destination, String), Problem> {
        let name = self.next_name();
        let place = Place { kind: Kind::new(kind.is_some_and(Kind::is_topic), true), name: &name };
        let node = place.to_target().destination;
        self.client.create_temporary(&node)?;
        Ok((node, place.address()))
    }
}

/// It agrees with all that the peer has asked for.
pub(super) fn answer_to<'a>(attach: &Attach<'a>) -> Attach<'a> {
    Attach {
        name: attach.name,
        handle: attach.handle,
        is_receiver: !attach.is_receiver,
        snd_settle_mode: attach.snd_settle_mode,
        // As a receiver, this end always settles first.
        rcv_settle_mode: attach.rcv_settle_mode.filter(|_| attach.is_receiver),
        source: attach.source,
        target: attach.target,
        initial_delivery_count: attach.is_receiver.then_some(0),
        ..Attach::default()
    }
}
