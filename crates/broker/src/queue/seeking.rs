//! Asks the disk for what a queue waits for: a page, or where in a long range the next message of
//! interest is. A seek loads nothing, and reads bodies only to try a selector on them.

use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::{BacklogQuery, EntryKey, MessageTest, Seek, Sought};

use super::lane::Slot;
use super::paging::PAGE_ENTRIES;
use super::{ConsumerId, Queue};
use crate::effects::Effects;
use crate::reading::Homes;

/// A shorter range is simply read, and so is any for a selector that matches more often.
const WORTH_SEEKING: u32 = if cfg!(test) { 4 } else { 256 };
/// The page for a match that had no other before it.
const BRIEF_PAGE_ENTRIES: usize = 16;

/// Who waits for the disk, and where.
#[derive(Clone, Copy)]
pub(super) enum Want {
    Page(EntryKey),
    /// With the consumer's index.
    Delivery(usize, EntryKey),
    Expired(EntryKey),
}

#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    key: EntryKey,
    is_isolated: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Seeker {
    Consumer(ConsumerId),
    Sweep,
}

pub(crate) struct Question {
    pub homes: Homes,
    pub query: BacklogQuery,
    /// Without one it is for a page.
    pub seek: Option<(Seeker, Seek)>,
}

impl Queue {
    /// One question at a time, for each of those who wait in turn.
    pub(super) fn ask_disk(&mut self, wanted: &[Want], now: Timestamp, effects: &mut Effects) {
        if wanted.is_empty() || std::mem::replace(&mut self.paging.is_asking, true) {
            return;
        }
        self.paging.question_count += 1;
        self.paging.rewound_to = None;
        let want = wanted[self.paging.question_count % wanted.len()];
        let (from, seek, max_entries) = match want {
            Want::Page(from) => (from, None, PAGE_ENTRIES),
            Want::Delivery(index, from) => match self.consumers[index].sighting.take() {
                Some(Sighting { key, is_isolated }) if key == from => {
                    (from, None, if is_isolated { BRIEF_PAGE_ENTRIES } else { PAGE_ENTRIES })
                }
                _ => (from, self.seek_for(index), PAGE_ENTRIES),
            },
            Want::Expired(from) => {
                let seek = Seek { expired_before: Some(now), ..Seek::default() };
                let is_sighted = self.expiry.sighting.take() == Some(from);
                (from, (!is_sighted).then_some((Seeker::Sweep, seek)), PAGE_ENTRIES)
            }
        };
        let until = match self.lane(from.priority()).next_from(from.position()) {
            Some((start, Slot::Paged { end, .. })) if start == from.position() => *end,
            _ => from.position(),
        };
        let seek = seek.filter(|_| until - from.position() >= WORTH_SEEKING.into());
        let query = match seek {
            Some(_) => {
                BacklogQuery { queue: self.binding.queue, from, until, max_entries, max_bytes: 0 }
            }
            None => self.page_query(from, max_entries),
        };
        let question = Question { homes: self.homes(), query, seek };
        effects.questions.push((self.handle.clone(), question));
    }

    /// Takes the answer to a seek from `from`.
    pub fn skip(&mut self, seeker: Seeker, from: EntryKey, sought: Sought) {
        self.paging.is_asking = false;
        let (priority, Sought { position, is_found, earliest_expiry }) = (from.priority(), sought);
        let found = is_found.then(|| EntryKey::new(priority, position));
        let Seeker::Consumer(id) = seeker else {
            self.expiry.sighting = found;
            let passed = from.position()..position;
            return self.lane(priority).set_earliest_expiry(passed, earliest_expiry);
        };
        // A message that has been delivered and returned meanwhile may match now.
        let position = position.min(self.paging.rewound_to.unwrap_or(position));
        let Some(consumer) = self.consumer(id) else { return };
        let cursor = &mut consumer.cursors[usize::from(priority.level())];
        if *cursor >= from.position() {
            *cursor = position.max(*cursor);
        }
        let is_isolated = position - from.position().min(position) >= WORTH_SEEKING.into();
        consumer.sighting = found.map(|key| Sighting { key, is_isolated });
    }

    fn seek_for(&mut self, index: usize) -> Option<(Seeker, Seek)> {
        let (consumer, formats) = (&self.consumers[index], self.formats);
        let selector = consumer.selector.clone()?;
        let tests_only_properties = selector.reads_only_properties();
        let test: MessageTest =
            Arc::new(move |entry, message| formats.selects(&selector, message, Some(entry)));
        let seek = Seek {
            correlation: consumer.correlation,
            expired_before: None,
            test: Some(test),
            tests_only_properties,
        };
        (consumer.correlation.is_some() || consumer.passed_count >= WORTH_SEEKING)
            .then_some((Seeker::Consumer(consumer.id), seek))
    }
}
