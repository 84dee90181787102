//! UDP sockets with their settings.

use std::io;
use std::net::SocketAddr;

use ferrymq_transport::SocketSettings;
use socket2::{Domain, SockRef, Socket, Type};
use tokio::net::UdpSocket;

/// No datagram is larger.
pub(crate) const READ_BYTES: usize = 64 << 10;
/// ActiveMQ sends as fast as it can, and soon forgets what it has sent.
const RECEIVE_BUFFER_BYTES: usize = 8 << 20;

pub(crate) fn bind(address: SocketAddr, settings: &SocketSettings) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    match settings.receive_buffer_bytes {
        Some(bytes) => socket.set_recv_buffer_size(bytes as usize)?,
        // Linux lowers it to its limit. Other systems refuse, and keep their default.
        None => drop(socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)),
    }
    if let Some(bytes) = settings.send_buffer_bytes {
        socket.set_send_buffer_size(bytes as usize)?;
    }
    match settings.traffic_class {
        Some(class) if address.is_ipv4() => socket.set_tos_v4(class.into())?,
        Some(class) => socket.set_tclass_v6(class.into())?,
        None => {}
    }
    socket.bind(&address.into())?;
    UdpSocket::from_std(socket.into())
}

/// Never waits. A datagram that the system does not take is one more that is lost.
pub(crate) fn send(socket: &UdpSocket, datagram: &[u8], to: SocketAddr) {
    let _ = SockRef::from(socket).send_to(datagram, &to.into());
}
