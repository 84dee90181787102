//! A listener whose sessions send every command back, and two kinds of client for it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use ferrymq_openwire::WireSettings;
use ferrymq_transport::{
    BoxStream, Entrance, ListenerSettings, Now, Output, Peer, Received, Service, Session, Status,
    Tap, Visitor, Workers,
};
use ferrymq_uri::{Options, Side};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::codec::*;
use crate::xml::{self, Exceptions};
use crate::{HttpListener, HttpSettings};

pub fn settings(query: &str, side: Side) -> (HttpSettings, WireSettings) {
    let mut options = Options::parse(query);
    let settings = HttpSettings::read(&mut options, side);
    assert_eq!(options.check().unwrap(), [""; 0]);
    settings
}

/// Generous, because only a failing test waits this long.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), work).await.expect("it took too long")
}

pub fn message(content_bytes: usize) -> Command {
    let content = Some(Bytes::from(vec![7; content_bytes]));
    Command::Message(Box::new(WireMessage { content, ..WireMessage::default() }))
}

pub fn hello() -> Command {
    Command::ConnectionInfo(ConnectionInfo::default())
}

#[derive(Default)]
pub struct Sessions {
    pub count: watch::Sender<usize>,
    pub commands_taken: watch::Sender<usize>,
    pub are_paused: AtomicBool,
}

struct Echoing(Arc<Sessions>);

struct Echo {
    all: Arc<Sessions>,
    has_greeted: bool,
    is_greeted: bool,
    has_ended: bool,
}

impl Service for Echoing {
    type Session = Echo;

    fn new_session(&self, _: Visitor) -> Echo {
        self.0.count.send_modify(|count| *count += 1);
        Echo { all: Arc::clone(&self.0), has_greeted: false, is_greeted: false, has_ended: false }
    }

    fn new_tap(&self, _: Peer) -> Option<Box<dyn Tap>> {
        None
    }
}

impl Drop for Echo {
    fn drop(&mut self) {
        self.all.count.send_modify(|count| *count -= 1);
    }
}

impl Session for Echo {
    type Fault = DecodeError;

    fn receive(
        &mut self,
        _: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, DecodeError> {
        let mut decoder = Decoder::new(Format::STANDALONE);
        self.is_greeted = self.is_greeted || decoder.next::<WireFormatInfo>(input)?.is_some();
        while let Some(command) = decoder.next::<Command>(input)? {
            match command {
                Command::ShutdownInfo(_) => self.has_ended = true,
                Command::KeepAliveInfo(_) => continue,
                _ => Encoder::new(Format::STANDALONE).encode(&command, output),
            }
            self.all.commands_taken.send_modify(|count| *count += 1);
        }
        Ok(Received::default())
    }

    fn end_input(&mut self, _: &[u8], _: Option<io::Error>) -> Option<DecodeError> {
        self.has_ended = true;
        None
    }

    fn advance(&mut self, _: Now, _: &Waker, output: &mut Output) -> Result<(), DecodeError> {
        if !std::mem::replace(&mut self.has_greeted, true) {
            let greeting = WireFormatInfo::offering(&WireSettings::default());
            Encoder::new(Format::STANDALONE).encode(&greeting, output);
        }
        Ok(())
    }

    fn status(&self) -> Status {
        match self.all.are_paused.load(Ordering::SeqCst) {
            _ if self.has_ended => Status::Finished,
            true => Status::Paused,
            false => Status::Reading,
        }
    }

    /// Nothing else tells it of a pause or of its end.
    fn deadline(&self) -> Option<Instant> {
        Some(Instant::now() + Duration::from_millis(10))
    }

    fn needs_flush(&self) -> bool {
        false
    }

    fn flush(&mut self) {}
}

pub struct Server {
    pub address: SocketAddr,
    pub sessions: Arc<Sessions>,
    pub task: JoinSet<()>,
    workers: Arc<Workers>,
}

impl Server {
    pub const MAX_CONNECTIONS: usize = 2;

    pub fn start(query: &str) -> Self {
        let (settings, wire) = settings(query, Side::Listening);
        let mut socket = ListenerSettings::new("127.0.0.1", 0);
        socket.max_connections = Self::MAX_CONNECTIONS;
        let listener = HttpListener::bind(&socket, &settings, &wire).unwrap();
        let (address, sessions) = (listener.address(), Arc::<Sessions>::default());
        let workers = Arc::new(Workers::start(Some(1), 1000).unwrap());
        let service = Echoing(Arc::clone(&sessions));
        let entrance = Entrance::new("test".into(), Arc::clone(&workers), 100, service);
        let mut task = JoinSet::new();
        task.spawn(listener.serve(entrance));
        Self { address, sessions, task, workers }
    }

    pub async fn await_sessions(&self, count: usize) {
        soon(self.sessions.count.subscribe().wait_for(|it| *it == count)).await.unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.workers.stop();
    }
}

/// Speaks frames through `dial`.
pub struct Client {
    pub stream: BoxStream,
    input: BytesMut,
}

impl Client {
    pub async fn dial(location: impl ToString, query: &str) -> io::Result<Self> {
        let (settings, wire) = settings(query, Side::Dialling);
        let target = location.to_string().parse().unwrap();
        let stream = soon(crate::dial(&target, &settings, None, &wire)).await?;
        let mut client = Self { stream, input: BytesMut::new() };
        client.send(&WireFormatInfo::offering(&wire)).await?;
        let agreement = client.next::<WireFormatInfo>().await?.agree(&wire).unwrap();
        assert_eq!((agreement.format, agreement.max_inactivity_ms), (Format::STANDALONE, 0));
        Ok(client)
    }

    pub async fn send(&mut self, structure: &impl Structure) -> io::Result<()> {
        let mut output = Output::default();
        Encoder::new(Format::STANDALONE).encode(structure, &mut output);
        soon(self.stream.write_all_buf(&mut output)).await
    }

    pub async fn next<T: Structure>(&mut self) -> io::Result<T> {
        loop {
            if let Some(structure) = Decoder::new(Format::STANDALONE).next(&mut self.input).unwrap()
            {
                return Ok(structure);
            }
            if soon(self.stream.read_buf(&mut self.input)).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// Passes over keep-alives.
    pub async fn receive(&mut self) -> io::Result<Command> {
        loop {
            match self.next().await? {
                Command::KeepAliveInfo(_) => {}
                command => return Ok(command),
            }
        }
    }
}

/// A request or an answer. The head is empty if the socket has closed.
pub async fn read_http(socket: &mut BufReader<impl AsyncRead + Unpin>) -> (String, Vec<u8>) {
    let mut head = String::new();
    while socket.read_line(&mut head).await.is_ok_and(|count| count > 2) {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
    // An answer to HEAD has a length and no body.
    if !head.contains(crate::PROBLEM_HEADER) {
        socket.read_exact(&mut body).await.unwrap();
    }
    (head, body)
}

/// Speaks HTTP by hand, for the channel `c`.
pub struct Socket(pub BufReader<TcpStream>);

impl Socket {
    pub async fn to(server: &Server) -> Self {
        Self(BufReader::new(TcpStream::connect(server.address).await.unwrap()))
    }

    pub async fn opening_channel(server: &Server) -> Self {
        let mut socket = Self::to(server).await;
        assert!(socket.ask("HEAD", "", b"").await.0.starts_with("HTTP/1.1 200"));
        socket
    }

    pub async fn request(&mut self, method: &str, headers: &str, body: &[u8]) {
        let length = body.len();
        let head = format!(
            "{method} / HTTP/1.1\r\nclientID: c\r\n{headers}Content-Length: {length}\r\n\r\n"
        );
        self.0.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    }

    pub async fn ask(&mut self, method: &str, headers: &str, body: &[u8]) -> (String, Vec<u8>) {
        self.request(method, headers, body).await;
        soon(read_http(&mut self.0)).await
    }

    pub async fn post(&mut self, command: &Command) -> String {
        self.ask("POST", "", &xml::write(Vec::new(), Some(command), Exceptions::Javax)).await.0
    }

    pub async fn poll(&mut self, headers: &str) -> Option<Command> {
        let (head, body) = self.ask("GET", headers, b"").await;
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        xml::read(&body[4..]).unwrap()
    }

    pub async fn await_close(&mut self) {
        let _reset_is_as_good = soon(self.0.read_to_end(&mut Vec::new())).await;
    }
}
