//! The broker's side: one socket for all clients, which are told apart by their addresses.
//!
//! Classic answers each client from a new port. The Java client follows it there, but keeps
//! sending its repeats to the first port, so only a broker that stays there can get them.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{ConnectionInfo, Decoder, Format};
use ferrymq_transport::{Entrance, ListenError, ListenerSettings, Peer, Visitor, local_address};
use ferrymq_uri::Side;
use tokio::net::UdpSocket;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, Id, JoinSet};

use crate::datagram::{self, Datagram, Piece, TYPE_AT};
use crate::driver::{Budget, Driver};
use crate::link::Link;
use crate::{UdpSettings, socket};

/// What all connections together may hold, beyond one frame of the largest size.
const BACKLOG_BYTES: usize = 256 << 20;
const REMEMBERED_OPENINGS: usize = 1024;

pub struct UdpListener {
    socket: Arc<UdpSocket>,
    address: SocketAddr,
    settings: UdpSettings,
    wire: WireSettings,
    max_connections: usize,
}

impl UdpListener {
    /// Must be called inside a tokio runtime. It blocks while it resolves a host name.
    pub fn bind(
        listener: &ListenerSettings,
        settings: &UdpSettings,
        wire: &WireSettings,
    ) -> Result<Self, ListenError> {
        let (address, socket) = local_address(&listener.address)
            .and_then(|address| socket::bind(address, &settings.socket))
            .and_then(|socket| Ok((socket.local_addr()?, Arc::new(socket))))
            .map_err(|cause| ListenError::new(listener, cause))?;
        let (settings, wire) = (settings.clone(), wire.clone());
        Ok(Self { socket, address, settings, wire, max_connections: listener.max_connections })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the future is dropped, which ends every task that it started.
    pub async fn serve(self, entrance: Entrance) {
        let mut clients = Clients {
            budget: Budget::new(self.wire.max_frame_bytes as usize + BACKLOG_BYTES),
            listener: self,
            entrance,
            connections: HashMap::new(),
            tasks: JoinSet::new(),
            hasher: RandomState::new(),
            past_openings: VecDeque::new(),
        };
        let mut buffer = vec![0; socket::READ_BYTES];
        loop {
            tokio::select! {
                received = clients.listener.socket.recv_from(&mut buffer) => match received {
                    Ok((size, source)) => clients.route(&buffer[..size], source).await,
                    Err(cause) => clients.entrance.warn(format_args!("cannot receive: {cause}")),
                },
                Some(ended) = clients.tasks.join_next_with_id() => {
                    if let Ok((task, address)) = ended {
                        clients.forget(address, task);
                    }
                }
            }
        }
    }
}

struct Connection {
    inlet: mpsc::Sender<Bytes>,
    task: AbortHandle,
    /// A hash of its first datagram.
    opening: u64,
    /// That was a greeting, so the first command is its own, and no new client's.
    awaits_command: bool,
}

struct Clients {
    listener: UdpListener,
    entrance: Entrance,
    budget: Arc<Budget>,
    connections: HashMap<SocketAddr, Connection>,
    tasks: JoinSet<SocketAddr>,
    hasher: RandomState,
    /// A late copy of one must not start its connection again, and have its sends repeated.
    past_openings: VecDeque<u64>,
}

impl Clients {
    async fn route(&mut self, bytes: &[u8], source: SocketAddr) {
        let datagram = Datagram::parse(bytes).ok();
        if datagram.is_some_and(|it| is_opening(it, self.listener.wire.version)) {
            let opening = self.hasher.hash_one((source, bytes));
            let is_greeting = matches!(datagram, Some(Datagram::Greeting { .. }));
            let current = self.connections.get(&source).map(|it| it.opening);
            if self.past_openings.contains(&opening) {
                if current.is_some() {
                    return;
                }
            } else if let Some(greeted) =
                self.connections.get_mut(&source).filter(|it| it.awaits_command && !is_greeting)
            {
                greeted.awaits_command = false;
                let greeting = std::mem::replace(&mut greeted.opening, opening);
                self.remember(greeting);
            } else if current != Some(opening) && !self.open(source, opening, is_greeting) {
                return;
            }
        }
        if let Some(connection) = self.connections.get(&source)
            && connection.inlet.send(Bytes::copy_from_slice(bytes)).await.is_ok()
        {
            return;
        }
        // Tells a client that the broker has restarted. No datagram is smaller than this answer.
        if !matches!(datagram, None | Some(Datagram::Close { .. } | Datagram::Unknown)) {
            socket::send(&self.listener.socket, &datagram::unknown(), source);
        }
    }

    /// Returns false if there is no room.
    fn open(&mut self, source: SocketAddr, opening: u64, awaits_command: bool) -> bool {
        // A new client has the address, so the one before it is gone.
        if let Some(task) = self.connections.get(&source).map(|it| it.task.clone()) {
            task.abort();
            self.forget(source, task.id());
        }
        let UdpListener { socket, settings, wire, max_connections, .. } = &self.listener;
        // The entrance does not count connections that are still sending their last frames.
        if self.connections.len() >= *max_connections {
            self.entrance.warn(format_args!(
                "refused a connection from {source}: it already has {max_connections}, which is \
                 its maximum; close connections, or raise maximumConnections"
            ));
        } else {
            let link = Link::new(Side::Listening, settings, wire, Instant::now());
            let (driver, inlet, stream) =
                Driver::new(link, Arc::clone(socket), source, Arc::clone(&self.budget));
            let visitor =
                Visitor { login: Some(driver.login.clone()), ..Peer::Socket(source).into() };
            if self.entrance.admit(stream, visitor) {
                let task = self.tasks.spawn(async move {
                    driver.run().await;
                    source
                });
                self.connections
                    .insert(source, Connection { inlet, task, opening, awaits_command });
                return true;
            }
        }
        socket::send(socket, &datagram::close("too many connections"), source);
        false
    }

    fn forget(&mut self, address: SocketAddr, task: Id) {
        if self.connections.get(&address).is_some_and(|it| it.task.id() == task)
            && let Some(connection) = self.connections.remove(&address)
        {
            self.remember(connection.opening);
        }
    }

    fn remember(&mut self, opening: u64) {
        self.past_openings.truncate(REMEMBERED_OPENINGS - 1);
        self.past_openings.push_front(opening);
    }
}

/// The Java client does not notice silence.
impl Drop for Clients {
    fn drop(&mut self) {
        let goodbye = datagram::close("the broker is stopping");
        for address in self.connections.keys() {
            socket::send(&self.listener.socket, &goodbye, *address);
        }
    }
}

/// FerryMQ's client starts with a greeting, and the Java client with its ConnectionInfo.
fn is_opening(datagram: Datagram<'_>, version: u8) -> bool {
    match datagram {
        Datagram::Greeting { .. } => true,
        Datagram::Data { number: 1, piece, bytes }
            if bytes.get(TYPE_AT) == Some(&ConnectionInfo::CODE) =>
        {
            let mut decoder = Decoder::new(Format { version, ..Format::STANDALONE });
            piece == Piece::Part
                || matches!(decoder.next::<ConnectionInfo>(&mut BytesMut::from(bytes)), Ok(Some(_)))
        }
        _ => false,
    }
}
