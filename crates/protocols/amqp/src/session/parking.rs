//! A send that finds no room is parked, with the later ones of its link, which gets no more credit
//! meanwhile. Other links go on. A commit waits for its transaction's parked sends.

use ferrymq_broker::TransactionId;
use ferrymq_protocol::{Verdict, judge};

use super::conversation::Conversation;
use super::inlet::{Inlet, Inlets};
use super::links::LinkId;
use super::problem::Problem;
use super::producing::Send;
use super::receiving::Arrival;

const OVERHEAD_BYTES: u64 = 512;

pub(super) enum Work {
    Send(Box<Send>),
    Commit(Arrival, TransactionId),
}

impl Work {
    fn is_send_in(&self, id: TransactionId) -> bool {
        matches!(self, Self::Send(send) if send.arrival.transaction == Some(id))
    }
}

impl Inlets {
    pub fn has_send_in(&self, id: TransactionId) -> bool {
        let mut waiting = self.waiting.iter().filter_map(|link| self.by_id.get(link));
        waiting.any(|inlet| inlet.parked.iter().any(|work| work.is_send_in(id)))
    }

    /// Keeps the sums right.
    fn change<T>(&mut self, link: LinkId, change: impl FnOnce(&mut Inlet) -> T) -> Option<T> {
        let inlet = self.by_id.get_mut(&link)?;
        let (was_empty, before_bytes) = (inlet.parked.is_empty(), inlet.parked.size_bytes());
        let result = change(inlet);
        self.parked_bytes = self.parked_bytes + inlet.parked.size_bytes() - before_bytes;
        match (was_empty, inlet.parked.is_empty()) {
            (true, false) => self.waiting.push(link),
            (false, true) => {
                self.waiting.retain(|it| *it != link);
                self.freed.push(link);
            }
            _ => {}
        }
        Some(result)
    }
}

impl Conversation {
    /// A problem rejects it.
    pub fn offer(&mut self, send: Send) -> Result<(), Problem> {
        let (link, now) = (send.arrival.link, self.now.instant);
        let is_free =
            |inlets: &Inlets| inlets.by_id.get(&link).is_none_or(|it| it.parked.is_empty());
        if self.inlets.waiting.is_empty() || is_free(&self.inlets) {
            let verdict = judge(&mut self.client, send.copies(), now, now)?;
            if !matches!(verdict, Verdict::Send) {
                let producer = self.inlets.by_id.get(&link).and_then(|it| it.producer);
                send.copies().for_each(|copy| self.client.report_blocked(copy, producer));
            }
            match verdict {
                Verdict::Send => return self.submit(send),
                Verdict::Refuse(cause) => return Err(cause.into()),
                Verdict::Wait(deadline) => self.inlets.note_deadline(deadline),
            }
        }
        self.park(link, Work::Send(Box::new(send)));
        Ok(())
    }

    /// A blob takes no memory, and credit bounds their number.
    pub fn park(&mut self, link: LinkId, work: Work) {
        let size_bytes = match &work {
            Work::Send(send) => {
                send.copies().map(|it| OVERHEAD_BYTES + it.message.size_bytes() as u64).sum()
            }
            Work::Commit(..) => OVERHEAD_BYTES,
        };
        self.inlets.change(link, |inlet| inlet.parked.push(work, size_bytes, self.now.instant));
        self.stop_if_overfull(link);
    }

    pub fn retry_parked(&mut self) -> Result<(), Problem> {
        // A commit may be ahead of the sends that it waits for.
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for link in self.inlets.waiting.clone() {
                while self.retry_first(link)? {
                    has_moved = true;
                }
            }
        }
        std::mem::take(&mut self.inlets.freed)
            .into_iter()
            .for_each(|link| self.top_up_credit(link));
        for (number, channel) in &mut self.channels {
            if !self.inlets.holds_up_window(*number) {
                channel.top_up_window(&mut self.outbox);
            }
        }
        Ok(())
    }

    /// Returns whether it has left the link's parked work.
    fn retry_first(&mut self, link: LinkId) -> Result<bool, Problem> {
        let verdict = match self.inlets.by_id.get(&link).and_then(|inlet| inlet.parked.first()) {
            Some((Work::Send(send), since)) => {
                judge(&mut self.client, send.copies(), since, self.now.instant)?
            }
            Some((Work::Commit(_, id), _)) if !self.inlets.has_send_in(*id) => Verdict::Send,
            _ => return Ok(false),
        };
        if let Verdict::Wait(deadline) = verdict {
            self.inlets.note_deadline(deadline);
            return Ok(false);
        }
        let (arrival, result) =
            match (self.inlets.change(link, |it| it.parked.pop()).flatten(), verdict) {
                (Some(Work::Send(send)), Verdict::Refuse(cause)) => {
                    (send.arrival, Err(cause.into()))
                }
                (Some(Work::Send(send)), _) => (send.arrival, self.submit(*send)),
                (Some(Work::Commit(arrival, id)), _) => (arrival, self.commit(arrival, id)),
                (None, _) => return Ok(false),
            };
        if let Err(problem) = result.or_else(|problem| self.reject(arrival, problem)) {
            self.fail_link(link, problem)?;
        }
        Ok(true)
    }

    /// A rollback need not wait for room for what it would throw away. Returns those deliveries.
    pub fn discard_parked(&mut self, id: TransactionId) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        for link in self.inlets.waiting.clone() {
            let gone = self.inlets.change(link, |it| it.parked.extract(|work| work.is_send_in(id)));
            arrivals.extend(gone.into_iter().flatten().filter_map(|work| match work {
                Work::Send(send) => Some(send.arrival),
                Work::Commit(..) => None,
            }));
            self.inlets.is_untidy = true;
        }
        arrivals
    }

    /// For an inlet that has gone. The peer believes its settled sends gone too, so they pass the
    /// queue's limit. The others were never confirmed.
    pub fn hand_over_parked(&mut self, link: LinkId, inlet: &mut Inlet) {
        self.inlets.parked_bytes -= inlet.parked.size_bytes();
        self.inlets.waiting.retain(|it| *it != link);
        let mut last = Vec::new();
        while let Some(work) = inlet.parked.pop() {
            match work {
                Work::Send(send) if let Some(id) = send.arrival.transaction => {
                    self.client.doom(id, "a link ended while its messages waited for room".into());
                }
                Work::Send(send) if send.arrival.is_settled => last.extend(send.into_copies()),
                _ => {}
            }
        }
        self.client.send_last(last.into_iter());
    }
}
