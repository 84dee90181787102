//! The jobs that are in memory: the next to fall due, and the first of each destination's that have.
//!
//! Every job before `loaded_until` is upcoming, in its destination's lane, or in that lane's gap.
//! It may be in more than one of these. Nothing here touches the store.

use std::collections::BTreeMap;
use std::ops::Range;

use ferrymq_message::Target;
use foldhash::HashMap;

use super::scanning::Stretch;
use super::{END, Job, Key, after};
use crate::reading::{READ_ROUND_BYTES, READ_ROUND_ENTRIES};

/// How many of one destination's jobs go into a round before the next destination's.
const TURN_JOBS: usize = 128;

pub(super) struct Window {
    /// How many jobs may be upcoming. As many may be in the lanes, and one scan's more.
    pub size: usize,
    upcoming: BTreeMap<Key, Job>,
    loaded_until: Key,
    /// One for each destination that has jobs due, so that none holds up another.
    lanes: HashMap<Target, Lane>,
    jobs_in_lanes: usize,
    /// Counts the turns that lanes are given.
    turn: u64,
}

#[derive(Default)]
struct Lane {
    /// All come before the gap.
    jobs: BTreeMap<Key, Job>,
    /// Where its other due jobs are, in the store only.
    gap: Option<Range<Key>>,
    is_blocked: bool,
    fired_in_turn: u64,
    filled_in_turn: u64,
}

impl Lane {
    /// The start of its gap, if it is about to reach that.
    fn wanted(&self, share: usize) -> Option<Key> {
        self.gap.as_ref().filter(|_| !self.is_blocked && self.jobs.len() < share).map(|it| it.start)
    }

    /// Moves all but its first jobs into the gap, and returns how many.
    fn shed(&mut self, kept: usize) -> usize {
        let Some(&first) = self.jobs.keys().nth(kept) else { return 0 };
        let shed = self.jobs.split_off(&first);
        let last = shed.keys().next_back().map_or(first, |key| *key);
        self.gap = Some(first..self.gap.as_ref().map_or(after(last), |gap| gap.end));
        shed.len()
    }
}

impl Window {
    pub fn new(size: usize, is_store_empty: bool) -> Self {
        Self {
            size,
            upcoming: BTreeMap::new(),
            loaded_until: if is_store_empty { END } else { Key::default() },
            lanes: HashMap::default(),
            jobs_in_lanes: 0,
            turn: 0,
        }
    }

    #[cfg(test)]
    pub fn job_count(&self) -> usize {
        self.upcoming.len() + self.lanes.values().map(|lane| lane.jobs.len()).sum::<usize>()
    }

    pub fn scan_rows(&self) -> usize {
        self.size.div_ceil(4)
    }

    /// What a busy lane keeps when the lanes are crowded.
    fn share(&self) -> usize {
        self.size.div_ceil(16)
    }

    pub fn insert(&mut self, key: Key, job: Job) {
        if key < self.loaded_until {
            self.upcoming.insert(key, job);
        }
        while self.upcoming.len() > self.size
            && let Some((last, _)) = self.upcoming.pop_last()
        {
            self.loaded_until = last;
        }
    }

    pub fn remove(&mut self, key: Key, target: &Target) {
        self.upcoming.remove(&key);
        if self.lanes.get_mut(target).is_some_and(|lane| lane.jobs.remove(&key).is_some()) {
            self.jobs_in_lanes -= 1;
        }
    }

    pub fn is_in_lane(&self, key: Key, target: &Target) -> bool {
        self.lanes.get(target).is_some_and(|lane| lane.jobs.contains_key(&key))
    }

    /// No later than that of the first job that is not in a lane.
    pub fn next_due_ms(&self) -> u64 {
        self.upcoming.keys().next().unwrap_or(&self.loaded_until).0
    }

    /// Where to scan from, if the upcoming jobs are running low.
    pub fn wanted_upcoming(&self) -> Option<Key> {
        (self.loaded_until < END && self.upcoming.len() <= self.size / 2)
            .then_some(self.loaded_until)
    }

    pub fn fill_upcoming(&mut self, Stretch { keys, jobs }: Stretch) {
        // It may have been trimmed meanwhile.
        if self.loaded_until == keys.start {
            self.loaded_until = keys.end;
            jobs.into_iter().for_each(|(key, job)| self.insert(key, job));
        }
    }

    /// Where to scan from, for the lane that has waited longest for jobs from its gap.
    pub fn wanted_by_lane(&self) -> Option<Key> {
        let wanting = |lane: &Lane| Some((lane.filled_in_turn, lane.wanted(self.share())?));
        let (_, from) = self.lanes.values().filter_map(wanting).min()?;
        // New arrivals stop at the size, so they cannot keep a gap from being read.
        (self.jobs_in_lanes <= self.size).then_some(from)
    }

    /// One scan serves every lane whose gap starts within it.
    pub fn fill_lanes(&mut self, Stretch { keys, jobs }: Stretch) {
        let mut by_target: HashMap<Target, Vec<_>> = HashMap::default();
        for (key, job) in jobs {
            by_target.entry(job.target.clone()).or_default().push((key, job));
        }
        let share = self.share();
        self.turn += 1;
        for (target, lane) in &mut self.lanes {
            let is_served = lane.wanted(share).is_some_and(|from| keys.contains(&from));
            let Some(gap) = lane.gap.take_if(|_| is_served) else { continue };
            let (found, count) = (by_target.remove(target).unwrap_or_default(), lane.jobs.len());
            lane.jobs.extend(found.into_iter().filter(|(key, _)| gap.contains(key)));
            self.jobs_in_lanes += lane.jobs.len() - count;
            lane.gap = (keys.end < gap.end).then_some(keys.end..gap.end);
            lane.filled_in_turn = self.turn;
        }
    }

    /// Moves the jobs that have fallen due into their lanes, as far as room can be made there.
    pub fn admit_due(&mut self, now_ms: u64, has_room: impl Fn(&Target) -> bool) {
        self.lanes.retain(|_, lane| !lane.jobs.is_empty() || lane.gap.is_some());
        for (target, lane) in &mut self.lanes {
            let first = lane.jobs.keys().next().or(lane.gap.as_ref().map(|gap| &gap.start));
            // The clock may have been put back.
            lane.is_blocked = first.is_some_and(|key| key.0 > now_ms) || !has_room(target);
        }
        while self.make_room()
            && let Some(first) = self.upcoming.first_entry().filter(|it| it.key().0 <= now_ms)
        {
            let (key, job) = first.remove_entry();
            let empty = |target: &_| Lane { is_blocked: !has_room(target), ..Lane::default() };
            let lane = self.lanes.entry(job.target.clone()).or_insert_with_key(empty);
            match &mut lane.gap {
                Some(gap) if key >= gap.start => gap.end = gap.end.max(after(key)),
                _ => self.jobs_in_lanes += usize::from(lane.jobs.insert(key, job).is_none()),
            }
        }
    }

    /// If it fails, every job in the lanes can fire, which will make room.
    fn make_room(&mut self) -> bool {
        if self.jobs_in_lanes >= self.size {
            let share = self.share();
            for lane in self.lanes.values_mut() {
                self.jobs_in_lanes -= lane.shed(if lane.is_blocked { 0 } else { share });
            }
        }
        self.jobs_in_lanes < self.size
    }

    /// The jobs to fire next. They stay in their lanes until they are removed.
    pub fn choose_round(&mut self, now_ms: u64) -> Vec<(Key, Job)> {
        let mut lanes = Vec::from_iter(self.lanes.values_mut().filter(|lane| !lane.is_blocked));
        lanes.sort_unstable_by_key(|it| (it.fired_in_turn, it.jobs.keys().next().copied()));
        let (mut round, mut round_bytes) = (Vec::new(), 0);
        self.turn += 1;
        for lane in lanes {
            for (key, job) in lane.jobs.range(..(now_ms + 1, 0)).take(TURN_JOBS) {
                if round.len() >= READ_ROUND_ENTRIES || round_bytes >= READ_ROUND_BYTES {
                    return round;
                }
                round_bytes += u64::from(job.size_bytes);
                round.push((*key, job.clone()));
                lane.fired_in_turn = self.turn;
            }
        }
        round
    }
}
