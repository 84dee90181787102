//! TCP sockets with their settings: dialling, and what listening shares with it.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use ferrymq_tls::Connector;
use ferrymq_uri::{Address, Target};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpSocket, TcpStream, lookup_host};

use crate::{BoxStream, SocketSettings, stream};

/// A peer that has gone is found in two minutes, where Linux by itself takes over two hours.
const PROBES: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(60))
    .with_interval(Duration::from_secs(10))
    .with_retries(6);

/// Tries each address of the host in turn.
pub async fn dial(target: &Target, settings: &SocketSettings) -> io::Result<BoxStream> {
    let limit = settings.connect_time_limit.unwrap_or(Duration::MAX);
    let Ok(connected) = tokio::time::timeout(limit, connect(target, settings)).await else {
        let problem = format!("no answer within {} ms (connectionTimeout)", limit.as_millis());
        return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
    };
    Ok(stream::limit_writes(connected?, settings.write_time_limit))
}

/// Puts a dialled socket under TLS, if the URI asks for it.
pub async fn secure_dialled(stream: BoxStream, tls: Option<&Connector>) -> io::Result<BoxStream> {
    let Some(tls) = tls else { return Ok(stream) };
    Ok(Box::new(tls.connect(stream).await?))
}

async fn connect(target: &Target, settings: &SocketSettings) -> io::Result<TcpStream> {
    let locals = match &target.local {
        Some(local) => Some(resolve(local).await?),
        None => None,
    };
    let mut first_failure = None;
    for address in resolve(&target.address).await? {
        let socket = open(address, settings)?;
        if let Some(locals) = &locals {
            let Some(local) = locals.iter().find(|it| it.is_ipv4() == address.is_ipv4()) else {
                continue;
            };
            socket.bind(*local).map_err(|cause| {
                io::Error::new(cause.kind(), format!("the local address {local}: {cause}"))
            })?;
        }
        match socket.connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(cause) => first_failure = first_failure.or(Some(cause)),
        }
    }
    let none = || io::Error::other("the name has no address of the local address's kind");
    Err(first_failure.unwrap_or_else(none))
}

/// IPv4 comes first, as in Java.
pub async fn resolve(address: &Address) -> io::Result<Vec<SocketAddr>> {
    let mut found: Vec<SocketAddr> = lookup_host((&*address.host, address.port)).await?.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    Ok(found)
}

/// The settings come before `connect` or `listen`, since the handshake fixes the window's scale.
/// An accepted connection inherits them.
pub(crate) fn open(address: SocketAddr, settings: &SocketSettings) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    let options = SockRef::from(&socket);
    options.set_reuse_address(settings.reuses_address)?;
    options.set_tcp_nodelay(settings.no_delay)?;
    if settings.keep_alive {
        options.set_tcp_keepalive(&PROBES)?;
    }
    if let Some(bytes) = settings.receive_buffer_bytes {
        options.set_recv_buffer_size(bytes as usize)?;
    }
    if let Some(bytes) = settings.send_buffer_bytes {
        options.set_send_buffer_size(bytes as usize)?;
    }
    if settings.resets_on_close {
        options.set_linger(Some(Duration::ZERO))?;
    }
    match settings.traffic_class {
        Some(class) if address.is_ipv4() => options.set_tos_v4(class.into())?,
        Some(class) => options.set_tclass_v6(class.into())?,
        None => {}
    }
    Ok(socket)
}

#[cfg(test)]
mod tests {
    use ferrymq_uri::{Options, Side};

    use super::*;
    use crate::{Listener, ListenerSettings};

    const OPTIONS: &str = "tcpNoDelay=false&socket.keepAlive=true&socketBufferSize=16384\
                           &transport.soLinger=0&diffServ=EF";

    fn assert_has_the_options(stream: &TcpStream) {
        let socket = SockRef::from(stream);
        assert!(!socket.tcp_nodelay().unwrap() && socket.keepalive().unwrap());
        assert_eq!(socket.tcp_keepalive_time().unwrap(), Duration::from_secs(60));
        // Linux doubles it, for its own bookkeeping.
        assert_eq!(socket.recv_buffer_size().unwrap(), 32768);
        assert_eq!(socket.send_buffer_size().unwrap(), 32768);
        assert_eq!(socket.linger().unwrap(), Some(Duration::ZERO));
        assert_eq!(socket.tos_v4().unwrap(), 46 << 2);
    }

    #[tokio::test]
    async fn both_ends_get_their_options_and_the_client_its_local_address() {
        let mut settings = ListenerSettings::new("127.0.0.1", 0);
        settings.read_tcp(&mut Options::parse(OPTIONS));
        let listener = Listener::bind(&settings).unwrap();
        let target = format!("{}/127.0.0.2:0", listener.address()).parse().unwrap();

        let settings = SocketSettings::read(&mut Options::parse(OPTIONS), Side::Dialling);
        let dialled = connect(&target, &settings).await.unwrap();
        let (accepted, peer) = listener.into_parts().0.accept().await.unwrap();

        assert_has_the_options(&dialled);
        assert_has_the_options(&accepted);
        assert_eq!(peer.ip().to_string(), "127.0.0.2");
    }

    #[tokio::test]
    async fn a_listener_that_does_not_answer_runs_into_the_time_limit() {
        let settings = ListenerSettings { backlog: 1, ..ListenerSettings::new("127.0.0.1", 0) };
        let listener = Listener::bind(&settings).unwrap();
        let target = listener.address().to_string().parse().unwrap();
        let settings =
            SocketSettings::read(&mut Options::parse("connectionTimeout=200"), Side::Dialling);

        // Once its backlog is full, the system drops what arrives.
        let mut held = Vec::new();
        let error = loop {
            assert!(held.len() < 10);
            match dial(&target, &settings).await {
                Ok(stream) => held.push(stream),
                Err(error) => break error,
            }
        };
        assert_eq!(error.to_string(), "no answer within 200 ms (connectionTimeout)");
    }
}
