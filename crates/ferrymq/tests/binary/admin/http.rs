//! A plain HTTP client for the admin port.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::Value;

use crate::process::{ADMIN_PASSWORD, Broker, PATIENCE};

#[derive(Clone)]
pub struct Http {
    pub address: SocketAddr,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Http {
    pub fn anonymous(broker: &mut Broker) -> Self {
        Self { address: broker.address("health check at http://"), headers: Vec::new() }
    }

    pub fn admin(broker: &mut Broker) -> Self {
        Self::anonymous(broker).as_user("admin", ADMIN_PASSWORD)
    }

    pub fn as_user(&self, user: &str, password: &str) -> Self {
        let pair = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        self.with("Authorization", &format!("Basic {pair}"))
    }

    /// It replaces a header of the same spelling.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|it| it.0 != name).cloned();
        Self { headers: others.chain([(name.into(), value.into())]).collect(), ..*self }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, b"")
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.send("DELETE", path, b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        let json = self.with("Content-Type", "application/json");
        json.send("POST", path, body.to_string().as_bytes())
    }

    /// Asks again until the JSON is as wanted.
    pub fn get_when(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let started_at = Instant::now();
        loop {
            let json = self.get(path).json();
            if is_wanted(&json) {
                return json;
            }
            assert!(started_at.elapsed() < PATIENCE, "{path} stays at {json:#}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// As HTTP/1.0, so that no answer comes in chunks.
    pub fn begin(&self, method: &str, path: &str, body: &[u8]) -> TcpStream {
        let (address, length) = (self.address, body.len());
        let headers = String::from_iter(self.headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")));
        let head = format!(
            "{method} {path} HTTP/1.0\r\nHost: {address}\r\nContent-Length: {length}\r\n{headers}\r\n"
        );
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        // A refusal may come, and a reset after it, before all has been written.
        let _ = socket.write_all(&[head.as_bytes(), body].concat());
        socket
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Answer {
        let mut answer = Vec::new();
        let read = self.begin(method, path, body).read_to_end(&mut answer);
        let end = answer.windows(4).position(|it| it == b"\r\n\r\n");
        let end = end.unwrap_or_else(|| panic!("{method} {path} got no answer: {read:?}"));
        let head = String::from_utf8_lossy(&answer[..end]).into_owned();
        Answer { status: head[9..12].parse().unwrap(), head, body: answer.split_off(end + 4) }
    }
}

impl Answer {
    /// By its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|_| panic!("{}\n{}", self.head, self.text()))
    }

    /// The JSON of a success, which is null if there is none.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text());
        if self.body.is_empty() { Value::Null } else { self.json() }
    }

    /// Returns the message.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> String {
        let error = &self.json()["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.text());
        error["message"].as_str().unwrap().to_owned()
    }
}
