//! What the handles of sessions, producers, consumers and temporary destinations share.

use std::sync::Arc;

use crate::engine::{Announced, Engine, Key, Shared};
use crate::{Connection, Result};

/// Something that the broker has been told of. Dropping this closes it.
#[derive(Debug)]
pub(crate) struct Membership {
    pub connection: Connection,
    pub key: Key,
}

impl Membership {
    /// It is made before the broker answers, so that a cancelled call leaves nothing open.
    pub async fn confirmed(
        connection: &Connection,
        announce: impl FnOnce(&mut Engine) -> Result<Announced>,
    ) -> Result<Self> {
        let (key, reply) = announce(&mut connection.shared().engine())?;
        let membership = Self { connection: connection.clone(), key };
        reply.await.map(|_| membership)
    }

    pub fn shared(&self) -> &Arc<Shared> {
        self.connection.shared()
    }

    pub async fn close(&self) -> Result<()> {
        let shared = self.shared();
        shared.engine().close_member(self.key);
        let limit = Some((shared.settings.close_timeout, "jms.closeTimeout"));
        let is_done = |engine: &mut Engine| engine.has_closed(self.key).then_some(Ok(()));
        shared.until_within(limit, "answer to a close", is_done).await
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.shared().engine().release_member(self.key);
    }
}
