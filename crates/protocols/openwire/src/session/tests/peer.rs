//! One session and its client. The session is called only when the connection loop would call it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Wake, Waker};
use std::time::Instant;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use ferrymq_transport::{Now, Output, Session, Status};

use crate::codec::{Command, Decoder, Encoder, Format, Structure, WireFormatInfo, declared_length};
use crate::{Endpoint, OpenWireSession, WireSettings};

const LARGE_BYTES: usize = 1 << 20;

struct Alarm(AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

pub struct Peer {
    /// `None` once the connection has closed.
    pub session: Option<OpenWireSession>,
    pub input: BytesMut,
    pub output: Output,
    pub is_deaf: bool,
    /// What each command is called in an answer, by its id.
    pub labels: HashMap<i32, String>,
    pub heard: Vec<String>,
    /// Those of the large messages that it has heard.
    pub contents: Vec<Bytes>,
    /// The start of a frame whose content is being streamed.
    partial: BytesMut,
    alarm: Arc<Alarm>,
    status: Status,
    encoder: Encoder,
    decoder: Decoder,
}

impl Peer {
    /// Has read the broker's offer, and said nothing.
    pub fn new(endpoint: &Arc<Endpoint>, now: Now) -> Self {
        let mut session = OpenWireSession::new(
            Arc::clone(endpoint),
            ferrymq_transport::Peer::Socket(([127, 0, 0, 1], 1).into()),
        );
        let (alarm, mut output) = (Arc::new(Alarm(false.into())), Output::default());
        session.advance(now, &Waker::from(Arc::clone(&alarm)), &mut output).unwrap();
        let offer = Decoder::new(Format::STANDALONE).next(&mut drain(&mut output));
        let offer: WireFormatInfo = offer.unwrap().unwrap();
        let format = offer.agree(&WireSettings::default()).unwrap().format;
        Self {
            session: Some(session),
            input: BytesMut::new(),
            output,
            is_deaf: false,
            labels: HashMap::new(),
            heard: Vec::new(),
            contents: Vec::new(),
            partial: BytesMut::new(),
            alarm,
            status: Status::Reading,
            encoder: Encoder::new(format),
            decoder: Decoder::new(format),
        }
    }

    pub fn shake_hands(&mut self) {
        let (offer, mut frame) = (WireFormatInfo::offering(&Default::default()), Output::default());
        Encoder::new(Format::STANDALONE).encode(&offer, &mut frame);
        self.write(&drain(&mut frame));
    }

    pub fn say(&mut self, command: &impl Structure) {
        let mut frame = Output::default();
        self.encoder.encode(command, &mut frame);
        self.write(&drain(&mut frame));
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
        self.wake();
    }

    pub fn wake(&self) {
        self.alarm.0.store(true, SeqCst);
    }

    pub fn hang_up(&mut self) {
        let fault = self.session.as_mut().and_then(|it| it.end_input(&self.input, None));
        self.heard.extend(fault.map(|fault| format!("logged {}", name(&fault))));
        self.wake();
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.session.as_ref()?.deadline()
    }

    /// Returns whether a turn was due.
    pub fn take_turn(&mut self, now: Now, may_flush: bool) -> bool {
        let is_late = self.deadline().is_some_and(|deadline| deadline <= now.instant);
        let Some(session) = &mut self.session else { return false };
        let flushes = may_flush && session.needs_flush();
        if !(self.alarm.0.swap(false, SeqCst) || is_late || flushes) {
            return false;
        }
        if flushes {
            session.flush();
        }
        let received = match session.status() {
            Status::Reading if !self.input.is_empty() => {
                session.receive(now, &mut self.input, &mut self.output).map(drop)
            }
            _ => Ok(()),
        };
        let (waker, status_before) = (Waker::from(Arc::clone(&self.alarm)), session.status());
        let result = received.and_then(|()| session.advance(now, &waker, &mut self.output));
        let status = session.status();
        if status != status_before || (self.output.is_backed_up() && !self.is_deaf) {
            self.wake();
        }
        if !self.is_deaf {
            self.read();
        }
        if let Err(fault) = &result {
            self.heard.push(format!("closed {}", name(fault)));
        } else if std::mem::replace(&mut self.status, status) != status {
            self.heard.push(format!("{status:?}").to_lowercase());
        }
        if result.is_err() || status == Status::Finished {
            self.session = None;
        }
        true
    }

    fn read(&mut self) {
        self.partial.put(&mut self.output);
        while let Some(command) = self.decoder.next(&mut self.partial).unwrap() {
            if let Command::MessageDispatch(dispatch) = &command {
                let content = dispatch.message.as_ref().and_then(|it| it.content.clone());
                self.contents.extend(content.filter(|it| it.len() > LARGE_BYTES));
            }
            self.heard.push(self.describe(command));
        }
        let is_large = declared_length(&self.partial).is_some_and(|it| it as usize > LARGE_BYTES);
        assert!(self.partial.is_empty() || is_large, "the session wrote part of a frame");
    }

    fn describe(&self, command: Command) -> String {
        let label = |id| self.labels.get(&id).map_or("?", String::as_str);
        match command {
            Command::Response(it) => format!("ok {}", label(it.correlation_id)),
            Command::ExceptionResponse(it) => {
                let class = it.exception.unwrap().class.unwrap();
                let class =
                    class.decode().replace("javax.jms.", "").replace("javax.transaction.xa.", "");
                format!("{class} {}", label(it.correlation_id))
            }
            Command::IntegerResponse(it) => format!("voted {}", it.result),
            Command::DataArrayResponse(it) => format!("{} prepared", it.data.unwrap().len()),
            Command::ConnectionError(_) => "error".into(),
            Command::MessageDispatch(it) => match (it.message, it.redelivery_count) {
                (None, _) => "nothing".into(),
                (Some(message), 0) => format!("m{}", message.id.unwrap().producer_sequence),
                (Some(message), _) => format!("m{} again", message.id.unwrap().producer_sequence),
            },
            Command::ProducerAck(it) => format!("refund {}", it.size_bytes),
            Command::KeepAliveInfo(_) => "keep-alive".into(),
            other => name(&other),
        }
    }
}

fn drain(output: &mut Output) -> BytesMut {
    let mut bytes = BytesMut::with_capacity(output.remaining());
    bytes.put(output);
    bytes
}

/// The name of the variant, for a fault or a command.
fn name(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
