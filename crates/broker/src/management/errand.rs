//! Work on a queue's messages, which may have to wait for the disk. It is done by a client of the
//! broker's own, and a backlog of any depth takes bounded memory.

use std::sync::Arc;
use std::task::{Poll, Waker};

use ferrymq_message::MessageId;
use ferrymq_selector::Selector;

use super::relocation::Relocation;
use super::{Disposal, Glimpse};
use crate::{
    Broker, BrokerError, Client, ConsumerId, ConsumerOptions, Credit, Delivery, Notice, Outcome,
    Source, Ticket,
};

const ROUND_BYTES: u64 = 2 << 20;

pub enum Task {
    Browse {
        filter: Option<Arc<Selector>>,
        skip: u64,
        count: usize,
    },
    Count(Option<Arc<Selector>>),
    Purge,
    /// A message that is with a consumer is not found.
    Dispose(MessageId, Disposal),
}

#[derive(Debug)]
pub enum Report {
    Done,
    Count(u64),
    Found(bool),
    /// The queue that it was to go to would have dropped it, so it stays.
    NotTaken,
    Messages(Vec<Glimpse>),
}

pub struct Errand {
    client: Client,
    work: Work,
    /// As it stands.
    report: Report,
}

enum Work {
    Browsing(Browser),
    Relocating(Relocation),
    Syncing,
}

struct Browser {
    consumer: ConsumerId,
    seen: Credit,
    skip: u64,
    count: usize,
}

impl Errand {
    pub const MAX_BROWSED: usize = 1000;

    /// It ends once all that any connection has done is durable.
    pub fn sync(broker: &Arc<Broker>) -> Result<Self, BrokerError> {
        let mut client = broker.connect("management".to_owned());
        client.sync(Ticket(0))?;
        Ok(Self { client, work: Work::Syncing, report: Report::Done })
    }

    pub fn start(broker: &Arc<Broker>, name: &str, task: Task) -> Result<Self, BrokerError> {
        let (mut client, listed) = (broker.connect("management".to_owned()), broker.listed(name)?);
        let mut browse = |selector, skip, count: usize| {
            let options = ConsumerOptions { selector, is_browser: true, ..Default::default() };
            let consumer = client.subscribe(Source::Queue(name.to_owned()), options)?;
            let (seen, count) = (Credit::default(), count.min(Self::MAX_BROWSED));
            let browser = Browser { consumer, seen, skip, count };
            browser.ask_for_more(&mut client);
            Ok::<_, BrokerError>(Work::Browsing(browser))
        };
        let (work, report) = match task {
            Task::Browse { filter, skip, count } => {
                (browse(filter, skip, count)?, Report::Messages(Vec::new()))
            }
            Task::Count(filter) => (browse(filter, 0, 0)?, Report::Count(0)),
            Task::Purge => {
                let stats = listed.queue.stats();
                client.purge_queue(name, Some(Ticket(0)))?;
                (Work::Syncing, Report::Count(stats.depth.saturating_sub(stats.in_flight)))
            }
            Task::Dispose(message, disposal) => {
                let it = Relocation::start(broker, client.mailbox(), (listed, message), disposal);
                (Work::Relocating(it), Report::Done)
            }
        };
        Ok(Self { client, work, report })
    }

    /// It may sync on this thread. Drop the errand once it is ready.
    pub fn poll(&mut self, waker: &Waker) -> Result<Poll<Report>, BrokerError> {
        let (mut notices, mut has_progressed) = (Vec::new(), false);
        self.client.take_notices(waker, &mut notices);
        for notice in notices {
            let is_over = match (notice, &mut self.work) {
                (Notice::Delivery(delivery), Work::Browsing(browser)) => {
                    has_progressed = true;
                    !browser.take(&delivery, &mut self.client, &mut self.report)
                }
                (notice, _) => matches!(notice, Notice::Done(_) | Notice::Drained(_)),
            };
            if is_over {
                return Ok(Poll::Ready(std::mem::replace(&mut self.report, Report::Done)));
            }
        }
        match &self.work {
            Work::Browsing(browser) if has_progressed => browser.ask_for_more(&mut self.client),
            Work::Relocating(relocation) => {
                if let Poll::Ready(report) = relocation.poll() {
                    (self.report, self.work) = (report?, Work::Syncing);
                    self.client.sync(Ticket(0))?;
                }
            }
            _ => {}
        }
        self.client.flush();
        Ok(Poll::Pending)
    }
}

impl Browser {
    fn ask_for_more(&self, client: &mut Client) {
        let credit = Credit { messages: u64::MAX, bytes: self.seen.bytes + ROUND_BYTES };
        client.grant(self.consumer, credit);
        client.drain(self.consumer);
    }

    /// Returns whether it wants more.
    fn take(&mut self, delivery: &Delivery, client: &mut Client, report: &mut Report) -> bool {
        self.seen.messages += 1;
        self.seen.bytes += delivery.message.whole_cost_bytes();
        client.settle(self.consumer, delivery.tag..delivery.tag + 1, &Outcome::Accepted);
        let Report::Messages(glimpses) = report else {
            *report = Report::Count(self.seen.messages);
            return true;
        };
        if self.seen.messages > self.skip && glimpses.len() < self.count {
            glimpses.push(Glimpse::of(delivery, client.broker()));
        }
        glimpses.len() < self.count
    }
}
