//! The listener: its sockets, and the bounds on what they can hold.

mod channel;
mod exchange;
mod refusal;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use channel::Channels;
use exchange::{Caller, Shared};
use ferrymq_openwire::WireSettings;
use ferrymq_tls::Acceptor;
use ferrymq_transport::{
    Entrance, ListenError, Listener, ListenerSettings, Peer, Seat, limit_writes, secure,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::HttpSettings;

/// For a request's line and headers, and for each read.
const BUFFER_BYTES: usize = 64 << 10;
/// Beyond two for each channel, so that a client can be told that the listener is full.
const SPARE_SOCKETS: usize = 64;
/// Accepting mostly fails for want of file descriptors, and then fails again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub struct HttpListener {
    listener: Listener,
    max_channels: usize,
    settings: HttpSettings,
    wire: WireSettings,
}

impl HttpListener {
    /// Must be called inside a tokio runtime.
    pub fn bind(
        socket: &ListenerSettings,
        settings: &HttpSettings,
        wire: &WireSettings,
    ) -> Result<Self, ListenError> {
        let listener = Listener::bind(&ListenerSettings {
            socket: settings.socket.clone(),
            backlog: settings.listening.backlog.unwrap_or(socket.backlog),
            ..socket.clone()
        })?;
        let max_channels = socket.max_connections;
        Ok(Self { listener, max_channels, settings: settings.clone(), wire: wire.clone() })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Serves until the future is dropped, which ends every task that it started.
    pub async fn serve(self, entrance: Entrance) {
        let Self { listener, max_channels, settings, wire } = self;
        let max_sockets = max_channels.saturating_mul(2).saturating_add(SPARE_SOCKETS);
        let mut sweeps = interval(settings.keep_alive_interval().min(LONGEST_SWEEP_INTERVAL));
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let channels = Channels::new(max_channels, entrance.clone());
        let shared = Arc::new(Shared::new(settings, wire, channels));
        let ((listener, tls), mut sockets) = (listener.into_parts(), JoinSet::new());
        loop {
            tokio::select! {
                Some(_) = sockets.join_next() => {}
                _ = sweeps.tick() => shared.channels.close_silent(&shared.settings),
                accepted = listener.accept() => match accepted {
                    Ok((_, peer)) if sockets.len() >= max_sockets => entrance.warn(format_args!(
                        "refused a socket from {peer}: it already has {max_sockets}; close \
                         connections, or raise maximumConnections"
                    )),
                    Ok((socket, peer)) => {
                        let Some(file) = entrance.seat_for_socket(peer) else { continue };
                        let shared = Arc::clone(&shared);
                        sockets.spawn(serve_socket(socket, peer, tls.clone(), shared, file));
                    }
                    Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(cause) => {
                        entrance.warn(format_args!(
                            "cannot accept: {cause}; check the open-file limit (ulimit -n)"
                        ));
                        sleep(ACCEPT_RETRY).await;
                    }
                },
            }
        }
    }
}

async fn serve_socket(
    socket: TcpStream,
    peer: SocketAddr,
    tls: Option<Acceptor>,
    shared: Arc<Shared>,
    _file: Seat,
) {
    let settings = &shared.settings;
    let idle_limit = settings.listening.idle_limit;
    let socket = limit_writes(socket, settings.socket.write_time_limit.or(Some(idle_limit)));
    let Some((socket, visitor)) = secure(socket, Peer::Socket(peer), tls.as_ref()).await else {
        return;
    };
    let caller = &Caller::new(&shared, visitor);
    let answer = service_fn(|request| async { Ok::<_, Infallible>(caller.answer(request).await) });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(idle_limit)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), answer);
    let never_asks = async {
        sleep(settings.opening_limit).await;
        if caller.has_asked() {
            std::future::pending::<()>().await;
        }
    };
    let result = tokio::select! {
        result = connection => result,
        () = never_asks => Ok(()),
    };
    match &result {
        Err(cause) if cause.is_parse() && !caller.has_asked() => {
            shared.channels.entrance.warn(format_args!(
                "closed a socket from {peer}: it sent no valid HTTP ({cause}); check the client's \
             scheme, and whether it expects TLS"
            ))
        }
        Err(cause) => tracing::debug!("closed the HTTP socket from {peer}: {cause}"),
        Ok(()) => {}
    }
    // Neither the idle limit nor a goodbye of TLS that came too late says anything about the answers.
    caller.hang_up(result.is_err_and(|cause| !cause.is_timeout() && !cause.is_shutdown()));
}
