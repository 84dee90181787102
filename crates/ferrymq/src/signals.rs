//! `useShutdownHook`: SIGTERM and SIGINT end the process as usual, but only once each broker that
//! asked for it has stopped.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A handler cannot be removed, so while this is set it acts as if there were none.
static IS_UNHOOKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The signal that is held back, or 0. The handler sets it, since a broker that is already
/// stopping no longer listens.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static HOOKS: Mutex<Hooks> = Mutex::new(Hooks { count: 0, is_registered: false });

struct Hooks {
    count: usize,
    is_registered: bool,
}

/// Dropping the last one delivers a signal that has been held back.
pub(crate) struct SignalHook {
    terminate: Signal,
    interrupt: Signal,
}

impl SignalHook {
    pub fn install() -> io::Result<Self> {
        let mut hooks = HOOKS.lock();
        let (terminate, interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        if !std::mem::replace(&mut hooks.is_registered, true) {
            // They run in this order, so the first signal is held back and the second is not.
            for signal in [SIGTERM, SIGINT] {
                flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
                flag::register_conditional_default(signal, Arc::clone(&IS_UNHOOKED))?;
                flag::register(signal, Arc::clone(&IS_UNHOOKED))?;
            }
        }
        hooks.count += 1;
        if hooks.count == 1 {
            IS_UNHOOKED.store(false, SeqCst);
        }
        Ok(Self { terminate, interrupt })
    }

    /// Without a hook, it waits for ever.
    pub async fn wait(hook: &mut Option<Self>) {
        let Some(hook) = hook else { return std::future::pending().await };
        // A broker that starts after the signal must not keep the process alive.
        if RECEIVED.load(SeqCst) == 0 {
            let heard = tokio::select! {
                _ = hook.terminate.recv() => SIGTERM,
                _ = hook.interrupt.recv() => SIGINT,
            };
            // It may have come before the handlers above were there.
            RECEIVED.store(heard as usize, SeqCst);
        }
    }
}

impl Drop for SignalHook {
    fn drop(&mut self) {
        let mut hooks = HOOKS.lock();
        hooks.count -= 1;
        if hooks.count == 0 {
            IS_UNHOOKED.store(true, SeqCst);
            if let signal @ 1.. = RECEIVED.load(SeqCst) {
                let _ = low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}
