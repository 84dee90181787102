//! Closes a consumer that the broker has found too slow.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::consuming::Handle;
use super::conversation::{Conversation, Turn};
use crate::codec::{ConsumerControl, ConsumerId};

/// A client that closes the consumer itself also says which messages it has not seen.
const GRACE: Duration = Duration::from_secs(1);

/// Each with the time at which it is removed regardless.
#[derive(Default)]
pub(super) struct Dismissed(VecDeque<(Instant, ConsumerId)>);

impl Dismissed {
    pub fn deadline(&self) -> Option<Instant> {
        self.0.front().map(|(deadline, _)| *deadline)
    }
}

impl Conversation {
    pub fn dismiss(&mut self, handle: Handle, turn: &mut Turn<'_>) {
        let Some(id) = self.consumers.touch(handle).and_then(|it| it.id().cloned()) else { return };
        let control =
            ConsumerControl { consumer: Some(id.clone()), close: true, ..Default::default() };
        self.outbox.send(&control, turn.output);
        self.dismissed.0.push_back((turn.now.instant + GRACE, id));
    }

    pub fn remove_dismissed(&mut self, now: Instant) {
        while let Some((_, id)) = self.dismissed.0.pop_front_if(|(deadline, _)| *deadline <= now) {
            self.remove_consumer(&id, None);
        }
    }
}
