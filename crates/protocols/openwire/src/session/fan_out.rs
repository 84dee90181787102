//! Lets a thread's subscribers share one decoding of a message's envelope.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use ferrymq_broker::{Delivery, HeldMessage};

use crate::codec::{DecodeError, WireMessage};
use crate::envelope;

/// More than one subscriber takes in a turn. With the size, it bounds what is kept to 4 MiB.
const SLOTS: usize = 509;
const MAX_MESSAGE_BYTES: usize = 6 << 10;

type Slot = Option<(Weak<HeldMessage>, Box<WireMessage>)>;

thread_local! {
    static DECODED: RefCell<Vec<Slot>> = RefCell::default();
}

pub(super) fn open(delivery: &Delivery) -> Result<Box<WireMessage>, DecodeError> {
    let held = &delivery.message;
    let known = DECODED.with_borrow_mut(|slots| {
        slots.get_mut(slot_of(held))?.take_if(|(key, _)| key.as_ptr() == Arc::as_ptr(held))
    });
    match known {
        Some((_, message)) if delivery.overlay.is_none() => Ok(message),
        _ => envelope::open(&held.message, delivery.overlay.as_deref()),
    }
}

/// Whatever a delivery has changed in `message`, every delivery must set.
pub(super) fn keep_for_others(delivery: &Delivery, message: Box<WireMessage>) {
    let held = &delivery.message;
    if Arc::strong_count(held) > 1
        && delivery.overlay.is_none()
        && delivery.foreign.is_none()
        && held.message.size_bytes() <= MAX_MESSAGE_BYTES
    {
        DECODED.with_borrow_mut(|slots| {
            slots.resize_with(SLOTS, Slot::default);
            slots[slot_of(held)] = Some((Arc::downgrade(held), message));
        });
    }
}

fn slot_of(held: &HeldMessage) -> usize {
    held.id.0 as usize % SLOTS
}
