//! A broker's end of a connection, which does only what a test tells it to.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_client::{
    Acknowledge, Connection, ConnectionFactory, Consumer, Destination, Dial, Error, ErrorKind,
    InProcess, Producer, Result, Session,
};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{
    Command, ConsumerId, Decoder, Encoder, ExceptionResponse, Format, MessageDispatch, MessageId,
    MessageKind, ProducerId, Response, Structure, Throwable, WireFormatInfo, WireMessage,
};
use ferrymq_transport::{BoxStream, Output, pipe};
use ferrymq_uri::{Uri, UriError};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

/// With the clock paused, this passes only once every task waits.
pub const FOR_EVER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
struct Door(mpsc::UnboundedSender<BoxStream>);

impl InProcess for Door {
    fn prepare(&self, uri: &str) -> Result<(WireSettings, Arc<dyn Dial>), UriError> {
        let mut options = Uri::parse(uri)?.options;
        let wire = WireSettings::read(&mut options);
        options.check().map(|_| (wire, Arc::new(self.clone()) as _))
    }
}

impl Dial for Door {
    fn dial(&self) -> Pin<Box<dyn Future<Output = io::Result<BoxStream>> + Send + '_>> {
        let (near, far) = pipe();
        let sent = self.0.send(far).map_err(|_| io::ErrorKind::ConnectionRefused.into());
        Box::pin(async { sent.map(|()| near) })
    }
}

pub struct Listener(mpsc::UnboundedReceiver<BoxStream>);

/// Every `vm://` in `url` leads to the listener.
pub fn listen(url: &str) -> (ConnectionFactory, Listener) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (ConnectionFactory::with_in_process(url, Arc::new(Door(sender))).unwrap(), Listener(receiver))
}

pub async fn connected(url: &str) -> (Connection, Peer, Listener) {
    let (factory, mut listener) = listen(url);
    let (connection, peer) = tokio::join!(factory.connect(), listener.logged_in());
    (connection.unwrap(), peer, listener)
}

impl Listener {
    pub async fn accept(&mut self) -> Peer {
        let (encoder, decoder) =
            (Encoder::new(Format::STANDALONE), Decoder::new(Format::STANDALONE));
        let stream = self.0.recv().await.unwrap();
        Peer { stream, encoder, decoder, input: BytesMut::new(), said: Vec::new() }
    }

    pub async fn greeted(&mut self) -> Peer {
        let (mut peer, own) = (self.accept().await, WireSettings::default());
        peer.say(&WireFormatInfo::offering(&own)).await;
        let format = peer.read::<WireFormatInfo>().await.unwrap().agree(&own).unwrap().format;
        (peer.encoder, peer.decoder) = (Encoder::new(format), Decoder::new(format));
        peer
    }

    pub async fn logged_in(&mut self) -> Peer {
        let mut peer = self.greeted().await;
        assert!(matches!(peer.confirm_next().await, Command::ConnectionInfo(_)));
        peer
    }
}

pub struct Peer {
    pub stream: BoxStream,
    /// Every byte that it has sent.
    pub said: Vec<u8>,
    encoder: Encoder,
    decoder: Decoder,
    input: BytesMut,
}

impl Peer {
    /// `None` once the client has hung up.
    async fn read<T: Structure>(&mut self) -> Option<T> {
        loop {
            if let Some(frame) = self.decoder.next(&mut self.input).unwrap() {
                return Some(frame);
            } else if self.stream.read_buf(&mut self.input).await.unwrap() == 0 {
                return None;
            }
        }
    }

    pub async fn next_or_keep_alive(&mut self) -> Option<Command> {
        self.read().await
    }

    pub async fn try_next(&mut self) -> Option<Command> {
        loop {
            match self.read().await {
                Some(Command::KeepAliveInfo(_)) => {}
                other => return other,
            }
        }
    }

    pub async fn next(&mut self) -> Command {
        self.try_next().await.expect("the client has hung up")
    }

    pub async fn assert_quiet(&mut self) {
        let heard = tokio::time::timeout(Duration::from_millis(100), self.next()).await;
        assert!(heard.is_err(), "{heard:?}");
    }

    pub async fn say(&mut self, frame: &impl Structure) {
        let mut output = Output::default();
        self.encoder.encode(frame, &mut output);
        let bytes = output.copy_to_bytes(output.remaining());
        self.said.extend_from_slice(&bytes);
        // The client may have hung up, which the test then sees on the client's side.
        let _ = self.stream.write_all(&bytes).await;
    }

    pub async fn confirm(&mut self, command: &Command) {
        if command.header().response_required {
            self.say(&Response { correlation_id: command.header().id, ..Response::default() })
                .await;
        }
    }

    pub async fn confirm_next(&mut self) -> Command {
        let command = self.next().await;
        self.confirm(&command).await;
        command
    }

    /// Until the client hangs up.
    pub async fn confirm_all(&mut self) -> Vec<Command> {
        let mut heard = Vec::new();
        while let Some(command) = self.try_next().await {
            self.confirm(&command).await;
            heard.push(command);
        }
        heard
    }

    pub async fn refuse(&mut self, command: &Command, class: &str, text: &str) {
        let exception = Some(Throwable { class: Some(class.into()), message: Some(text.into()) });
        let correlation_id = command.header().id;
        self.say(&ExceptionResponse { correlation_id, exception, ..Default::default() }).await;
    }

    pub async fn session(&mut self, connection: &Connection, acknowledge: Acknowledge) -> Session {
        tokio::join!(connection.session_with(acknowledge), self.confirm_next()).0.unwrap()
    }

    pub async fn producer(&mut self, session: &Session) -> Producer {
        tokio::join!(session.producer(queue()), self.confirm_next()).0.unwrap()
    }

    pub async fn consumer(&mut self, session: &Session) -> (Consumer, ConsumerId) {
        let opening = session.consumer(queue()).into_future();
        let (Ok(consumer), Command::ConsumerInfo(info)) =
            tokio::join!(opening, self.confirm_next())
        else {
            panic!("no consumer");
        };
        (consumer, info.id.unwrap())
    }

    pub async fn dispatch(&mut self, consumer: &ConsumerId, message: WireMessage) {
        let (consumer, redelivery_count) = (Some(consumer.clone()), message.redelivery_count);
        let message = Some(Box::new(message));
        self.say(&MessageDispatch { consumer, message, redelivery_count, ..Default::default() })
            .await;
    }
}

pub fn queue() -> Destination {
    Destination::queue("q")
}

/// A bytes message, whose sequences are both `number`.
pub fn wire_message(number: i64) -> WireMessage {
    let producer = Some(ProducerId { connection: Some("ID:peer".into()), session: 1, value: 1 });
    let id =
        MessageId { producer, producer_sequence: number, broker_sequence: number, text_view: None };
    let content = Some(Bytes::from(number.to_string()));
    WireMessage { kind: MessageKind::Bytes, id: Some(id), content, ..WireMessage::default() }
}

/// The kind of command, with what the tests tell apart.
pub fn summary(command: &Command) -> String {
    let sequence = |id: &Option<MessageId>| id.as_ref().unwrap().producer_sequence;
    match command {
        Command::Message(it) => format!("Message {}", sequence(&it.id)),
        Command::MessageAck(it) => {
            format!("Ack kind {} of {}..={}", it.kind, sequence(&it.first), sequence(&it.last))
        }
        Command::RemoveInfo(it) => {
            let what = format!("{:?}", it.id.as_ref().unwrap());
            format!("Remove {} after {}", what.split('(').next().unwrap(), it.last_delivered)
        }
        Command::TransactionInfo(it) => format!("Transaction step {}", it.operation),
        other => format!("{other:?}").split('(').next().unwrap().to_owned(),
    }
}

/// Polls a future once, and cancels it.
pub fn abandon(future: impl IntoFuture) {
    assert!(pin!(future.into_future()).poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, part: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(part), "{error:?}");
    error
}
