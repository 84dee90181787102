//! Takes a task through its pass: what it does with each round, and what it makes of them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::task::{Poll, Waker};

use super::pass::{Pass, Reach};
use super::relocation::Relocation;
use super::whole::Reader;
use super::{Choice, Cursor, DeadLetterGroup, Errand, Glimpse, Progress, Report, Skip};
use crate::address::Listed;
use crate::dead_letters::Marked;
use crate::queue::Item;
use crate::{BrokerError, Client, Ticket};

pub(super) enum Purpose {
    Browse {
        skip: u64,
        glimpses: Vec<Glimpse>,
    },
    /// Its pass looks for one more, which is where the next page starts.
    Search {
        size: usize,
        glimpses: Vec<Glimpse>,
        next: Option<Cursor>,
    },
    Read(Reader),
    Count,
    Summarize(BTreeMap<(String, String), u64>),
    Dispose(Relocation),
    DisposeAll(Relocation),
}

pub(super) struct Rounds {
    pass: Pass,
    purpose: Purpose,
    /// The messages of the batch that is on its way to the disk. The next one waits for it.
    unsynced: u64,
}

impl Rounds {
    pub fn start(
        client: &Client,
        listed: &Listed,
        (mut choice, after): (Choice, Option<Cursor>),
        purpose: Purpose,
    ) -> Self {
        let mut reach = Reach::Look;
        match &purpose {
            Purpose::Search { size, .. } => choice.max = Some(*size as u64 + 1),
            Purpose::Read(_) => {
                choice.max = Some(choice.max.unwrap_or(1).min(Errand::MAX_BROWSED as u64));
            }
            Purpose::Dispose(it) | Purpose::DisposeAll(it) => reach = it.reach(),
            Purpose::Browse { .. } | Purpose::Count | Purpose::Summarize(_) => {}
        }
        let pass = Pass::start(client, &listed.queue, (&choice, after), reach);
        Self { pass, purpose, unsynced: 0 }
    }

    pub fn total(&self) -> u64 {
        self.pass.total
    }

    pub fn note_sync(&mut self, progress: &mut Progress) {
        progress.affected += std::mem::take(&mut self.unsynced);
    }

    /// One round at most, so that whoever polls can do other work in between.
    pub fn poll(
        &mut self,
        client: &mut Client,
        progress: &mut Progress,
        (waker, is_stopped): (&Waker, bool),
    ) -> Result<Poll<Report>, BrokerError> {
        if self.unsynced == 0 && !is_stopped {
            self.pass.collect();
            progress.examined = self.pass.examined;
            match self.deal_with_hand(client, progress, waker) {
                Err(BrokerError::NoRoom { .. }) if matches!(self.purpose, Purpose::Dispose(_)) => {
                    return Ok(Poll::Ready(Report::NotTaken));
                }
                dealt_with => dealt_with?,
            }
            self.pass.go_on();
        }
        let is_full = matches!(&self.purpose, Purpose::Read(reader) if reader.is_full());
        match self.unsynced == 0 && (is_stopped || is_full || self.pass.is_over()) {
            true => self.report(progress).map(Poll::Ready),
            false => Ok(Poll::Pending),
        }
    }

    fn deal_with_hand(
        &mut self,
        client: &mut Client,
        progress: &mut Progress,
        waker: &Waker,
    ) -> Result<(), BrokerError> {
        match &mut self.purpose {
            _ if self.pass.hand.is_empty() => {}
            Purpose::Read(reader) => reader.read(&mut self.pass.hand, client, waker)?,
            Purpose::Dispose(relocation) | Purpose::DisposeAll(relocation) => {
                self.unsynced = relocation.advance(client, &mut self.pass, progress)?;
                if self.unsynced > 0 {
                    client.sync(Ticket(0))?;
                }
            }
            purpose => {
                for item in self.pass.hand.drain(..) {
                    match purpose.look_at(&item, client) {
                        true => progress.affected += 1,
                        false => progress.skipped += 1,
                    }
                }
            }
        }
        Ok(())
    }

    fn report(&mut self, progress: &Progress) -> Result<Report, BrokerError> {
        Ok(match std::mem::replace(&mut self.purpose, Purpose::Count) {
            Purpose::Browse { glimpses, .. } => Report::Messages(glimpses),
            Purpose::Search { glimpses, next, .. } => {
                Report::Page(glimpses, next.or(self.pass.next.filter(|_| !self.pass.is_over())))
            }
            Purpose::Read(reader) => Report::Whole(reader.wholes),
            Purpose::Count | Purpose::DisposeAll(_) => Report::Count(progress.affected),
            Purpose::Summarize(counts) => {
                let group = |((cause, origin), count)| DeadLetterGroup { cause, origin, count };
                let mut groups = Vec::from_iter(counts.into_iter().map(group));
                groups.sort_by_key(|it| Reverse(it.count));
                Report::Groups(groups)
            }
            Purpose::Dispose(_) => match &progress.skip_cause {
                Some(Skip::NotTaken(_)) => Report::NotTaken,
                Some(Skip::OriginGone(name)) => return Err(BrokerError::NoSuchQueue(name.clone())),
                _ => Report::Found(progress.affected > 0),
            },
        })
    }
}

impl Purpose {
    /// Returns whether it had a use for it.
    fn look_at(&mut self, Item { entry, body, .. }: &Item, client: &Client) -> bool {
        let (broker, Some(body)) = (client.broker(), body) else { return false };
        let marked = Marked { formats: broker.formats, entry, message: &body.message };
        match self {
            Self::Browse { skip: skip @ 1.., .. } => *skip -= 1,
            Self::Search { size, glimpses, next } if glimpses.len() == *size => {
                *next = Some(Cursor(entry.key));
            }
            Self::Browse { glimpses, .. } | Self::Search { glimpses, .. } => {
                glimpses.push(Glimpse::of(marked, broker));
            }
            Self::Summarize(counts) => {
                let group = marked.group();
                if counts.len() >= DeadLetterGroup::MAX_COUNT && !counts.contains_key(&group) {
                    return false;
                }
                *counts.entry(group).or_default() += 1;
            }
            Self::Count | Self::Read(_) | Self::Dispose(_) | Self::DisposeAll(_) => {}
        }
        true
    }
}
