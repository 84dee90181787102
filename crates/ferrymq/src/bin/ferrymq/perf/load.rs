//! The producers and consumers of a run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ferrymq::client::{Confirmation, Consumer, Message, Producer};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Arguments;
use super::tally::Tally;
use crate::Outcome;

/// A body starts with the mark, the run's number, and when it was sent, in nanoseconds of the run.
pub const STAMP_BYTES: usize = 24;
const MARK: [u8; 8] = *b"FMQ perf";
const DEFAULT_DURATION: Duration = Duration::from_secs(10);
/// Without a rate, producers pause while consumers are this far behind.
const MAX_LAG: u64 = 10_000;
const ACKNOWLEDGE_EVERY: u32 = 100;

pub struct Load {
    run: [u8; 8],
    started: Instant,
    size_bytes: usize,
    window: usize,
    rate: Option<u32>,
    is_persistent: bool,
    duration: Duration,
    /// How many times each message is to arrive.
    copies: u64,
    /// The number of messages to send, which an interruption lowers.
    count: Mutex<u64>,
    tally: Mutex<Tally>,
    arrival: Notify,
}

impl Load {
    pub fn new(arguments: &Arguments) -> Self {
        let most_copies = if arguments.destination.is_queue() { 1 } else { u32::MAX };
        let default_duration = arguments.count.map_or(DEFAULT_DURATION, |_| Duration::MAX);
        Self {
            run: fastrand::u64(..).to_be_bytes(),
            started: Instant::now(),
            size_bytes: arguments.size as usize,
            window: arguments.window as usize,
            rate: arguments.rate,
            is_persistent: !arguments.non_persistent,
            duration: arguments.duration.unwrap_or(default_duration),
            copies: arguments.consumers.min(most_copies).into(),
            count: Mutex::new(arguments.count.unwrap_or(u64::MAX)),
            tally: Mutex::new(Tally::new()),
            arrival: Notify::new(),
        }
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    pub fn stop_sending(&self) {
        *self.count.lock() = 0;
    }

    pub fn is_sending_over(&self) -> bool {
        self.tally().sent >= *self.count.lock() || self.started.elapsed() >= self.duration
    }

    pub fn has_all_arrived(&self) -> bool {
        self.lag() == 0
    }

    pub async fn all_arrived(&self) {
        self.lag_below(1).await;
    }

    pub fn shortfall(&self) -> String {
        let unconfirmed = {
            let tally = self.tally();
            tally.sent - tally.confirmed.count()
        };
        format!(
            "{unconfirmed} send(s) were not confirmed, and {} message(s) did not arrive; check \
             the broker's limits, and whether the queue has another consumer",
            self.lag()
        )
    }

    pub async fn produce(self: Arc<Self>, producer: Producer) -> Outcome {
        let mut unconfirmed: VecDeque<(Instant, Confirmation)> = VecDeque::new();
        let mut turn = Some(Box::pin(self.next_turn()));
        while turn.is_some() || !unconfirmed.is_empty() {
            let has_room = unconfirmed.len() < self.window;
            tokio::select! {
                biased;
                Some((sent_at, answer)) = async { let (at, it) = unconfirmed.front_mut()?; Some((*at, it.await)) } => {
                    answer?;
                    unconfirmed.pop_front();
                    self.tally().confirmed.record(sent_at.elapsed());
                }
                Some(due) = async { Some(turn.as_mut()?.await) }, if has_room => {
                    turn = due.map(|_| Box::pin(self.next_turn()));
                    if let Some(due) = due {
                        unconfirmed.push_back((due, producer.send_pipelined(self.message(due)).await?));
                    }
                }
            }
        }
        Ok(())
    }

    pub async fn consume(self: Arc<Self>, mut consumer: Consumer) -> Outcome {
        loop {
            let (mut last, mut own_count) = (consumer.receive().await?, 0);
            for taken in 1.. {
                own_count += u64::from(self.record(&last)?);
                if taken == ACKNOWLEDGE_EVERY {
                    break;
                }
                let Some(message) = consumer.receive_timeout(Duration::ZERO).await? else { break };
                last = message;
            }
            last.acknowledge().await?;
            self.tally().acknowledged += own_count;
            self.arrival.notify_waiters();
        }
    }

    /// Claims the next message, waits until it is due, and gives that time.
    async fn next_turn(&self) -> Option<Instant> {
        if self.rate.is_none() {
            self.lag_below(MAX_LAG * self.copies.max(1)).await;
        }
        let number = self.tally().sent;
        let offset = self.rate.map(|rate| Duration::from_secs(number) / rate);
        if self.is_sending_over() || offset.is_some_and(|offset| offset >= self.duration) {
            return None;
        }
        self.tally().sent += 1;
        let Some(due) = offset.map(|offset| self.started + offset) else {
            return Some(Instant::now());
        };
        // The timer's own lateness, of up to a millisecond, is not the broker's.
        if due <= Instant::now() {
            return Some(due);
        }
        tokio::time::sleep_until(due).await;
        Some(Instant::now())
    }

    fn lag(&self) -> u64 {
        let tally = self.tally();
        (tally.sent * self.copies).saturating_sub(tally.acknowledged)
    }

    async fn lag_below(&self, limit: u64) {
        loop {
            let arrival = self.arrival.notified();
            if self.lag() < limit {
                return;
            }
            arrival.await;
        }
    }

    fn message(&self, sent_at: Instant) -> Message {
        let nanoseconds = (sent_at - self.started).as_nanos() as u64;
        let mut body = Vec::with_capacity(self.size_bytes);
        body.extend_from_slice([MARK, self.run, nanoseconds.to_be_bytes()].as_flattened());
        body.resize(self.size_bytes, b'.');
        Message::bytes(body).with_persistent(self.is_persistent)
    }

    /// Returns false for what an earlier run has left, which is consumed and not counted.
    fn record(&self, message: &Message) -> Outcome<bool> {
        let words = message.as_bytes().map_or(&[][..], |body| body.as_chunks().0);
        let &[MARK, run, nanoseconds, ..] = words else {
            let problem = "the queue holds a message that `perf` did not send, and that stays \
                           there; name a queue that nothing else uses";
            return Err(problem.into());
        };
        if run == self.run {
            let sent_at = Duration::from_nanos(u64::from_be_bytes(nanoseconds));
            self.tally().received.record(self.started.elapsed().saturating_sub(sent_at));
        }
        Ok(run == self.run)
    }
}
