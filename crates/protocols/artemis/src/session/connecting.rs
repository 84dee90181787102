//! The connection's own channels: pings, the topology, and new sessions.

use std::time::Duration;

use ferrymq_protocol::LoginDeadline;

use super::channel::Channel;
use super::conversation::Conversation;
use super::fault::Fault;
use super::link::Turn;
use super::refusal::Refusal;
use crate::codec::{Malformed, NO_CORRELATION, Reader, SessionRequest, kind, packet, version};
use crate::envelope::print_node;

pub(super) const PING_CHANNEL: i64 = 0;
const SESSIONS_CHANNEL: i64 = 1;
pub(super) const FIRST_SESSION_CHANNEL: i64 = 10;
/// Until the client's first ping.
pub(super) const DEFAULT_TTL: Duration = Duration::from_secs(60);
const MIN_BEAT_PERIOD: Duration = Duration::from_millis(50);
const MAX_TTL_MS: u64 = 1 << 40;

impl Conversation {
    pub fn take_control(
        &mut self,
        kind: i8,
        body: &[u8],
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        let (reader, malformed) =
            (&mut Reader::new(body), |cause| Fault::Malformed { kind, cause });
        let answer = match kind {
            kind::PING => self.ping(reader.i64().map_err(malformed)?),
            kind::SUBSCRIBE_TOPOLOGY => {
                if reader.bool().map_err(malformed)? {
                    return Err(Fault::Cluster);
                }
                self.link.note_version(reader.i32().map_err(malformed)?);
                self.topology(turn.now.unix_ms)
            }
            kind::CONNECT => self.connect(reader).map_err(malformed)?,
            kind::CREATE_SESSION | kind::CREATE_SESSION_V2 => {
                let request = SessionRequest::read(reader).map_err(malformed)?;
                if let Err(refusal) = self.create_session(request) {
                    return self.link.refuse(
                        SESSIONS_CHANNEL,
                        &refusal,
                        Some(NO_CORRELATION),
                        turn,
                    );
                }
                if self.link.client.is_logging_in() {
                    return Ok(());
                }
                packet(kind::SESSION_CREATED, SESSIONS_CHANNEL, |it| it.i32(self.link.version()))
            }
            // A session's name would be the only proof of owning it. The client makes a new one.
            kind::REATTACH => {
                self.has_reconnected = true;
                packet(kind::REATTACHED, SESSIONS_CHANNEL, |it| it.i32(-1).bool(false))
            }
            kind::DISCONNECT | kind::DISCONNECT_V2 | kind::DISCONNECT_V3 => {
                self.leave();
                return Ok(());
            }
            kind::CLUSTER_CONNECT | kind::FEDERATION_CONNECT => return Err(Fault::Cluster),
            _ => return Err(malformed(Malformed("it is of no type that comes without a session"))),
        };
        self.link.answers.send_now(&answer, turn.output);
        Ok(())
    }

    /// The client gives up on a broker that is silent for as long as it may be itself.
    fn ping(&mut self, ttl_ms: i64) -> Vec<u8> {
        let asked = u64::try_from(ttl_ms).ok().map(|it| Duration::from_millis(it.min(MAX_TTL_MS)));
        if let Some(liveness) = &mut self.liveness {
            liveness.silence_limit = self.link.endpoint.settings.ttl_override.or(asked);
            liveness.beat_after = asked.map(|ttl| (ttl / 2).max(MIN_BEAT_PERIOD));
        }
        packet(kind::PING, PING_CHANNEL, |it| it.i64(ttl_ms))
    }

    /// Without a pair, the client keeps the address that it has dialled.
    fn topology(&self, now_ms: u64) -> Vec<u8> {
        let node = print_node(self.link.client.broker());
        let pair = self.link.endpoint.settings.pair.as_ref();
        let has_version = self.link.version() >= version::TOPOLOGY_V4;
        let kind = if has_version { kind::TOPOLOGY_V4 } else { kind::TOPOLOGY_V2 };
        packet(kind, PING_CHANNEL, |it| {
            let (has_left, is_last) = (false, true);
            it.bool(has_left).string(&node).i64(now_ms as i64);
            for address in [pair.map(|it| &it.own), pair.map(|it| &it.partner)] {
                it.nullable(address, |out, address| address.write(out));
            }
            it.bool(is_last).null();
            if has_version { it.null().i32(self.link.version()) } else { it }
        })
    }

    /// Older clients ask only whether they may fail over to this broker. Newer ones add a map:
    /// its size, an `i16` count, and each entry's `i16` key, type and value. The version is first.
    fn connect(&mut self, reader: &mut Reader<'_>) -> Result<Vec<u8>, Malformed> {
        const VERSION_ENTRY: [u8; 3] = [0, 1, 2];
        let _last_node = reader.nullable(Reader::string)?;
        let entries = reader.rest().get(6..).unwrap_or_default();
        let version =
            entries.strip_prefix(&VERSION_ENTRY).map(|it| Reader::new(it).i32()).transpose()?;
        version.into_iter().for_each(|it| self.link.note_version(it));
        Ok(packet(kind::CONNECTED, SESSIONS_CHANNEL, |it| match version {
            Some(_) => it.bool(true).i32(13).u16(1).raw(&VERSION_ENTRY).i32(self.link.version()),
            None => it.bool(true),
        }))
    }

    /// While the client is logging in, the packet stays in the input.
    fn create_session(&mut self, mut request: SessionRequest) -> Result<(), Refusal> {
        let link = &mut self.link;
        link.note_version(request.version);
        if link.version() < version::OLDEST {
            return Err(Refusal::TooOld(link.version()));
        } else if request.channel < FIRST_SESSION_CHANNEL
            || self.channels.contains_key(&request.channel)
        {
            return Err(Refusal::OutOfOrder("the session's channel is in use"));
        }
        let password = request.password.take();
        let password = password.as_ref().map(|it| it.expose().as_bytes());
        if !link.client.log_in(request.user.as_deref(), password)? {
            return Ok(());
        }
        self.login_deadline = LoginDeadline::default();
        if link.client.client_id().is_none() {
            link.user.clone_from(&request.user);
            link.identify(None)?;
        }
        link.client.list_session(request.channel)?;
        let timeout = link.endpoint.settings.transaction_timeout;
        let channel = Box::new(Channel::new(request, timeout, self.has_reconnected));
        self.channels.insert(channel.id, channel);
        Ok(())
    }
}
