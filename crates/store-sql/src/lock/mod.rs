//! Decides which broker is the active one: by a lock that lasts as long as a session, or by a lease.
//!
//! Either way, taking it raises the tenure in the lock's row, and a broker of each kind respects the
//! other kind. The lock only says whose turn it is. It is the term in each commit that keeps the
//! store safe.

mod classic;
mod tenure;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrymq_store::{Attempt, Lock, Pace, StoreError};
use parking_lot::Mutex;

use crate::database::tables::LOCK;
use crate::database::{Cancel, Connection, Fault, Mark, Row, schema};
use crate::{Lease, SqlLocker, SqlSettings};
pub(crate) use classic::warn_of_classic_messages;
pub(crate) use tenure::Tenure;

const SESSION_CHECK_PERIOD: Duration = Duration::from_secs(1);
/// The bounds of the wait for each answer while the lock is held. The least outlasts the guard's.
const KEEPING_TIMEOUTS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(10)];
/// A request for a fail-back outlasts this many attempts of its asker.
const REQUEST_ATTEMPTS: u64 = 3;
const REQUEST_SPARE_MS: u64 = 3000;

pub struct SqlLock {
    settings: Arc<SqlSettings>,
    /// For people to read.
    holder: String,
    /// Tells this broker's requests from others'.
    token: u64,
    is_to_be_emptied: Arc<AtomicBool>,
    tenure: Mutex<Option<Arc<Tenure>>>,
    sessions: Mutex<Sessions>,
}

#[derive(Default)]
struct Sessions {
    main: Option<Connection>,
    guard: Option<Connection>,
    last_tenure: Option<u64>,
}

impl SqlLock {
    /// It does not connect yet.
    pub fn new(settings: &SqlSettings, broker_name: &str) -> Arc<Self> {
        let name = match &settings.locker {
            SqlLocker::Lease(Lease { holder: Some(name), .. }) => name,
            _ => broker_name,
        };
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Arc::new(Self {
            settings: Arc::new(settings.clone()),
            holder: format!("the broker '{name}', process {} on {host}", std::process::id()),
            token: fastrand::u64(1..1 << 62),
            is_to_be_emptied: Arc::new(settings.delete_all_on_start.into()),
            tenure: Mutex::default(),
            sessions: Mutex::default(),
        })
    }

    /// Calls off `delete_all_on_start`. Returns whether that was still to come.
    pub fn keep_messages(&self) -> bool {
        self.is_to_be_emptied.swap(false, Relaxed)
    }

    /// Whether taking it ends the broker that has it.
    pub fn ousts_holder(&self) -> bool {
        self.settings.locker == SqlLocker::None
    }

    pub(crate) fn settings(&self) -> Arc<SqlSettings> {
        Arc::clone(&self.settings)
    }

    pub(crate) fn tenure(&self) -> Option<Arc<Tenure>> {
        self.tenure.lock().clone()
    }

    /// A session of a broker that is cut off ends after the answer timeout.
    fn patience(&self) -> Option<Duration> {
        match &self.settings.locker {
            SqlLocker::None => None,
            SqlLocker::Session => Some(Duration::from_millis(self.settings.answer_timeout_ms)),
            SqlLocker::Lease(lease) => Some(Duration::from_millis(lease.duration_ms)),
        }
    }

    fn keeping_timeout(&self) -> Duration {
        let [least, most] = KEEPING_TIMEOUTS;
        self.patience().map_or(most, |it| (it / 2).clamp(least, most))
    }

    /// When the lease ends, as SQL.
    fn expiry(&self, connection: &Connection) -> String {
        match &self.settings.locker {
            SqlLocker::Lease(lease) => {
                format!("{} + {}", connection.dialect.now_ms(), lease.duration_ms.min(1 << 48))
            }
            _ => "0".into(),
        }
    }

    /// On a thread of its own, since the caller's may be async.
    fn with_sessions<T: Send>(
        &self,
        job: impl FnOnce(&mut Sessions) -> Result<T, Fault> + Send,
    ) -> Result<T, Fault> {
        let span = tracing::Span::current();
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("sql-lock".into());
            let thread =
                thread.spawn_scoped(scope, || span.in_scope(|| job(&mut self.sessions.lock())));
            let thread =
                thread.map_err(|cause| Fault::Passing(format!("needs a thread: {cause}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// The connection is kept unless `job` fails. It is told whether the connection is new.
    fn using<T>(
        &self,
        slot: &mut Option<Connection>,
        timeout: Duration,
        job: impl FnOnce(&mut Connection, bool) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_new = slot.is_none();
        let mut connection = slot
            .take()
            .map_or_else(|| Connection::open(&self.settings, timeout, &Cancel::default()), Ok)?;
        connection.set_timeout(timeout);
        let answer = job(&mut connection, is_new)?;
        *slot = Some(connection);
        Ok(answer)
    }

    /// Returns who has Classic's lock, if this broker cannot.
    fn guard(
        &self,
        main: &mut Connection,
        slot: &mut Option<Connection>,
    ) -> Result<Option<String>, Fault> {
        let table = classic::lock_table(&self.settings);
        if slot.is_none() && !schema::has_table(main, &table)? {
            return Ok(None);
        }
        let holder = self.using(slot, self.keeping_timeout(), |guard, is_new| {
            if is_new {
                classic::begin_guard(guard)?;
            }
            classic::hold(guard, &table)
        })?;
        if holder.is_some() {
            end_guard(slot);
        }
        Ok(holder)
    }

    /// The new tenure's number, or who has the lock.
    fn take(
        &self,
        main: &mut Connection,
        guard: &mut Option<Connection>,
        last_tenure: Option<u64>,
    ) -> Result<Result<u64, String>, Fault> {
        let (lock, now) = (main.dialect.name(&LOCK), main.dialect.now_ms());
        let is_session_free = match self.settings.locker {
            SqlLocker::Session => main.try_mark(Mark::Holder)?,
            _ => main.marked_session(Mark::Holder)?.is_none(),
        };
        let (version, mut tenure) = (schema::version(main)?, 0);
        let mut holder = "another broker, which is starting".to_owned();
        if version > 0 {
            let row =
                main.query_row(format!("SELECT tenure, expires_at_ms, {now}, holder FROM {lock}"))?;
            let [found, expires_at_ms, now_ms] = row.numbers()?;
            (tenure, holder) = (found, holder_in(&row, 3)?);
            if expires_at_ms > now_ms {
                return Ok(Err(holder));
            }
        }
        if !is_session_free {
            return Ok(Err(holder));
        } else if self.settings.locker == SqlLocker::None
            && last_tenure.is_some_and(|it| it < tenure)
        {
            // Or else the two would take it from each other for ever.
            return Err(Fault::Refused(format!(
                "has been taken over by {holder}; give each broker a database or a table prefix of \
                 its own, or turn the lock on"
            )));
        }
        if let Some(classic) = self.guard(main, guard)? {
            return Ok(Err(classic));
        }
        schema::bring_up_to_date(main, version, &self.settings)?;
        let taking = format!(
            "UPDATE {lock} SET tenure = tenure + 1, holder = {}, expires_at_ms = {}, asked_until_ms = 0 \
             WHERE id = 1 AND tenure = {tenure} AND expires_at_ms <= {now}",
            main.dialect.literal(&main.dialect.readable(&self.holder)),
            self.expiry(main),
        );
        Ok(if main.execute(taking)? == 1 {
            Ok(tenure + 1)
        } else {
            Err("another broker, which was quicker".into())
        })
    }

    fn renew(&self, sessions: &mut Sessions, tenure: &Tenure) -> Result<(), Fault> {
        let started = Instant::now();
        // A fault of the guard must not cost the session that has the lock.
        let classic =
            self.using(&mut sessions.main, self.keeping_timeout(), |main, is_new| {
                if matches!(self.settings.locker, SqlLocker::Lease(_)) {
                    main.execute(self.setting_expiry(main, &self.expiry(main), tenure))?;
                }
                tenure.check(main)?;
                if is_new && self.settings.locker == SqlLocker::Session {
                    main.seize(Mark::Holder)?;
                }
                Ok(self.guard(main, &mut sessions.guard))
            })??;
        *tenure.renewed_at.lock() = started;
        classic
            .map_or(Ok(()), |holder| Err(tenure.lose(format!("it was taken by {holder}")).into()))
    }

    fn setting_expiry(&self, main: &Connection, expiry: &str, tenure: &Tenure) -> String {
        let lock = main.dialect.name(&LOCK);
        format!(
            "UPDATE {lock} SET expires_at_ms = {expiry} WHERE id = 1 AND tenure = {}",
            tenure.number
        )
    }

    /// Only on a connection that is there, since a new one would lack the session lock.
    fn on_main<T: Send>(
        &self,
        job: impl FnOnce(&mut Connection) -> Result<T, Fault> + Send,
    ) -> Option<T> {
        let answer = self.with_sessions(|sessions| {
            let timeout = self.keeping_timeout();
            let is_there = sessions.main.is_some();
            is_there
                .then(|| self.using(&mut sessions.main, timeout, |main, _| job(main)))
                .transpose()
        });
        answer.ok().flatten()
    }
}

impl Lock for SqlLock {
    fn subject(&self) -> String {
        format!("the database {}", self.settings)
    }

    fn try_take(&self) -> Result<Attempt, StoreError> {
        let (started, timeout) =
            (Instant::now(), Duration::from_millis(self.settings.answer_timeout_ms));
        let taken = self.with_sessions(|Sessions { main, guard, last_tenure }| {
            main.take_if(|it| it.idle_time() > timeout / 2).into_iter().for_each(Connection::close);
            let taken = self.using(main, timeout, |main, _| {
                let taken = self.take(main, guard, *last_tenure)?;
                if taken.is_err() {
                    main.unmark(Mark::Holder)?;
                }
                Ok(taken)
            });
            match taken {
                Ok(Ok(number)) => *last_tenure = Some(number),
                _ => end_guard(guard),
            }
            taken
        });
        match taken {
            Ok(Ok(number)) => {
                *self.tenure.lock() = Some(Arc::new(Tenure {
                    number,
                    subject: self.subject(),
                    patience: self.patience(),
                    renewed_at: Mutex::new(started),
                    loss: OnceLock::new(),
                    is_to_be_emptied: Arc::clone(&self.is_to_be_emptied),
                }));
                Ok(Attempt::Taken)
            }
            Ok(Err(holder)) => Ok(Attempt::HeldBy(holder)),
            Err(fault) if fault.is_passing() => {
                Ok(Attempt::Unreachable(fault.into_error(&self.settings)))
            }
            Err(fault) => Err(fault.into_error(&self.settings)),
        }
    }

    /// While the database is away, the lock counts as held for as long as no other broker can have
    /// taken it from one that is merely cut off.
    fn keep(&self) -> Result<(), StoreError> {
        let tenure = self.tenure().ok_or(StoreError::Fenced)?;
        tenure.loss().map_or(Ok(()), Err)?;
        // The first try may only find that a connection is an old one.
        let renewed = self.with_sessions(|sessions| {
            let had_connection = sessions.main.is_some();
            match self.renew(sessions, &tenure) {
                Err(fault) if had_connection && fault.is_passing() => self.renew(sessions, &tenure),
                renewed => renewed,
            }
        });
        match renewed {
            Err(Fault::Store(error)) => Err(error),
            Err(fault) if tenure.is_overdue() => {
                Err(tenure.lose(fault.into_error(&self.settings).to_string()))
            }
            _ => Ok(()),
        }
    }

    fn release(&self) {
        let Some(tenure) = self.tenure.lock().take() else { return };
        tenure.lose("it was released".into());
        _ = self.with_sessions(|Sessions { main, guard, .. }| {
            end_guard(guard);
            let Some(mut main) = main.take() else { return Ok(()) };
            main.set_timeout(KEEPING_TIMEOUTS[0]);
            main.execute(self.setting_expiry(&main, "0", &tenure))?;
            main.unmark(Mark::Holder)?;
            main.close();
            Ok(())
        });
    }

    fn ask_for(&self) {
        let lasts_ms =
            (self.settings.lock_retry_period_ms.min(1 << 48) * REQUEST_ATTEMPTS) + REQUEST_SPARE_MS;
        self.on_main(|main| {
            let (lock, now, token) = (main.dialect.name(&LOCK), main.dialect.now_ms(), self.token);
            main.execute(format!(
                "UPDATE {lock} SET asked_by = {token}, asked_until_ms = {now} + {lasts_ms}"
            ))
        });
    }

    fn reserve(&self) {
        self.on_main(|main| {
            let lock = main.dialect.name(&LOCK);
            main.execute(format!("UPDATE {lock} SET asked_by = 0, asked_until_ms = {}", i64::MAX))
        });
    }

    fn is_asked_for(&self) -> bool {
        let look = |main: &mut Connection| {
            let (lock, now, token) = (main.dialect.name(&LOCK), main.dialect.now_ms(), self.token);
            main.query(format!(
                "SELECT 1 FROM {lock} WHERE asked_by <> {token} AND asked_until_ms > {now}"
            ))
        };
        // A standby has no session lock to lose, and must know before its first attempt.
        let requests = self.on_main(look).or_else(|| {
            let connect = |it: &mut Sessions| {
                self.using(&mut it.main, self.keeping_timeout(), |main, _| look(main))
            };
            self.tenure().is_none().then(|| self.with_sessions(connect).ok())?
        });
        requests.is_some_and(|it| !it.is_empty())
    }

    fn pace(&self) -> Pace {
        let wanted = match &self.settings.locker {
            SqlLocker::Lease(lease) => Duration::from_millis(lease.renewal_period_ms),
            _ => SESSION_CHECK_PERIOD,
        };
        // The server ends a session that is idle for the answer timeout.
        let keep = wanted.min(Duration::from_millis(self.settings.answer_timeout_ms / 3));
        Pace { try_take: Duration::from_millis(self.settings.lock_retry_period_ms), keep }
    }
}

fn end_guard(slot: &mut Option<Connection>) {
    slot.take().into_iter().for_each(Connection::close);
}

/// Anyone with the right can have written it.
fn holder_in(row: &Row, column: usize) -> Result<String, Fault> {
    Ok(row.text(column)?.replace(char::is_control, "?"))
}
