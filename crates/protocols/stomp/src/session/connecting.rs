//! Opening and closing a connection.

use std::time::{Duration, Instant};

use ferrymq_broker::Label;

use super::answers::Answer;
use super::conversation::{Conversation, Turn};
use super::fault::Fault;
use super::liveness;
use super::parking::Work;
use crate::HeartBeat;
use crate::codec::{Headers, Lines, Version};

const SERVER: &str = concat!("FerryMQ/", env!("CARGO_PKG_VERSION"));
/// How long the last answers may wait for the store, or behind a large message.
const CLOSING_LIMIT: Duration = Duration::from_secs(30);

/// A deadline is set by the first turn in its stage.
pub(super) enum Stage {
    Anonymous {
        deadline: Option<Instant>,
    },
    Connected,
    /// DISCONNECT waits behind parked sends.
    Leaving,
    /// It has left the broker, and only owes answers.
    Closing {
        deadline: Option<Instant>,
        fault: Option<Box<Fault>>,
    },
    Ended,
}

impl Stage {
    pub fn takes_frames(&self) -> bool {
        matches!(self, Self::Anonymous { .. } | Self::Connected)
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Connected | Self::Leaving)
    }
}

impl Conversation {
    pub fn connect(&mut self, headers: &Headers<'_>, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let settings = &self.endpoint.settings;
        let accepted = headers.text("accept-version").filter(|it| !it.is_empty());
        let accepted = accepted.as_deref().unwrap_or(Version::V1_0.name());
        let is_accepted = |it: &Version| accepted.split(',').any(|name| name.trim() == it.name());
        let version = Version::NEWEST_FIRST.into_iter().find(is_accepted);
        let version = version.ok_or(Fault::NoCommonVersion)?;
        let heart_beat = match headers.text("heart-beat") {
            Some(text) => HeartBeat::parse(&text).ok_or(Fault::BadHeartBeat)?,
            None => settings.default_heart_beat,
        };
        let (liveness, heart_beat) = liveness::agree(heart_beat, settings, turn.now.instant);

        let name = self.names.connection().to_owned();
        let client_id = headers.text("client-id").filter(|it| !it.is_empty());
        let client_id = client_id.map_or_else(|| name.clone(), String::from);
        let user = headers.text("login").map(String::from);
        let identified = self.client.identify(&client_id, user, Label { name, detail: None });
        let identified = identified.and_then(|()| self.client.list_session(0));
        identified.map_err(|cause| Fault::Refused(cause.into()))?;
        // To Classic each connection is a producer that names no destination.
        if self.client.broker().settings().advises_anonymous_producers {
            let added = self.client.add_producer(Vec::new(), Vec::new(), Label::default());
            added.map_err(|cause| Fault::Refused(cause.into()))?;
        }

        let mut frame = Vec::new();
        let mut lines = Lines::of_frame("CONNECTED", &mut frame, Version::V1_0);
        lines.put("version", version.name());
        lines.put("heart-beat", heart_beat);
        lines.put("session", client_id);
        lines.put("server", SERVER);
        if let Some(request) = headers.get("request-id").or_else(|| headers.get("receipt")) {
            lines.put("response-id", &request);
            lines.put("receipt-id", &request);
        }
        lines.end();
        self.outbox.answer(&frame, turn.output);
        (self.stage, self.version, self.liveness) = (Stage::Connected, version, Some(liveness));
        Ok(())
    }

    pub fn disconnect(&mut self, headers: &Headers<'_>, turn: &mut Turn<'_>) -> Answer {
        if self.parking.is_empty() {
            return self.finish_disconnecting();
        }
        // What they hold may be the room that its sends wait for.
        self.end_subscriptions();
        self.stage = Stage::Leaving;
        self.parking.park(Work::Disconnect, headers.get("receipt").as_deref(), turn.now.instant)
    }

    pub fn finish_disconnecting(&mut self) -> Answer {
        self.leave();
        self.close(None, true);
        Answer::WhenDurable
    }

    /// Gives up transactions, subscriptions, temporary destinations and the client id.
    pub fn leave(&mut self) {
        self.intake = None;
        // What they have acknowledged then goes back together with the rest, in order.
        self.abandon_transactions();
        self.end_subscriptions();
        self.hand_over_parked();
        self.client.leave(|_| 0);
    }

    /// Tells the client of a fault, after the answers that it is owed. If that cannot be done,
    /// the fault is returned.
    pub fn survive(&mut self, result: Result<(), Fault>, turn: &mut Turn<'_>) -> Result<(), Fault> {
        match result {
            Err(fault) if !fault.can_be_told() => return Err(fault),
            Err(fault) if self.stage.takes_frames() || self.stage.is_open() => {
                self.leave();
                self.send_error(&fault.to_string(), None, turn.output);
                self.close(Some(fault), true);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn close(&mut self, fault: Option<Fault>, is_peer_reading: bool) {
        if self.stage.takes_frames() || self.stage.is_open() {
            self.stage = Stage::Closing { deadline: None, fault: fault.map(Box::new) };
        }
        if let (Stage::Closing { deadline, .. }, false) = (&mut self.stage, is_peer_reading) {
            // Any time that has passed will do.
            *deadline = self.liveness.as_ref().map(|liveness| liveness.heard_at);
        }
    }

    pub fn finish_closing(&mut self, now: Instant) -> Result<(), Fault> {
        let Stage::Closing { deadline, fault } = &mut self.stage else { return Ok(()) };
        let owes_more = !self.answers.is_empty() || self.outbox.line.is_streaming();
        if owes_more && now < *deadline.get_or_insert(now + CLOSING_LIMIT) {
            return Ok(());
        }
        let fault = fault.take();
        self.stage = Stage::Ended;
        fault.map_or(Ok(()), |fault| Err(*fault))
    }
}
