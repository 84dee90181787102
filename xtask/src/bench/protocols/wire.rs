//! Just enough of STOMP 1.2 and MQTT 3.1.1. As with real clients, each frame is one write.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const PATIENCE: Duration = Duration::from_secs(30);
const TOPIC: &[u8] = b"\0\x0abench/load";

#[derive(Clone, Copy)]
pub enum Mode {
    /// A persistent send asks for a receipt. The consumer acknowledges automatically.
    Stomp {
        is_persistent: bool,
    },
    Mqtt {
        qos: u8,
    },
}

impl Mode {
    pub fn is_stomp(self) -> bool {
        matches!(self, Self::Stomp { .. })
    }

    pub fn is_answered(self) -> bool {
        matches!(self, Self::Stomp { is_persistent: true } | Self::Mqtt { qos: 1.. })
    }
}

pub struct Connection {
    socket: BufReader<TcpStream>,
    mode: Mode,
    frame: Vec<u8>,
    sent_count: u32,
}

impl Connection {
    pub fn open(address: SocketAddr, mode: Mode, client_id: &str) -> Result<Self> {
        let socket = TcpStream::connect(address).context("cannot connect; check ulimit -Hn")?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        let mut it =
            Self { socket: BufReader::new(socket), mode, frame: Vec::new(), sent_count: 0 };
        if mode.is_stomp() {
            it.write(&[b"CONNECT\naccept-version:1.2\nhost:localhost\n\n\0"])?;
            it.read_stomp("CONNECTED")?;
        } else {
            // A clean session, without keep-alives.
            it.write_mqtt(
                0x10,
                &[b"\0\x04MQTT\x04\x02\0\0\0", &[client_id.len() as u8], client_id.as_bytes()],
            )?;
            ensure!(it.read_mqtt(0x20)? == [0, 0], "the broker refused the connection");
        }
        Ok(it)
    }

    pub fn subscribe(&mut self) -> Result<()> {
        let Mode::Mqtt { qos } = self.mode else {
            self.write(&[b"SUBSCRIBE\nid:1\ndestination:/queue/bench.load\nreceipt:0\n\n\0"])?;
            return self.read_stomp("RECEIPT").map(drop);
        };
        self.write_mqtt(0x82, &[b"\0\x01", TOPIC, &[qos]])?;
        ensure!(self.read_mqtt(0x90)? == [0, 1, qos], "the broker refused the subscription");
        Ok(())
    }

    pub fn send(&mut self, body: &[u8]) -> Result<()> {
        self.sent_count += 1;
        let packet_id = ((self.sent_count % 60_000) as u16 + 1).to_be_bytes();
        match self.mode {
            Mode::Stomp { is_persistent } => {
                let more = is_persistent
                    .then(|| format!("persistent:true\nreceipt:{}\n", self.sent_count));
                let more = more.unwrap_or_default();
                self.write(&[
                    b"SEND\ndestination:/queue/bench.load\n",
                    more.as_bytes(),
                    b"\n",
                    body,
                    b"\0",
                ])
            }
            Mode::Mqtt { qos } => {
                self.write_mqtt(0x30 | qos << 1, &[TOPIC, &packet_id[..2 * usize::from(qos)], body])
            }
        }
    }

    pub fn await_answer(&mut self) -> Result<()> {
        if self.mode.is_stomp() { self.read_stomp("RECEIPT") } else { self.read_mqtt(0x40) }
            .map(drop)
    }

    pub fn receive(&mut self) -> Result<&[u8]> {
        let Mode::Mqtt { qos } = self.mode else { return self.read_stomp("MESSAGE") };
        let id_at = TOPIC.len()..TOPIC.len() + 2 * usize::from(qos);
        let packet_id = self
            .read_mqtt(0x30 | qos << 1)?
            .get(id_at.clone())
            .context("a PUBLISH is too short")?
            .to_vec();
        if qos > 0 {
            self.write_mqtt(0x40, &[&packet_id])?;
        }
        Ok(&self.frame[id_at.end..])
    }

    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        Ok(self.socket.get_mut().write_all(&parts.concat())?)
    }

    /// For packets below 16 KiB.
    fn write_mqtt(&mut self, first: u8, parts: &[&[u8]]) -> Result<()> {
        let rest = parts.concat();
        match rest.len() {
            length @ ..128 => self.write(&[&[first, length as u8], &rest]),
            length => self.write(&[&[first, length as u8 | 0x80, (length >> 7) as u8], &rest]),
        }
    }

    /// Gives the body, which must have no NUL.
    fn read_stomp(&mut self, command: &str) -> Result<&[u8]> {
        self.frame.clear();
        self.socket.read_until(0, &mut self.frame).with_context(|| format!("no {command} came"))?;
        let frame = String::from_utf8_lossy(&self.frame);
        let body_at = frame
            .trim_start()
            .strip_prefix(command)
            .and_then(|rest| Some(rest.split_once("\n\n")?.1.len()));
        let length = body_at.with_context(|| format!("in place of {command} came: {frame}"))?;
        Ok(&self.frame[self.frame.len() - length..self.frame.len() - 1])
    }

    fn read_mqtt(&mut self, first: u8) -> Result<&[u8]> {
        let mut header = [0; 3];
        self.socket.read_exact(&mut header[..2]).context("no packet came")?;
        ensure!(header[0] == first, "a packet starts with {:#x} in place of {first:#x}", header[0]);
        if header[1] >= 0x80 {
            self.socket.read_exact(&mut header[2..])?;
        }
        self.frame.resize(usize::from(header[1] & 0x7f) | usize::from(header[2]) << 7, 0);
        self.socket.read_exact(&mut self.frame)?;
        Ok(&self.frame)
    }
}
