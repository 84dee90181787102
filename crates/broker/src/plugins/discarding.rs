//! The plugin that drops dead letters.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_selector::NamePattern;

use crate::DiscardSettings;
use crate::dead_letters::{DeadLetter, Fate};

pub(super) struct Discarding {
    settings: DiscardSettings,
    names: Vec<NamePattern>,
    dropped_count: AtomicU64,
}

impl Discarding {
    pub fn new(settings: DiscardSettings) -> Self {
        // One that did not parse would keep too much, which loses nothing.
        let names = settings.of_names.iter().filter_map(|it| NamePattern::parse(it).ok()).collect();
        Self { settings, names, dropped_count: AtomicU64::new(0) }
    }

    pub fn judge(&self, letter: &DeadLetter) -> Option<Fate> {
        let DiscardSettings {
            all, of_temporary_queues, of_temporary_topics, report_interval, ..
        } = self.settings;
        let source = &letter.site.target.destination;
        let of_temporaries =
            if source.is_topic() { of_temporary_topics } else { of_temporary_queues };
        let is_dropped = all
            || (letter.source.is_temporary && of_temporaries)
            || self.names.iter().any(|pattern| pattern.matches(&source.address));
        if is_dropped {
            let count = self.dropped_count.fetch_add(1, Relaxed) + 1;
            if count.is_multiple_of(report_interval) {
                tracing::info!("the discarding plugin has dropped {count} dead letter(s) so far");
            }
        }
        is_dropped.then_some(Fate::Dropped)
    }
}
