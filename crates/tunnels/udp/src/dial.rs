//! The client's side: finds the broker, and starts the task that carries the connection.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ferrymq_openwire::WireSettings;
use ferrymq_transport::{BoxStream, resolve};
use ferrymq_uri::{Side, Target};
use tokio::net::UdpSocket;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::datagram::{self, Datagram};
use crate::driver::{Budget, Driver};
use crate::link::Link;
use crate::{UdpSettings, socket};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Returns once the broker has answered. The connection's task ends soon after the stream is
/// dropped.
pub async fn dial(
    target: &Target,
    settings: &UdpSettings,
    wire: &WireSettings,
) -> io::Result<BoxStream> {
    let limit = settings.socket.connect_time_limit.unwrap_or(Duration::MAX);
    timeout(limit, connect(target, settings, wire)).await.unwrap_or_else(|_| {
        let problem = format!("no answer within {} ms (connectionTimeout)", limit.as_millis());
        Err(io::Error::new(io::ErrorKind::TimedOut, problem))
    })
}

async fn connect(
    target: &Target,
    settings: &UdpSettings,
    wire: &WireSettings,
) -> io::Result<BoxStream> {
    let (local, mut broker) = choose_addresses(target, settings).await?;
    let socket = socket::bind(local, &settings.socket).map_err(|cause| {
        io::Error::new(cause.kind(), format!("the local address {local}: {cause}"))
    })?;
    let nonce = RandomState::new().hash_one(Instant::now()) as i64;
    let greeting = datagram::greeting(wire, Some(nonce));
    let mut buffer = vec![0; socket::READ_BYTES];
    let mut pause = FIRST_PAUSE;
    let (answer, source) = loop {
        socket.send_to(&greeting, broker).await?;
        match timeout(pause, first_answer(&socket, broker, &mut buffer)).await {
            Ok(answer) => break answer?,
            Err(_) => pause = LONGEST_PAUSE.min(2 * pause),
        }
    };
    broker.set_port(source.port());

    let mut link = Link::new(Side::Dialling, settings, wire, Instant::now());
    link.receive(Instant::now(), &answer)?;
    let socket = Arc::new(socket);
    let (driver, inlet, stream) =
        Driver::new(link, Arc::clone(&socket), broker, Budget::new(usize::MAX));
    tokio::spawn(async move { tokio::join!(driver.run(), forward(socket, source, buffer, inlet)) });
    Ok(stream)
}

/// The local one and the broker's. Silence says nothing about an address, so only one is tried.
async fn choose_addresses(
    target: &Target,
    settings: &UdpSettings,
) -> io::Result<(SocketAddr, SocketAddr)> {
    let port = settings.local_port;
    let locals = match &target.local {
        Some(_) if port != 0 => {
            let problem = "the URI has both a local address and the option `port`; keep one";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        Some(local) => resolve(local).await?,
        None => vec![(Ipv4Addr::UNSPECIFIED, port).into(), (Ipv6Addr::UNSPECIFIED, port).into()],
    };
    let with_local = |broker: SocketAddr| {
        Some((*locals.iter().find(|local| local.is_ipv4() == broker.is_ipv4())?, broker))
    };
    let pair = resolve(&target.address).await?.into_iter().find_map(with_local);
    pair.ok_or_else(|| io::Error::other("the name has no address of the local address's kind"))
}

async fn first_answer(
    socket: &UdpSocket,
    broker: SocketAddr,
    buffer: &mut [u8],
) -> io::Result<(Bytes, SocketAddr)> {
    loop {
        let (size, source) = socket.recv_from(buffer).await?;
        // Classic answers from a new port, and a host with several addresses from any of them.
        let may_be_broker = source.ip() == broker.ip() || source.port() == broker.port();
        let is_answer = match Datagram::parse(&buffer[..size]) {
            Ok(Datagram::Greeting { .. } | Datagram::Data { number: 1, .. }) => may_be_broker,
            Ok(Datagram::Close { reason: [_, ..] }) => may_be_broker,
            // It may be left over from an earlier connection on this port.
            Ok(_) => false,
            Err(_) => source == broker,
        };
        if is_answer {
            return Ok((Bytes::copy_from_slice(&buffer[..size]), source));
        }
    }
}

/// Ends when the driver does.
async fn forward(
    socket: Arc<UdpSocket>,
    broker: SocketAddr,
    mut buffer: Vec<u8>,
    inlet: mpsc::Sender<Bytes>,
) {
    loop {
        let received = tokio::select! {
            received = socket.recv_from(&mut buffer) => received,
            () = inlet.closed() => return,
        };
        // An error is about an earlier datagram, and the link notices any loss.
        if let Ok((size, source)) = received
            && source == broker
        {
            let _ = inlet.send(Bytes::copy_from_slice(&buffer[..size])).await;
        }
    }
}
