//! Named locks that last as long as their session: advisory locks, or those of `GET_LOCK`.
//!
//! They also tell which session is whose, so that one that was left behind can be ended.

use std::time::Duration;

use super::{Connection, Fault};

const PAUSE: Duration = Duration::from_millis(20);
const MAX_TRIES: usize = 100;

#[derive(Debug, Clone, Copy)]
pub enum Mark {
    /// The session lock itself.
    Holder = 1,
    Writer = 2,
    /// The session that keeps ActiveMQ Classic out.
    Guard = 3,
}

impl Connection {
    pub fn try_mark(&mut self, mark: Mark) -> Result<bool, Fault> {
        self.ask_of(mark, "pg_try_advisory_lock(@)::int", "COALESCE(GET_LOCK(@, 0), 0)")
    }

    /// A session has only one. PostgreSQL would log the release, by name, of one that it lacks.
    pub fn unmark(&mut self, mark: Mark) -> Result<(), Fault> {
        self.ask_of(mark, "1 FROM pg_advisory_unlock_all()", "COALESCE(RELEASE_LOCK(@), 0)")
            .map(drop)
    }

    /// The server's number for the session that has it.
    pub fn marked_session(&mut self, mark: Mark) -> Result<Option<u64>, Fault> {
        let question = self.dialect.pick(
            "SELECT COALESCE(MAX(pid), 0) FROM pg_locks WHERE locktype = 'advisory' AND granted \
             AND (classid, objid) = (@) AND objsubid = 2 \
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            "SELECT COALESCE(IS_USED_LOCK(@), 0)",
        );
        let session = self.query_row(question.replace('@', &self.name_of(mark)))?.number(0)?;
        Ok((session != 0).then_some(session))
    }

    /// Ends the session that has it. Afterwards, that session's transaction has committed or never
    /// will.
    pub fn seize(&mut self, mark: Mark) -> Result<(), Fault> {
        for _ in 0..MAX_TRIES {
            if self.try_mark(mark)? {
                return Ok(());
            }
            if let Some(session) = self.marked_session(mark)? {
                let [postgres, mysql] =
                    [format!("SELECT pg_terminate_backend({session})"), format!("KILL {session}")];
                // It may just have gone. One of another user goes when it has been idle too long.
                if let Err(fault @ Fault::Store(_)) =
                    self.execute(self.dialect.pick(postgres, mysql))
                {
                    return Err(fault);
                }
            }
            std::thread::sleep(PAUSE);
        }
        Err(Fault::Passing("still has a session of the broker that was active before".into()))
    }

    fn ask_of(&mut self, mark: Mark, postgres: &str, mysql: &str) -> Result<bool, Fault> {
        let call = self.dialect.pick(postgres, mysql).replace('@', &self.name_of(mark));
        Ok(self.query_row(format!("SELECT {call}"))?.number(0)? != 0)
    }

    fn name_of(&self, mark: Mark) -> String {
        let (space, number) = (self.mark_space, mark as u8);
        self.dialect.pick(format!("{space}, {number}"), format!("'ferrymq-{space}-{number}'"))
    }
}
