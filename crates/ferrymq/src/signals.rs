//! `useShutdownHook`: SIGTERM and SIGINT end the process as usual, but only once each broker that
//! asked for it has stopped.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A handler cannot be removed, so while this is set it acts as if there were none.
static IS_UNHOOKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static HOOKS: Mutex<Hooks> = Mutex::new(Hooks { count: 0, is_registered: false, received: None });

struct Hooks {
    count: usize,
    is_registered: bool,
    received: Option<i32>,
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
            for signal in [SIGTERM, SIGINT] {
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&IS_UNHOOKED))?;
            }
        }
        hooks.count += 1;
        IS_UNHOOKED.store(false, SeqCst);
        Ok(Self { terminate, interrupt })
    }

    /// Without a hook, it waits for ever.
    pub async fn wait(hook: &mut Option<Self>) {
        let Some(hook) = hook else { return std::future::pending().await };
        let received = tokio::select! {
            _ = hook.terminate.recv() => SIGTERM,
            _ = hook.interrupt.recv() => SIGINT,
        };
        HOOKS.lock().received = Some(received);
        // A second signal does not wait.
        IS_UNHOOKED.store(true, SeqCst);
    }
}

impl Drop for SignalHook {
    fn drop(&mut self) {
        let mut hooks = HOOKS.lock();
        hooks.count -= 1;
        if hooks.count == 0 {
            IS_UNHOOKED.store(true, SeqCst);
            let _ = hooks.received.take().map(signal_hook::low_level::emulate_default_handler);
        }
    }
}
