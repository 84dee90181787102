//! An AMQP session: its windows, which count frames, and its start and end (section 2.5).

use std::collections::VecDeque;

use ferrymq_protocol::Halted;
use foldhash::HashMap;

use super::conversation::Conversation;
use super::delivering::Pending;
use super::links::{Link, LinkId, MAX_LINKS, Parting};
use super::outbox::Outbox;
use super::problem::*;
use super::settling::Unsettled;
use crate::AmqpSettings;
use crate::codec::{Begin, End, Flow, Performative};

pub(super) const MAX_CHANNELS: u16 = 1024;
/// A window is as many frames as come to this, going by the sizes of the last ones. So that is about
/// all that a sender can still send once its credit has been taken back.
const WINDOW_BYTES: u64 = 4 << 20;
const MAX_WINDOW: u32 = 2048;
/// It is never the limit. Proton reads it as signed.
pub(super) const OUTGOING_WINDOW: u32 = i32::MAX as u32;

#[derive(Default)]
pub(super) struct Channel {
    /// This end's, which differs from the peer's only on a dialled connection.
    pub number: u16,
    /// By the peer's handles.
    pub links: HashMap<u32, Link>,
    /// This end has sent its `end`.
    is_ending: bool,
    next_incoming_id: u32,
    incoming_window: u32,
    /// The frames and their bytes since the window was last opened.
    used: (u32, u64),
    next_outgoing_id: u32,
    /// How many frames the peer still takes.
    pub remote_window: u32,
    /// Its low half goes on the wire.
    pub next_delivery_id: u64,
    /// In order of ids.
    pub unsettled: VecDeque<Unsettled>,
    pub outgoing: VecDeque<Pending>,
}

impl Channel {
    /// Without a link's fields.
    pub fn flow(&self) -> Flow<'static> {
        Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: self.incoming_window,
            next_outgoing_id: self.next_outgoing_id,
            outgoing_window: OUTGOING_WINDOW,
            ..Flow::default()
        }
    }

    pub fn count_sent_frame(&mut self) {
        self.next_outgoing_id = self.next_outgoing_id.wrapping_add(1);
        self.remote_window -= 1;
    }

    pub fn count_received_frame(&mut self, size_bytes: usize) -> Result<(), Problem> {
        let cause = "a transfer came while the session's window was closed; wait for a flow";
        let left = self.incoming_window.checked_sub(1);
        self.incoming_window = left.ok_or_else(|| Problem::new(WINDOW_VIOLATION, cause))?;
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        self.used = (self.used.0 + 1, self.used.1 + size_bytes as u64);
        Ok(())
    }

    pub fn top_up_window(&mut self, outbox: &mut Outbox) {
        let (frames, size_bytes) = self.used;
        if frames > 0 && self.incoming_window <= frames {
            // It never shrinks, which would make a breach of frames that are under way.
            self.incoming_window =
                window_for(size_bytes / u64::from(frames)).max(self.incoming_window);
            self.used = (0, 0);
            outbox.send(self.number, &self.flow());
        }
    }

    fn take_window(&mut self, flow: &Flow<'_>) {
        let under_way = self.next_outgoing_id.wrapping_sub(flow.next_incoming_id.unwrap_or(0));
        // A peer that is ahead of this end has miscounted, and its window is taken as it is.
        self.remote_window = flow.incoming_window.saturating_sub((under_way as i32).max(0) as u32);
    }
}

fn window_for(frame_bytes: u64) -> u32 {
    (WINDOW_BYTES / frame_bytes.max(1)).min(MAX_WINDOW.into()) as u32
}

pub(super) fn own_begin(remote_channel: Option<u16>, settings: &AmqpSettings) -> Begin {
    Begin {
        remote_channel,
        next_outgoing_id: 0,
        incoming_window: window_for(settings.max_frame_bytes.into()),
        outgoing_window: OUTGOING_WINDOW,
        handle_max: Some(MAX_HANDLE),
    }
}

/// Above the limit on links, so that one too many is refused with a cause and nothing else ends.
pub(super) const MAX_HANDLE: u32 = 2 * MAX_LINKS as u32;

impl Conversation {
    pub fn begin(&mut self, theirs: u16, begin: Begin) -> Result<(), Problem> {
        if theirs >= MAX_CHANNELS {
            let cause = format_args!(
                "a session has the channel {theirs}, and a connection has {MAX_CHANNELS}; end \
                 sessions that are no longer used, or open another connection"
            );
            return Err(Problem::new(FRAMING_ERROR, cause));
        }
        let is_expected = match self.dialling {
            Some(_) => begin.remote_channel == Some(0) && self.channels.is_empty(),
            None => begin.remote_channel.is_none() && !self.channels.contains_key(&theirs),
        };
        if !is_expected {
            let cause =
                format_args!("the begin on channel {theirs} is out of turn; use a free channel");
            return Err(Problem::new(ILLEGAL_STATE, cause));
        }
        let answer = own_begin(Some(theirs), &self.endpoint.settings);
        let channel = Channel {
            number: begin.remote_channel.unwrap_or(theirs),
            next_incoming_id: begin.next_outgoing_id,
            incoming_window: answer.incoming_window,
            remote_window: begin.incoming_window,
            ..Channel::default()
        };
        self.client.list_session(theirs.into())?;
        self.channels.insert(theirs, channel);
        match self.dialling {
            Some(_) => self.attach_dialled_links(),
            None => self.outbox.send(theirs, &answer),
        }
        Ok(())
    }

    /// Returns whether the peer may be waiting for an answer.
    pub fn take_on_channel(
        &mut self,
        number: u16,
        performative: Performative<'_>,
        payload: &[u8],
    ) -> Result<bool, Problem> {
        let Some(channel) = self.channels.get(&number) else {
            let cause = format_args!("channel {number} has no session; begin one first");
            return Err(Problem::new(ILLEGAL_STATE, cause));
        };
        let link = |handle| LinkId { channel: number, handle };
        let result = match performative {
            Performative::End(end) => return self.take_end(number, end).map(|()| true),
            _ if channel.is_ending => Ok(false),
            Performative::Transfer(it) => self.take_transfer(link(it.handle), &it, payload),
            Performative::Disposition(it) => {
                self.take_disposition(number, &it).map(|()| !it.settled)
            }
            Performative::Flow(it) => self.take_flow(number, &it).map(|()| it.drain || it.echo),
            Performative::Attach(it) => self.attach(link(it.handle), &it).map(|()| true),
            Performative::Detach(it) => self.take_detach(link(it.handle), &it).map(|()| true),
            _ => return Err(Problem::new(ILLEGAL_STATE, "the connection is open already")),
        };
        result.or_else(|problem| self.fail_channel(number, problem).map(|()| true))
    }

    fn take_flow(&mut self, number: u16, flow: &Flow<'_>) -> Result<(), Problem> {
        let Some(channel) = self.channels.get_mut(&number) else { return Ok(()) };
        channel.take_window(flow);
        let Some(handle) = flow.handle else {
            if flow.echo {
                self.outbox.send(channel.number, &channel.flow());
            }
            return Ok(());
        };
        let id = LinkId { channel: number, handle };
        match self.link(id)? {
            Link::Outlet(consumer) => self.take_credit(consumer, flow),
            Link::Inlet => {
                self.take_senders_flow(id, flow);
                Ok(())
            }
            Link::Detached => Ok(()),
        }
    }

    fn take_end(&mut self, number: u16, end: End<'_>) -> Result<(), Problem> {
        self.check_may_end("session", end.error)?;
        self.drop_links(
            &[number],
            if end.error.is_some() { Parting::Lost } else { Parting::Detached },
        );
        self.client.unlist_session(number.into());
        if let Some(channel) = self.channels.remove(&number).filter(|it| !it.is_ending) {
            self.close_gate()?;
            self.outbox.send(channel.number, &End::default());
        }
        Ok(())
    }

    fn fail_channel(&mut self, number: u16, problem: Problem) -> Result<(), Problem> {
        if self.dialling.is_some() || problem.is_halt() {
            return Err(problem);
        }
        self.refusals.note(self.peer, &problem, self.now.instant);
        self.drop_links(&[number], Parting::Lost);
        self.end_with(number, &problem)?;
        Ok(())
    }

    fn end_with(&mut self, number: u16, problem: &Problem) -> Result<(), Halted> {
        self.close_gate()?;
        if let Some(channel) = self.channels.get_mut(&number) {
            *channel = Channel { is_ending: true, number: channel.number, ..Channel::default() };
            problem
                .with_error(|error| self.outbox.send(channel.number, &End { error: Some(error) }));
        }
        Ok(())
    }
}
