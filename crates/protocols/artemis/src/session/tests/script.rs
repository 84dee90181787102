//! A client's packets from words, and the broker's in words. A request is of the first session
//! and the queue `q`, unless it has `@CHANNEL` or `to=NAME`.

use ferrymq_broker::Xid;
use ferrymq_message::Value;

use crate::codec::properties::Raw;
use crate::codec::{
    HEAD_BYTES, Head, Reader, WireHeader, WireMessage, Writer, kind, packet, properties,
};
use crate::{bodies, keys};

pub const CHANNEL: i64 = 10;
const CONSUMER: i64 = 0;

/// The ids of the messages that have been delivered, by their bodies.
pub type Delivered = Vec<(String, i64)>;

/// `to=` with no name leaves the address out.
fn header<'a>(out: &'a mut Writer, words: &[&str], more: &[(&str, &str)]) -> &'a mut Writer {
    let mut all = vec![(keys::ROUTING_TYPE, Value::Byte(1))];
    all.extend(more.iter().map(|(name, text)| (*name, Value::Text((*text).to_owned()))));
    let address = Some(address(words)).filter(|it| !it.is_empty());
    out.i64(0).nullable(address, Writer::name).null().i8(4).bool(words.contains(&"durable"));
    out.i64(0).i64(0).i8(4).raw(&properties::encode(all.iter().map(|(name, it)| (*name, it))))
}

fn setting<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    words.iter().find_map(|it| it.strip_prefix(name))
}

fn address<'a>(words: &[&'a str]) -> &'a str {
    setting(words, "to=").unwrap_or("q")
}

/// A body such as `a*5` is that letter five times.
fn body(word: &str) -> Vec<u8> {
    let (text, count) = word.split_once('*').unwrap_or((word, "1"));
    text.repeat(count.parse().unwrap()).into_bytes()
}

pub fn encode(step: &str, delivered: &Delivered) -> Vec<u8> {
    let words: Vec<&str> = step.split(' ').collect();
    let has = |word: &str| words.contains(&word);
    let number = |index: usize| words[index].parse::<i64>().unwrap();
    let option = |name: &str| setting(&words, name)?.parse::<i32>().ok();
    let (channel, to) = (option("@").map_or(CHANNEL, i64::from), address(&words));
    let id_of = |word| delivered.iter().rfind(|(body, _)| body == word).map_or(0, |(_, id)| *id);
    let xid = || Xid { format: 1, global: words[1].to_owned().into(), branch: "b".into() };
    let on = |kind, fill: &dyn Fn(&mut Writer) -> &mut Writer| packet(kind, channel, fill);
    match words[0] {
        "ping" => packet(kind::PING, 0, |it| it.i64(number(1))),
        "session" => packet(kind::CREATE_SESSION, 1, |it| {
            let is_automatic = !has("transacted") && !has("xa");
            it.string("s").i64(channel).i32(option("version=").unwrap_or(136)).null().null();
            it.i32(1024).bool(has("xa")).bool(is_automatic).bool(is_automatic);
            it.i32(option("window=").unwrap_or(-1)).bool(has("pre")).null()
        }),
        "queue" => on(kind::CREATE_QUEUE_V2, &|it| {
            it.name(to).name(to).nullable(setting(&words, "filter="), Writer::name);
            it.bool(true).bool(false).bool(true);
            it.bool(false).i8(1).i32(-1).bool(has("purging"))
        }),
        "consume" => on(kind::CREATE_CONSUMER, &|it| {
            it.i64(CONSUMER).name(to).null().bool(has("browse")).bool(false)
        }),
        "send" => on(kind::SEND, &|it| {
            let body = body(words[1]);
            header(it.i32((HEAD_BYTES + body.len()) as i32).raw(&body), &words, &[]);
            it.bool(option("#").is_some()).i64(option("#").unwrap_or(0).into())
        }),
        // An operation of `q`, perhaps with a message and a queue. The reply goes to `r`.
        "manage" => on(kind::SEND, &|it| {
            let arguments = setting(&words, "into=")
                .map_or("[]".to_owned(), |into| format!("[{}, \"{into}\"]", id_of(words[2])));
            let body = bodies::write_text(&arguments);
            let request = [
                ("_AMQ_ResourceName", "queue.q"),
                ("_AMQ_OperationName", words[1]),
                (keys::REPLY_TO, "queue://r"),
            ];
            let words = [&words[..], &["to=activemq.management"]].concat();
            header(it.i32((HEAD_BYTES + body.len()) as i32).raw(&body), &words, &request).null()
        }),
        "large" => on(kind::SEND_LARGE, &|it| header(it, &words, &[])),
        "chunk" => on(kind::SEND_CHUNK, &|it| it.bytes(&body(words[1])).bool(true).bool(false)),
        "last" => {
            on(kind::SEND_CHUNK, &|it| it.bytes(&body(words[1])).bool(false).i64(0).bool(true))
        }
        "ask" => on(kind::ASK_CREDIT, &|it| it.i32(number(1) as i32).name("q")),
        "credit" => on(kind::CONSUMER_CREDIT, &|it| it.i64(CONSUMER).i32(number(1) as i32)),
        "force" => on(kind::FORCE_DELIVERY, &|it| it.i64(CONSUMER).i64(number(1))),
        "ack" => on(if has("alone") { kind::ACKNOWLEDGE_ONE } else { kind::ACKNOWLEDGE }, &|it| {
            it.i64(CONSUMER).i64(id_of(words[1])).bool(has("wait"))
        }),
        "expire" => on(kind::EXPIRE, &|it| it.i64(CONSUMER).i64(id_of(words[1]))),
        "commit" => on(kind::COMMIT, &|it| it.i64(-7)),
        "rollback" | "recover" => on(kind::ROLLBACK, &|it| it.bool(has("recover"))),
        "start" => on(kind::START, &|it| it),
        "stop" => on(kind::STOP, &|it| it),
        "close" => on(kind::CLOSE, &|it| it),
        "xa-start" => on(kind::XA_START, &|it| it.xid(&xid())),
        "xa-end" => on(kind::XA_END, &|it| it.xid(&xid()).bool(false)),
        "xa-prepare" => on(kind::XA_PREPARE, &|it| it.xid(&xid())),
        "xa-commit" => on(kind::XA_COMMIT, &|it| it.xid(&xid()).bool(false)),
        other => panic!("there is no step '{other}'"),
    }
}

pub fn describe(head: Head, bytes: &[u8], delivered: &mut Delivered) -> String {
    let it = &mut Reader::new(bytes);
    let mut read = || -> Result<String, crate::codec::Malformed> {
        Ok(match head.kind {
            kind::PING => "ping".into(),
            kind::SESSION_CREATED => format!("version {}", it.i32()?),
            kind::NULL => it
                .later(Reader::i64)?
                .filter(|id| *id > 0)
                .map_or("ok".into(), |id| format!("ok #{id}")),
            kind::EXCEPTION => format!("error {}", it.i32()?),
            kind::CONFIRMED => format!("confirmed {}", it.i32()?),
            kind::CREDIT_GRANTED => format!("granted {}", it.i32()?),
            kind::CREDIT_REFUSED => format!("refused {}", it.i32()?),
            kind::XA_ANSWER => format!("xa {}", it.bool().and(it.i32())?),
            kind::DELIVER_CHUNK => format!("chunk {}", it.bytes()?.len()),
            kind::DELIVER_LARGE => {
                let size_bytes = it.take(12).and(it.i64())?;
                WireHeader::read(it)?;
                format!("large {size_bytes}")
            }
            kind::DELIVER => {
                let WireMessage { header, body } = WireMessage::read(&mut it.clone())?;
                if let Some(sequence) = properties::find(header.properties, keys::FORCED_SEQUENCE) {
                    return Ok(format!("marker {}", sequence.to_integer().unwrap()));
                }
                if let Some(outcome) =
                    properties::find(header.properties, "_AMQ_OperationSucceeded")
                {
                    return Ok(if outcome == Raw::Bool(true) { "done" } else { "failed" }.into());
                }
                let text = String::from_utf8_lossy(&body[..body.len().min(4)]).into_owned();
                delivered.push((text.clone(), it.take(4 + body.len()).and(it.i64())?));
                match Reader::new(&bytes[bytes.len() - 4..]).i32()? {
                    1 => text,
                    count => format!("{text}/{count}"),
                }
            }
            other => format!("packet {other}"),
        })
    };
    read().expect("the broker's packets are well formed")
}
