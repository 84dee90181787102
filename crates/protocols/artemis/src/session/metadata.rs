//! What a session says about itself. A JMS connection's client id comes this way.

use ferrymq_broker::{BrokerError, Label};

use super::channel::Channel;
use super::link::Link;
use super::refusal::Refusal;

const CLIENT_ID: &str = "jms-client-id";
const MAX_UNIQUE_ENTRIES: usize = 16;
const MAX_ENTRY_BYTES: usize = 2048;

impl Link {
    /// Without a client id, the connection goes by a name of its own.
    pub fn identify(&mut self, client_id: Option<&str>) -> Result<(), BrokerError> {
        let name = format!("ID:{}", self.client.unique_name());
        let label = Label { name: name.clone(), detail: None };
        self.client.identify(client_id.unwrap_or(&name), self.user.clone(), label)
    }

    /// Only what has to be unique is kept.
    pub fn add_metadata(
        &mut self,
        channel: &mut Channel,
        key: String,
        value: String,
        is_unique: bool,
    ) -> Result<(), Refusal> {
        let length = key.len() + value.len();
        if length > MAX_ENTRY_BYTES && (is_unique || key == CLIENT_ID) {
            return Err(BrokerError::NameTooLong { length, limit: MAX_ENTRY_BYTES }.into());
        }
        if key == CLIENT_ID && self.client_id_holder.is_none() {
            let claimed = self.identify(Some(&value));
            match claimed {
                Ok(()) => self.client_id_holder = Some(channel.id),
                Err(_) => self.identify(None)?,
            }
            // Connections may agree to share one, and the first then holds it for them all.
            return if is_unique { Ok(claimed?) } else { Ok(()) };
        }
        let entry = (key, value);
        let is_own_id = entry.0 == CLIENT_ID && self.client.client_id() == Some(&entry.1);
        if !is_unique
            || channel.unique_metadata.contains(&entry)
            || (is_own_id && self.client_id_holder == Some(channel.id))
        {
            return Ok(());
        } else if channel.unique_metadata.len() >= MAX_UNIQUE_ENTRIES {
            let things = "entries of unique metadata in one session";
            return Err(BrokerError::TooMany { things, limit: MAX_UNIQUE_ENTRIES }.into());
        } else if is_own_id || !self.endpoint.unique_metadata.lock().insert(entry.clone()) {
            return Err(Refusal::MetadataInUse { key: entry.0, value: entry.1 });
        }
        channel.unique_metadata.push(entry);
        Ok(())
    }

    /// The client id is free once the close is answered, which is before the socket closes.
    pub fn release_metadata(&mut self, channel: &mut Channel) {
        for entry in channel.unique_metadata.drain(..) {
            self.endpoint.unique_metadata.lock().remove(&entry);
        }
        if channel.is_closed && self.client_id_holder.take_if(|it| *it == channel.id).is_some() {
            // No other connection has this one's own name.
            let _ = self.identify(None);
        }
    }
}
