//! One timer for a deadline that keeps moving.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

pub(super) struct Alarm(Pin<Box<Sleep>>);

impl Alarm {
    pub fn new() -> Self {
        Self(Box::pin(sleep(Duration::ZERO)))
    }

    /// The task may be woken sooner, since the timer is not moved each time the deadline recedes.
    pub fn wake_at(&mut self, deadline: Option<Instant>, context: &mut Context<'_>) {
        let Some(deadline) = deadline else { return };
        if deadline < self.0.deadline() || self.0.is_elapsed() {
            self.0.as_mut().reset(deadline);
        }
        if self.0.as_mut().poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
    }
}
