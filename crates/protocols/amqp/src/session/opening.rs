//! The protocol headers, SASL and `open` (sections 2.2, 2.4 and 5.3).

use std::time::Duration;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{BrokerError, Label};
use ferrymq_protocol::Liveness;

use super::channel::MAX_CHANNELS;
use super::closing::Closing;
use super::conversation::Conversation;
use super::problem::*;
use crate::Mechanism;
use crate::address::Kind;
use crate::codec::*;
use crate::settings::MAX_FRAME_BYTES;

const SOLE_CONNECTION: &str = "sole-connection-for-container";
const CAPABILITIES: &[&str] =
    &[SOLE_CONNECTION, "ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS"];
const BEARER: &[u8] = b"Bearer ";
const MIN_BEAT_PERIOD: Duration = Duration::from_millis(25);
const MAX_CONTAINER_ID_BYTES: usize = 1024;

pub(super) enum Stage {
    Header {
        has_logged_in: bool,
    },
    /// The exchange is about to start.
    Sasl,
    /// This end has sent its challenge.
    Challenged(Mechanism),
    /// This end has dialled, and sent its credentials.
    SaslAnswer,
    Opening,
    Open,
    Closing(Box<Closing>),
    Ended,
}

impl Conversation {
    /// Returns whether it was there.
    pub fn take_header(
        &mut self,
        input: &mut BytesMut,
        has_logged_in: bool,
    ) -> Result<bool, Problem> {
        let may_become_one = b"AMQP".starts_with(&input[..input.len().min(4)]);
        if input.len() < AMQP_HEADER.len() && may_become_one {
            return Ok(false);
        }
        let header = input.first_chunk().copied();
        if self.dialling.is_some() {
            self.take_dialled_header(header, has_logged_in)?;
        } else if header == Some(SASL_HEADER) && !has_logged_in {
            let names: Vec<&str> = self.offered_mechanisms().map(Mechanism::name).collect();
            self.outbox.send_raw(&SASL_HEADER);
            self.outbox.send_sasl(&SaslMechanisms { mechanisms: Symbols::Own(&names) });
            self.stage = Stage::Sasl;
        } else if header == Some(AMQP_HEADER) && (has_logged_in || self.allows_no_sasl()) {
            self.outbox.send_raw(&AMQP_HEADER);
            self.stage = Stage::Opening;
            self.lacks_login = !has_logged_in;
        } else {
            self.outbox.send_raw(if has_logged_in { &AMQP_HEADER } else { &SASL_HEADER });
            return Err(wrong_header(&input[..input.len().min(AMQP_HEADER.len())]));
        }
        input.advance(AMQP_HEADER.len());
        Ok(true)
    }

    /// Leaving SASL out is as good as ANONYMOUS.
    fn allows_no_sasl(&self) -> bool {
        let settings = &self.endpoint.settings;
        settings.allows_no_sasl && settings.mechanisms.contains(&Mechanism::Anonymous)
    }

    pub fn take_opening(&mut self, performative: Performative<'_>) -> Result<(), Problem> {
        match (&self.stage, performative, self.dialling.is_some()) {
            (Stage::Sasl, Performative::SaslInit(init), false) => self.start_login(init),
            (Stage::Challenged(mechanism), Performative::SaslResponse(it), false) => {
                self.log_in(*mechanism, it.response.0)
            }
            (Stage::Sasl, Performative::SaslMechanisms(it), true) => {
                self.offer_login(it.mechanisms)
            }
            (Stage::SaslAnswer, Performative::SaslOutcome(it), true) => self.take_login_outcome(it),
            (Stage::Opening, Performative::Open(open), _) => self.take_open(open),
            _ => Err(Problem::new(
                ILLEGAL_STATE,
                "a frame is out of turn; finish SASL, and then open",
            )),
        }
    }

    fn offered_mechanisms(&self) -> impl Iterator<Item = Mechanism> {
        let listed = self.endpoint.settings.mechanisms.iter().copied();
        listed.filter(|it| *it != Mechanism::External || self.client.has_certificate())
    }

    fn start_login(&mut self, init: SaslInit<'_>) -> Result<(), Problem> {
        let chosen = self.offered_mechanisms().find(|it| it.name() == init.mechanism.0);
        match (chosen, init.initial_response) {
            (Some(Mechanism::Anonymous | Mechanism::External), _) => self.log_in_as(None, None),
            (Some(mechanism), Some(response)) => self.log_in(mechanism, response.0),
            (Some(mechanism), None) => {
                self.outbox.send_sasl(&SaslChallenge::default());
                self.stage = Stage::Challenged(mechanism);
                Ok(())
            }
            (None, _) => self.refuse_login(
                SASL_REFUSED,
                format!(
                    "it chose the SASL mechanism {}, which was not offered; see saslMechanisms",
                    shown(init.mechanism.0)
                ),
            ),
        }
    }

    fn log_in(&mut self, mechanism: Mechanism, response: &[u8]) -> Result<(), Problem> {
        match mechanism {
            Mechanism::Plain => self.log_in_plainly(response),
            _ => self.log_in_by_token(response),
        }
    }

    /// XOAUTH2 and RFC 7628 both have `auth=Bearer TOKEN` among fields that end in the byte 1. The
    /// token alone says who the user is.
    fn log_in_by_token(&mut self, response: &[u8]) -> Result<(), Problem> {
        let value = response.split(|byte| *byte == 1).find_map(|it| it.strip_prefix(b"auth="));
        match value.and_then(|it| it.split_at_checked(BEARER.len())) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case(BEARER) => {
                self.log_in_as(None, Some(token.trim_ascii()))
            }
            _ => self.refuse_login(SASL_REFUSED, "its SASL response has no `auth=Bearer TOKEN`"),
        }
    }

    /// RFC 4616.
    fn log_in_plainly(&mut self, response: &[u8]) -> Result<(), Problem> {
        let parts: Vec<&[u8]> = response.splitn(4, |byte| *byte == 0).collect();
        let [_, user, password] = parts[..] else {
            let cause = "its PLAIN response is not three parts with NUL bytes between them";
            return self.refuse_login(SASL_REFUSED, cause);
        };
        self.log_in_as(Some(String::from_utf8_lossy(user).into_owned()), Some(password))
    }

    /// While the client is logging in, the frame stays in the input.
    fn log_in_as(&mut self, user: Option<String>, password: Option<&[u8]>) -> Result<(), Problem> {
        match self.client.log_in(user.as_deref(), password) {
            Ok(true) => {
                self.outbox.send_sasl(&SaslOutcome { code: SASL_OK });
                (self.user, self.stage) = (user, Stage::Header { has_logged_in: true });
                Ok(())
            }
            Ok(false) => Ok(()),
            Err(cause @ (BrokerError::LoginsBusy | BrokerError::OverQuota { .. })) => {
                self.refuse_login(SASL_TRY_LATER, cause)
            }
            Err(cause) => self.refuse_login(SASL_REFUSED, cause),
        }
    }

    fn refuse_login(&mut self, code: u8, cause: impl std::fmt::Display) -> Result<(), Problem> {
        self.outbox.send_sasl(&SaslOutcome { code });
        Err(Problem::new(UNAUTHORIZED, cause))
    }

    fn take_open(&mut self, open: Open<'_>) -> Result<(), Problem> {
        if self.lacks_login && !self.client.log_in(None, None)? {
            return Ok(());
        }
        let max_frame_bytes = open.max_frame_size.unwrap_or(u32::MAX);
        if max_frame_bytes < MIN_MAX_FRAME_BYTES {
            return Err(Problem::new(INVALID_FIELD, "max-frame-size is below 512; raise it"));
        }
        self.outbox.max_frame_bytes = max_frame_bytes.min(MAX_FRAME_BYTES);
        match self.dialling {
            Some(_) => self.identify(None, true)?,
            None => {
                self.identify(
                    open.container_id,
                    open.desired_capabilities.contains(SOLE_CONNECTION),
                )?;
                self.send_open(None, false);
            }
        }
        let their_limit = open.idle_time_out.filter(|ms| *ms > 0);
        let beat_after =
            their_limit.map(|ms| (Duration::from_millis(ms.into()) / 2).max(MIN_BEAT_PERIOD));
        self.liveness =
            Liveness::new(self.endpoint.settings.idle_limit, beat_after, self.now.instant);
        self.stage = Stage::Open;
        Ok(())
    }

    /// The container id is the client id. Connections may share one, unless any of them says no.
    fn identify(&mut self, container_id: Option<&str>, is_sole: bool) -> Result<(), Problem> {
        let name = format!("ID:{}", self.client.unique_name());
        let client_id = container_id.filter(|it| !it.is_empty()).unwrap_or(&name).to_owned();
        if client_id.len() > MAX_CONTAINER_ID_BYTES {
            let cause =
                format_args!("container-id has over {MAX_CONTAINER_ID_BYTES} bytes; shorten it");
            return Err(Problem::new(INVALID_FIELD, cause));
        }
        let (user, label) = (self.user.take(), Label { name, detail: None });
        let identified = match is_sole {
            true => self.client.identify(&client_id, user, label),
            false => self.client.identify_shared(&client_id, user, label),
        };
        identified.map_err(|cause| match cause {
            BrokerError::ClientIdInUse { .. } => Problem::new(CONTAINER_ID_IN_USE, cause),
            other => other.into(),
        })
    }

    /// A close may only follow an open, which can say that one will.
    pub fn send_open(&mut self, hostname: Option<&str>, has_failed: bool) {
        let mut properties = Vec::new();
        let mut map = Compound::new(&mut properties, code::MAP_8);
        for (name, value) in [
            ("product", "FerryMQ"),
            ("version", env!("CARGO_PKG_VERSION")),
            // With it, a JMS client's addresses mean the same to clients that know no capabilities.
            ("topic-prefix", Kind::Topic.prefix()),
        ] {
            map.put(&Symbol(name));
            map.put(&value);
        }
        if has_failed {
            map.put(&Symbol("amqp:connection-establishment-failed"));
            map.put(&true);
        }
        map.end();
        let (settings, broker) = (&self.endpoint.settings, &self.endpoint.broker);
        let half_ms = |limit: Duration| (limit.as_millis() / 2).clamp(1, u32::MAX.into()) as u32;
        let open = Open {
            container_id: Some(
                self.dialling.as_ref().map_or(broker.node_id(), |it| &it.container_id),
            ),
            hostname,
            max_frame_size: Some(settings.max_frame_bytes),
            channel_max: Some(MAX_CHANNELS - 1),
            idle_time_out: settings.idle_limit.map(half_ms),
            offered_capabilities: Symbols::Own(CAPABILITIES),
            properties: Encoded::of(&properties),
            ..Open::default()
        };
        self.outbox.send(0, &open);
    }

    pub fn keep_time_to_open(&mut self) -> Result<(), Problem> {
        let limit = self.endpoint.settings.connect_limit;
        match (&self.stage, self.stage_deadline) {
            (Stage::Closing(_) | Stage::Ended, _) => {}
            (_, None) => {
                self.stage_deadline = Some(self.now.instant + limit);
                self.start_dialling();
            }
            (_, Some(deadline)) if self.now.instant < deadline => {}
            _ => {
                let cause = format_args!(
                    "it did not open within {} ms; check the peer, or raise connectAttemptTimeout",
                    limit.as_millis()
                );
                return Err(Problem::new(LIMIT_EXCEEDED, cause));
            }
        }
        Ok(())
    }
}

pub(super) fn wrong_header(header: &[u8]) -> Problem {
    let fix = match header {
        _ if header == AMQP_HEADER => {
            "it does not log in by SASL, which this port needs; enable that"
        }
        [b'A', b'M', b'Q', b'P', 2, ..] | [0x16, 0x03, ..] => "that is TLS; connect without it",
        [b'A', b'M', b'Q', b'P', ..] => "that is not AMQP 1.0 in its turn; use an AMQP 1.0 client",
        _ => "this port speaks AMQP 1.0; check the client's protocol and port",
    };
    Problem::new(FRAMING_ERROR, format_args!("its header is \"{}\": {fix}", header.escape_ascii()))
}
