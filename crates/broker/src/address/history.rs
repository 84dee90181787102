//! What a topic keeps for retroactive subscribers.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrymq_message::{Destination, Overlay, Timestamp, Value};

use crate::budget::Budget;
use crate::{Charge, HeldMessage, HistoryLimit};

/// Marks a retained message when it is given to a later subscriber.
pub const RETAINED_PROPERTY: &str = "ActiveMQ.Retained";

#[derive(Clone)]
pub(crate) struct Kept {
    pub body: Arc<HeldMessage>,
    pub overlay: Option<Arc<Overlay>>,
    pub arrived_at: Timestamp,
}

#[derive(Default)]
pub(super) struct History {
    retained: Option<(Kept, Charge)>,
    /// Whether the store has the retained message.
    pub has_row: bool,
    /// Each with the number of its row, if it is stored.
    recent: VecDeque<(Kept, Option<u64>)>,
    pub last_row: u64,
    recent_bytes: u64,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.retained.is_none() && self.recent.is_empty()
    }

    /// A message without a body only clears the one before.
    pub fn retain(&mut self, mut kept: Kept, topic: &Destination, budget: &Arc<Budget>) {
        let overlay = kept.overlay.as_deref().cloned();
        let mut overlay = overlay.unwrap_or_else(|| Overlay::new(topic.clone(), topic.clone()));
        overlay.set_property(RETAINED_PROPERTY, Value::Bool(true));
        kept.overlay = Some(Arc::new(overlay));
        let charge = budget.charge(kept.body.cost_bytes());
        self.retained = kept.body.message.has_body().then_some((kept, charge));
    }

    pub fn retained(&self) -> Option<Kept> {
        self.retained.as_ref().map(|(kept, _)| kept.clone())
    }

    pub fn retained_bytes(&self) -> u64 {
        self.retained.as_ref().map_or(0, |(_, charge)| charge.bytes())
    }

    pub fn add(&mut self, kept: Kept, row: Option<u64>) {
        self.recent_bytes += kept.body.whole_cost_bytes();
        self.last_row = row.unwrap_or(self.last_row);
        self.recent.push_back((kept, row));
    }

    /// Whatever the limit, it keeps no more than `max_bytes`. Returns the rows that are over.
    pub fn trim(&mut self, limit: HistoryLimit, max_bytes: u64, now: Timestamp) -> Vec<u64> {
        let mut rows = Vec::new();
        while let Some((oldest, row)) = self.recent.front() {
            let is_over = match limit {
                HistoryLimit::None => true,
                HistoryLimit::Messages(count) => self.recent.len() > count as usize,
                HistoryLimit::Bytes(bytes) => self.recent_bytes > bytes,
                HistoryLimit::AgeMs(age_ms) => {
                    now.unix_ms().saturating_sub(oldest.arrived_at.unix_ms()) > age_ms
                }
            };
            if !is_over && self.recent_bytes <= max_bytes {
                break;
            }
            self.recent_bytes -= oldest.body.whole_cost_bytes();
            rows.extend(row);
            self.recent.pop_front();
        }
        rows
    }

    /// The retained message comes first, and only once.
    pub fn messages(&self) -> Vec<Kept> {
        let retained = self.retained.as_ref().map(|(kept, _)| kept);
        let retained_id = retained.map(|kept| kept.body.id);
        let recent = self
            .recent
            .iter()
            .map(|(kept, _)| kept)
            .filter(|kept| Some(kept.body.id) != retained_id);
        retained.into_iter().chain(recent).cloned().collect()
    }
}
