//! FerryMQ's REST API, as far as the cases need it.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::server::Server;

/// The user `admin`, with the launcher's password.
const AUTHORIZATION: &str = "Basic YWRtaW46YmVuY2g=";

pub struct Rest {
    address: String,
}

impl Rest {
    pub fn of(server: &Server) -> Result<Self> {
        let log = std::fs::read_to_string(server.directory.join("broker.log"))?;
        let after = log.split_once("health check at http://");
        let (address, _) =
            after.and_then(|(_, it)| it.split_once('/')).context("the log names no admin port")?;
        Ok(Self { address: address.to_owned() })
    }

    /// As HTTP/1.0, so that no answer comes in chunks.
    pub fn ask(&self, method: &str, path: &str, json: &str) -> Result<Value> {
        let (address, length) = (&self.address, json.len());
        let (mut socket, mut answer) = (TcpStream::connect(address)?, String::new());
        let request = format!(
            "{method} /api/v1{path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: {AUTHORIZATION}\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{json}"
        );
        socket.write_all(request.as_bytes())?;
        socket.read_to_string(&mut answer)?;
        let (head, body) =
            answer.split_once("\r\n\r\n").context("the admin port gave no answer")?;
        ensure!(head.get(9..10) == Some("2"), "{method} {path} failed: {body}");
        Ok(serde_json::from_str(body)?)
    }
}
