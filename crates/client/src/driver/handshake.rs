//! Opens a stream, agrees on the wire format, and logs in.

use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::Duration;

use ferrymq_openwire::codec::{
    Agreement, Command, CommandHeader, ConnectionId, ConnectionInfo, Decoder, Encoder, Format,
    Structure, Text, WireFormatInfo,
};
use ferrymq_openwire::{Tracer, WireSettings};
use ferrymq_transport::{BoxStream, Output, tap};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::frames::Frames;
use crate::error::{checked_text, optional_text};
use crate::message::unix_ms;
use crate::settings::{Endpoint, Password, Settings};
use crate::{Error, ErrorKind, Result};

const MAX_GREETING_BYTES: u32 = 16 << 10;
const LOGIN_ID: i32 = 1;

/// Who a connection is, on each of its links.
pub(super) struct Login {
    pub connection_id: Text,
    pub client_id: String,
    info: ConnectionInfo,
    password: Option<Password>,
    time_limit: Option<Duration>,
}

impl Login {
    pub fn new(settings: &Settings, is_fault_tolerant: bool) -> Result<Self> {
        // A broker takes a second connection with the same id for the first one, come back.
        let unique = format!("{}-{:016x}:1", unix_ms(), RandomState::new().hash_one(()));
        let with = |prefix: &Option<String>| {
            format!("{}-{unique}", prefix.as_deref().unwrap_or("ID:ferrymq"))
        };
        let connection_id = checked_text("connection id", &with(&settings.connection_id_prefix))?;
        let client_id =
            settings.client_id.clone().unwrap_or_else(|| with(&settings.client_id_prefix));
        let password = settings.password.clone();
        let info = ConnectionInfo {
            header: CommandHeader { id: LOGIN_ID, response_required: true },
            id: Some(ConnectionId { value: Some(connection_id.clone()) }),
            client_id: Some(checked_text("client id", &client_id)?),
            user_name: optional_text("user name", settings.user.as_deref())?,
            password: optional_text("password", password.as_ref().map(|it| it.0.as_str()))?,
            // Only then is it told of a prefetch that the broker's policy imposes.
            is_manageable: true,
            is_client_master: true,
            is_fault_tolerant,
            ..ConnectionInfo::default()
        };
        Ok(Self { connection_id, client_id, info, password, time_limit: settings.login_timeout })
    }

    /// A broker may quote what it was given.
    fn without_password(&self, error: Error) -> Error {
        let Some(Password(password)) = self.password.as_ref().filter(|it| !it.0.is_empty()) else {
            return error;
        };
        let message = error.to_string().replace(&ferrymq_uri::safe_text::escape(password), "***");
        error.reworded(message)
    }
}

/// A stream on which the wire format is agreed.
pub(super) struct Channel {
    /// Its place in the route.
    pub endpoint: usize,
    pub name: String,
    pub wire: WireSettings,
    pub stream: BoxStream,
    pub frames: Frames,
    pub encoder: Encoder,
    pub agreement: Agreement,
    pub max_outgoing_bytes: usize,
}

impl Channel {
    pub async fn open(index: usize, endpoint: &Endpoint) -> Result<Self> {
        let Endpoint { name, wire, .. } = endpoint;
        let mut stream = endpoint.dial().await.map_err(|cause| unreachable(name, cause))?;
        if wire.trace {
            stream = tap(stream, Box::new(Tracer::new(name.clone(), wire)));
        }
        let mut frames = Frames::new(MAX_GREETING_BYTES);
        let limit_ms = wire.handshake_limit_ms();
        let greeting =
            timeout(Duration::from_millis(limit_ms), greet(endpoint, &mut stream, &mut frames));
        let silent =
            |_| unreachable(name, format_args!("no OpenWire greeting within {limit_ms} ms"));
        let greeting = greeting.await.map_err(silent)??;
        let agreement = greeting.agree(wire).map_err(|cause| {
            Error::new(
                ErrorKind::Protocol,
                format_args!("the broker at {name} is refused: {cause}"),
            )
        })?;

        (frames.decoder, frames.max_bytes) = (Decoder::new(agreement.format), wire.max_frame_bytes);
        let peer_limit = greeting.options.iter().find(|(name, _)| name == "MaxFrameSize");
        let peer_limit = peer_limit.and_then(|(_, value)| value.as_integer()).filter(|it| *it > 0);
        Ok(Self {
            endpoint: index,
            name: name.clone(),
            wire: wire.clone(),
            stream,
            frames,
            encoder: Encoder::new(agreement.format),
            agreement,
            max_outgoing_bytes: peer_limit.unwrap_or(i64::MAX).min(wire.max_frame_bytes.into())
                as usize,
        })
    }

    pub async fn log_in(mut self, login: &Login, is_reconnect: bool) -> Result<Self> {
        let limit =
            login.time_limit.unwrap_or(Duration::from_millis(self.wire.handshake_limit_ms()));
        let info = ConnectionInfo { is_failover_reconnect: is_reconnect, ..login.info.clone() };
        match timeout(limit, self.exchange(&info)).await {
            Ok(outcome) => outcome.map(|()| self).map_err(|error| login.without_password(error)),
            Err(_) => {
                let cause =
                    Error::timeout("answer to the login", limit, "jms.connectResponseTimeout");
                Err(unreachable(&self.name, cause))
            }
        }
    }

    async fn exchange(&mut self, info: &ConnectionInfo) -> Result<()> {
        let Self { name, stream, frames, encoder, .. } = self;
        write(stream, encoder, info).await.map_err(|cause| unreachable(name, cause))?;
        loop {
            match frames.next()? {
                Some(Command::Response(it)) if it.correlation_id == LOGIN_ID => return Ok(()),
                Some(Command::ExceptionResponse(it)) => return Err(Error::refusal(it.exception)),
                Some(Command::ConnectionError(it)) => return Err(Error::refusal(it.exception)),
                Some(_) => {}
                None => fill(name, stream, frames).await?,
            }
        }
    }
}

async fn greet(
    endpoint: &Endpoint,
    stream: &mut BoxStream,
    frames: &mut Frames,
) -> Result<WireFormatInfo> {
    let Endpoint { name, wire, .. } = endpoint;
    let (mut encoder, offer) = (Encoder::new(Format::STANDALONE), WireFormatInfo::offering(wire));
    write(stream, &mut encoder, &offer).await.map_err(|cause| unreachable(name, cause))?;
    loop {
        let start = frames.input[..frames.input.len().min(16)].escape_ascii().to_string();
        match frames.next() {
            Ok(Some(greeting)) => return Ok(greeting),
            Ok(None) => fill(name, stream, frames).await?,
            Err(_) => {
                let problem = format_args!(
                    "{name} does not speak OpenWire: it sent `{start}`; check the port and the scheme"
                );
                return Err(Error::new(ErrorKind::Protocol, problem));
            }
        }
    }
}

async fn write(
    stream: &mut BoxStream,
    encoder: &mut Encoder,
    frame: &impl Structure,
) -> io::Result<()> {
    let mut output = Output::default();
    encoder.encode(frame, &mut output);
    stream.write_all_buf(&mut output).await?;
    stream.flush().await
}

async fn fill(name: &str, stream: &mut BoxStream, frames: &mut Frames) -> Result<()> {
    let filled = poll_fn(|context| frames.poll_fill(stream, context)).await;
    filled.map_err(|cause| unreachable(name, cause))
}

fn unreachable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Connect, format_args!("cannot connect to {name}: {cause}"))
}
