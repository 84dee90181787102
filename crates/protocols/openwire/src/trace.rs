//! `trace=true`: logs each frame of a connection, at either end, with its secrets hidden.
//!
//! It decodes a copy of the bytes, so a connection that is not traced pays nothing for it.

use bytes::{Buf, BytesMut};
use ferrymq_transport::Tap;
use ferrymq_uri::safe_text::{escape, may_hold_secret};

use crate::WireSettings;
use crate::codec::{
    Advice, Command, ConnectionInfo, Decoder, Format, Head, Text, WireFormatInfo, WireMessage,
    primitive_map,
};

const HIDDEN: &str = "***";
/// A larger frame is decoded without its content, and ends the trace if it is still larger.
const MAX_HELD_BYTES: usize = 1 << 20;
const MAX_SHOWN_CONTENT_BYTES: usize = 128;
const MAX_LINE_BYTES: usize = 8 << 10;

pub struct Tracer {
    peer: String,
    own: WireSettings,
    /// Known once the peer's first frame has been seen.
    format: Option<Format>,
    incoming: Direction,
    outgoing: Direction,
    log: Box<dyn Fn(String) + Send>,
}

#[derive(Default)]
struct Direction {
    unread: BytesMut,
    has_greeted: bool,
    decoder: Option<Decoder>,
    /// A large message's start, and how much of its content is still to be passed over.
    skipping: Option<(Head, usize)>,
    has_ended: bool,
}

impl Tracer {
    pub fn new(peer: String, own: &WireSettings) -> Self {
        let log = Box::new(|line| tracing::info!(target: "ferrymq::trace", "{line}"));
        Self::with_log(peer, own, log)
    }

    fn with_log(peer: String, own: &WireSettings, log: Box<dyn Fn(String) + Send>) -> Self {
        let (incoming, outgoing) = Default::default();
        Self { peer, own: own.clone(), format: None, incoming, outgoing, log }
    }

    fn see(&mut self, is_incoming: bool, bytes: &[u8]) {
        let (direction, verb) = match is_incoming {
            true => (&mut self.incoming, "received from"),
            false => (&mut self.outgoing, "sent to"),
        };
        if !direction.has_ended {
            direction.unread.extend_from_slice(bytes);
        }
        let own = is_incoming.then_some(&self.own);
        while !direction.has_ended {
            let mut line = match direction.next_line(own, &mut self.format) {
                Ok(Some(line)) => line,
                Ok(None) => return,
                Err(cause) => {
                    *direction = Direction { has_ended: true, ..Direction::default() };
                    format!("a frame that ends this trace: {cause}")
                }
            };
            line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
            (self.log)(escape(&format!("{verb} {}: {line}", self.peer)));
        }
    }
}

impl Tap for Tracer {
    fn received(&mut self, bytes: &[u8]) {
        self.see(true, bytes);
    }

    fn sent(&mut self, bytes: &[u8]) {
        self.see(false, bytes);
    }
}

impl Direction {
    /// `own` is given for the direction whose first frame settles the `format`.
    fn next_line(
        &mut self,
        own: Option<&WireSettings>,
        format: &mut Option<Format>,
    ) -> Result<Option<String>, Box<dyn std::error::Error>> {
        if !self.has_greeted && self.unread.get(4).is_some_and(|code| *code != WireFormatInfo::CODE)
        {
            // Another protocol, on a port that has several.
            *self = Self { has_ended: true, ..Self::default() };
        } else if !self.has_greeted {
            let greeting = Decoder::new(Format::STANDALONE).next(&mut self.unread)?;
            if let Some::<WireFormatInfo>(greeting) = greeting {
                self.has_greeted = true;
                if let Some(own) = own {
                    *format = Some(greeting.agree(own)?.format);
                }
                return Ok(Some(format!("{greeting:?}")));
            }
        } else if let Some(format) = *format {
            let decoder = self.decoder.get_or_insert_with(|| Decoder::new(format));
            loop {
                if let Some((head, left)) = self.skipping.take() {
                    let skipped = left.min(self.unread.len());
                    self.unread.advance(skipped);
                    if skipped < left {
                        self.skipping = Some((head, left - skipped));
                        return Ok(None);
                    }
                    head.rejoin(&mut self.unread);
                }
                if let Some(command) = decoder.next(&mut self.unread)? {
                    return Ok(Some(describe(command)));
                }
                let is_large = self.unread.len() > MAX_HELD_BYTES;
                let head = is_large.then(|| decoder.head_of_any(&self.unread)).flatten();
                let Some(head) = head.filter(|head| head.content_bytes() > 0) else { break };
                self.unread.advance(head.size_bytes());
                let content_bytes = head.content_bytes() as usize;
                self.skipping = Some((head, content_bytes));
            }
        }
        if self.unread.len() > MAX_HELD_BYTES {
            return Err(format!("it has more than {MAX_HELD_BYTES} bytes besides a body").into());
        }
        Ok(None)
    }
}

fn describe(mut command: Command) -> String {
    let mut properties = String::new();
    match &mut command {
        Command::ConnectionInfo(info) => hide_password(info),
        Command::BrokerInfo(info) => {
            hide(&mut info.network_properties);
            info.peers = None;
        }
        Command::ConnectionControl(control) => control.token = None,
        Command::Message(message) => properties = abridge(message),
        Command::MessageDispatch(dispatch) => {
            properties = dispatch.message.as_deref_mut().map(abridge).unwrap_or_default();
        }
        _ => {}
    }
    let described = format!("{command:?}");
    // The variant's name repeats the structure's.
    let (_, inner) = described.split_once('(').unwrap_or_default();
    format!("{}{properties}", inner.strip_suffix(')').unwrap_or(inner))
}

/// Takes the properties out, and gives them in words.
fn abridge(message: &mut WireMessage) -> String {
    message.content.iter_mut().for_each(|content| content.truncate(MAX_SHOWN_CONTENT_BYTES));
    match message.advice.as_deref_mut() {
        Some(Advice::Connection(info)) => hide_password(info),
        Some(Advice::Broker(_) | Advice::Message(_)) => message.advice = None,
        _ => {}
    }
    let Some(encoded) = message.properties.take() else { return String::new() };
    let show = |(name, value): (String, ferrymq_message::Value)| match may_hold_secret(&name) {
        true => format!("{name}={HIDDEN}"),
        false => format!("{name}={value:?}"),
    };
    let properties = primitive_map::decode(&encoded).unwrap_or_default();
    format!(" with {}", properties.into_iter().map(show).collect::<Vec<String>>().join(", "))
}

fn hide_password(info: &mut ConnectionInfo) {
    hide(&mut info.password);
}

fn hide(secret: &mut Option<Text>) {
    secret.iter_mut().for_each(|secret| *secret = HIDDEN.into());
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use ferrymq_message::Value;
    use ferrymq_transport::Output;

    use super::*;
    use crate::codec::{Encoder, KeepAliveInfo, MessageDispatch};

    fn trace(commands: &[Command], step: usize) -> Vec<String> {
        let (settings, mut output) = (WireSettings::default(), Output::default());
        let greeting = WireFormatInfo::offering(&settings);
        Encoder::new(Format::STANDALONE).encode(&greeting, &mut output);
        let mut encoder = Encoder::new(greeting.agree(&settings).unwrap().format);
        commands.iter().for_each(|command| encoder.encode(command, &mut output));

        let (log, lines) = mpsc::channel();
        let log = Box::new(move |line| log.send(line).unwrap());
        let mut tracer = Tracer::with_log("peer".into(), &settings, log);
        for piece in output.copy_to_bytes(output.remaining()).chunks(step) {
            tracer.received(piece);
            assert!(tracer.incoming.unread.len() <= MAX_HELD_BYTES);
        }
        lines.try_iter().skip(1).collect()
    }

    #[test]
    fn secrets_are_hidden_wherever_they_stand() {
        let info = ConnectionInfo { password: Some("hunter2".into()), ..Default::default() };
        let properties = [("dbPassword", "hunter2"), ("line", "a\nb")]
            .map(|(name, text)| (name.to_owned(), Value::Text(text.into())));
        let advisory = WireMessage {
            advice: Some(Box::new(Advice::Connection(info.clone()))),
            properties: Some(primitive_map::encode(&properties)),
            ..Default::default()
        };
        let lines = trace(&[Command::ConnectionInfo(info), Command::Message(advisory.into())], 1);

        assert!(lines[0].starts_with("received from peer: ConnectionInfo {"), "{lines:?}");
        assert!(lines[1].ends_with(r#"with dbPassword=***, line=Text("a\nb")"#), "{lines:?}");
        assert!(lines.iter().all(|line| !line.contains("hunter2")));
    }

    #[test]
    fn a_large_body_is_passed_over() {
        let content = Some(vec![7; 3 * MAX_HELD_BYTES].into());
        let message = Box::new(WireMessage { content, ..Default::default() });
        let dispatch = MessageDispatch { message: Some(message.clone()), ..Default::default() };
        let commands = [
            Command::Message(message),
            Command::MessageDispatch(dispatch),
            Command::KeepAliveInfo(KeepAliveInfo::default()),
        ];
        let lines = trace(&commands, 100_000);

        assert_eq!(lines.len(), 3, "{lines:?}");
        assert!(lines[2].contains("KeepAliveInfo"), "{lines:?}");
    }
}
