//! Holds a store's lock, on a thread of its own, so that a lease is renewed through any recovery.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use ferrymq_store::{Lock, StoreError};
use tokio::sync::oneshot;
use tracing::Span;

use crate::Error;
use crate::error::no_threads;

pub(super) enum News {
    Lost(StoreError),
    /// It is still kept, until the keeper is dropped.
    AskedFor,
}

/// Dropping it releases the lock.
pub(super) struct Keeper {
    pub lock: Arc<dyn Lock>,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    news: oneshot::Receiver<News>,
}

impl Keeper {
    /// For a lock that has just been taken.
    pub fn start(lock: Arc<dyn Lock>, heeds_requests: bool) -> Result<Self, Error> {
        let ((stop, stopped), (tell, news)) = (mpsc::channel(), oneshot::channel());
        let mut keeper = Self { lock: Arc::clone(&lock), running: None, news };
        let (mut tell, span) = (Some(tell), Span::current());
        let keep = move || {
            let _within = span.enter();
            while stopped.recv_timeout(lock.pace().keep) == Err(RecvTimeoutError::Timeout) {
                let news = match lock.keep() {
                    Err(cause) => News::Lost(cause),
                    Ok(()) if heeds_requests && lock.is_asked_for() => News::AskedFor,
                    Ok(()) => continue,
                };
                let is_lost = matches!(news, News::Lost(_));
                let _ = tell.take().map(|tell| tell.send(news));
                if is_lost {
                    return;
                }
            }
        };
        let thread = thread::Builder::new().name("lock".into()).spawn(keep).map_err(no_threads)?;
        keeper.running = Some((stop, thread));
        Ok(keeper)
    }

    /// Without a keeper, it waits for ever.
    pub async fn news(keeper: &mut Option<Self>) -> News {
        let Some(Self { lock, news, .. }) = keeper else { return std::future::pending().await };
        news.await.unwrap_or_else(|_| {
            let how = "the thread that kept it panicked; please report it".to_owned();
            News::Lost(StoreError::LockLost { subject: lock.subject(), how })
        })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
        self.lock.release();
    }
}
