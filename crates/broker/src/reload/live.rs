//! A value that a reload may replace while other threads borrow it.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A read takes no lock and writes nothing. The price is that replaced values stay until this is
/// dropped, so keep only small ones in it, and set only one that differs.
pub(crate) struct Live<T> {
    first: T,
    later: OnceLock<Box<Shelf<T>>>,
}

/// Each is twice as long as the one before.
struct Shelf<T> {
    values: Box<[OnceLock<T>]>,
    latest: AtomicUsize,
    next: OnceLock<Box<Self>>,
}

impl<T> Live<T> {
    pub fn new(first: T) -> Self {
        Self { first, later: OnceLock::new() }
    }

    /// One thread at a time may call this, which the address table's lock sees to.
    pub fn set(&self, value: T) {
        let (place, length) = match self.last_shelf() {
            None => (&self.later, 1),
            Some(shelf) => {
                let index = shelf.latest.load(Acquire) + 1;
                if let Some(free) = shelf.values.get(index) {
                    free.get_or_init(|| value);
                    return shelf.latest.store(index, Release);
                }
                (&shelf.next, 2 * index)
            }
        };
        let values =
            [OnceLock::from(value)].into_iter().chain((1..length).map(|_| OnceLock::new()));
        let (values, latest) = (values.collect(), AtomicUsize::new(0));
        place.get_or_init(|| Box::new(Shelf { values, latest, next: OnceLock::new() }));
    }

    fn last_shelf(&self) -> Option<&Shelf<T>> {
        let mut shelf = self.later.get()?;
        while let Some(next) = shelf.next.get() {
            shelf = next;
        }
        Some(shelf)
    }
}

impl<T> Deref for Live<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let latest = self.last_shelf().and_then(|it| it.values[it.latest.load(Acquire)].get());
        latest.unwrap_or(&self.first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_gives_the_latest_value_and_a_borrow_outlasts_the_next() {
        let live = Live::new(0);
        for value in 1..100 {
            let before = &*live;
            live.set(value);
            assert_eq!((*before, *live), (value - 1, value));
        }
    }
}
