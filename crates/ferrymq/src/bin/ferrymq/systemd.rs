//! Tells a service manager how the broker is doing, as sd_notify(3) describes.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use ferrymq_uri::safe_text::escape;
use rustix::time::{ClockId, clock_gettime};
use tracing::warn;

const SEND_LIMIT: Duration = Duration::from_secs(2);

/// `fields` are lines such as `READY=1`. Without a manager, it does nothing.
pub fn notify(fields: &[&str], status: &str) {
    let Some(socket) = std::env::var_os("NOTIFY_SOCKET").filter(|it| !it.is_empty()) else {
        return;
    };
    let status = format!("STATUS={}\n", escape(&status[..status.floor_char_boundary(500)]));
    if let Err(cause) = send(&socket, &[fields, &[&status]].concat().join("\n")) {
        let socket = socket.display();
        warn!("cannot notify the service manager at {socket}: {cause}; check NOTIFY_SOCKET");
    }
}

/// The time lets the manager tell this reload from one that was under way when it asked.
pub fn notify_reloading() {
    let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
    notify(&["RELOADING=1", &format!("MONOTONIC_USEC={}", now.as_micros())], "reloading");
}

fn send(socket: &OsStr, message: &str) -> io::Result<()> {
    let address = match socket.as_bytes() {
        #[cfg(target_os = "linux")]
        [b'@', name @ ..] => {
            <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name)?
        }
        _ => SocketAddr::from_pathname(socket)?,
    };
    let sender = UnixDatagram::unbound()?;
    sender.set_write_timeout(Some(SEND_LIMIT))?;
    sender.send_to_addr(message.as_bytes(), &address).map(drop)
}
