//! Asks a proxy to pass a socket's bytes on as they are, which TLS needs (RFC 9110, section 9.3.6).

use std::io;
use std::time::Duration;

use ferrymq_transport::BoxStream;
use ferrymq_uri::Address;
use ferrymq_uri::safe_text::{escape, shorten};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::line::within;
use crate::settings::Proxy;

const MAX_ANSWER_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Passage {
    request: String,
    time_limit: Duration,
}

impl Passage {
    pub fn new(to: &Address, proxy: &Proxy, time_limit: Duration) -> Self {
        let login = proxy.credentials.as_ref().map(|it| format!("Proxy-Authorization: {it}\r\n"));
        let login = login.unwrap_or_default();
        Self { request: format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{login}\r\n"), time_limit }
    }

    pub async fn open(&self, socket: &mut BoxStream) -> io::Result<()> {
        let mut answer = Vec::new();
        let exchange = async {
            socket.write_all(self.request.as_bytes()).await?;
            // Byte by byte, since what follows belongs to TLS.
            while !answer.ends_with(b"\r\n\r\n") && answer.len() < MAX_ANSWER_BYTES {
                answer.push(socket.read_u8().await?);
            }
            Ok(())
        };
        within(Some((self.time_limit, "connectAttemptTimeout")), exchange).await?;
        let answer = String::from_utf8_lossy(&answer);
        let status = answer.lines().next().unwrap_or("");
        if status.split(' ').nth(1).is_some_and(|code| code.starts_with('2')) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "the proxy answers CONNECT with `{}`; check its rules, and proxyUser",
            escape(&shorten(status))
        )))
    }
}
