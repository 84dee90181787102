//! A blocking OpenWire client that can also misbehave.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use bytes::{Buf, BytesMut};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::*;
use ferrymq_transport::Output;

use crate::process::{Broker, PATIENCE};

pub const ANSWER_ME: CommandHeader = CommandHeader { id: 1, response_required: true };

pub struct Client {
    pub stream: TcpStream,
    input: BytesMut,
    encoder: Encoder,
    decoder: Decoder,
}

impl Client {
    /// Has read the broker's offer, and said nothing.
    pub fn dial(broker: &mut Broker) -> Self {
        let stream = TcpStream::connect(broker.address("listening on tcp://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (encoder, decoder) =
            (Encoder::new(Format::STANDALONE), Decoder::new(Format::STANDALONE));
        let mut client = Self { stream, input: BytesMut::new(), encoder, decoder };
        client.next::<WireFormatInfo>();
        client
    }

    /// With `max_inactivity_ms` at 0, it may stay silent for ever.
    pub fn shake_hands(mut self, max_inactivity_ms: u64) -> Self {
        let own = WireSettings { max_inactivity_ms, ..Default::default() };
        let offer = WireFormatInfo::offering(&own);
        self.say(&offer);
        let format = offer.agree(&own).unwrap().format;
        Self { encoder: Encoder::new(format), decoder: Decoder::new(format), ..self }
    }

    pub fn connect(broker: &mut Broker, name: &str) -> Self {
        let mut client = Self::dial(broker).shake_hands(0);
        client.identify(name, name).unwrap();
        client
    }

    pub fn identify(&mut self, connection: &str, client_id: &str) -> Result<(), String> {
        let id = Some(ConnectionId { value: Some(connection.into()) });
        let client_id = Some(client_id.into());
        self.ask(&ConnectionInfo { header: ANSWER_ME, id, client_id, ..Default::default() })
    }

    pub fn say(&mut self, command: &impl Structure) {
        let mut output = Output::default();
        self.encoder.encode(command, &mut output);
        self.stream.write_all(&output.copy_to_bytes(output.remaining())).unwrap();
    }

    pub fn ask(&mut self, command: &impl Structure) -> Result<(), String> {
        self.say(command);
        loop {
            match self.next() {
                Command::Response(_) | Command::IntegerResponse(_) => return Ok(()),
                Command::ExceptionResponse(response) => {
                    return Err(response.exception.unwrap().to_string());
                }
                Command::BrokerInfo(_) | Command::KeepAliveInfo(_) => {}
                other => panic!("{other:?} came before the answer"),
            }
        }
    }

    pub fn send(&mut self, name: &str, sequence: i64) {
        self.ask(&WireMessage { is_persistent: true, ..message(name, sequence) }).unwrap();
    }

    pub fn consume(&mut self, name: &str) {
        let (id, destination) = (Some(ConsumerId::default()), queue(name));
        self.say(&ConsumerInfo { id, destination, prefetch: 1000, ..Default::default() });
    }

    /// Asks for no answer.
    pub fn send_large(&mut self, name: &str, size_bytes: usize) {
        let content = Some(vec![0; size_bytes].into());
        self.say(&WireMessage { header: Default::default(), content, ..message(name, 0) });
    }

    pub fn receive(&mut self) -> MessageId {
        match self.next() {
            Command::MessageDispatch(dispatch) => dispatch.message.unwrap().id.unwrap(),
            other => panic!("{other:?} came in place of a message"),
        }
    }

    pub fn wait_until_closed(&mut self) {
        if let Err(error) = self.stream.read_to_end(&mut Vec::new()) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
    }

    fn next<T: Structure>(&mut self) -> T {
        loop {
            if let Some(structure) = self.decoder.next(&mut self.input).unwrap() {
                return structure;
            }
            let mut buffer = [0; 4096];
            let count = self.stream.read(&mut buffer).unwrap();
            assert_ne!(count, 0, "the broker closed the connection");
            self.input.extend_from_slice(&buffer[..count]);
        }
    }
}

pub fn message(name: &str, producer_sequence: i64) -> WireMessage {
    let producer = Some(ProducerId::default());
    let id = Some(MessageId { producer, producer_sequence, ..Default::default() });
    WireMessage { header: ANSWER_ME, destination: queue(name), id, ..Default::default() }
}

fn queue(name: &str) -> Option<WireDestination> {
    Some(WireDestination { kind: DestinationKind::Queue, name: name.into() })
}
