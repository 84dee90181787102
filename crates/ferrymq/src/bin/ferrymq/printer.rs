//! Writes messages to the standard output: their bodies, or lines of JSON.

use std::io::{ErrorKind, IsTerminal};
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferrymq::client::{Body, Message, Value};
use serde_json::{Value as Json, json};
use tokio::io::AsyncWriteExt;

use crate::Outcome;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Printer {
    is_json: bool,
    is_terminal: bool,
    buffer: Vec<u8>,
}

impl Printer {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, is_terminal: std::io::stdout().is_terminal(), buffer: Vec::new() }
    }

    pub fn add(&mut self, message: &Message) {
        match message.body() {
            _ if self.is_json => self.add_line(describe(message).to_string().as_bytes()),
            Body::Empty => self.add_line(b""),
            Body::Text(text) => self.add_line(text.as_bytes()),
            Body::Bytes(bytes) => self.add_line(bytes),
            other => self.add_line(body(other).1.to_string().as_bytes()),
        }
    }

    pub fn is_full(&self) -> bool {
        self.buffer.len() >= BUFFER_BYTES
    }

    /// Returns false if the reader of a pipe has gone.
    pub async fn flush(&mut self) -> Outcome<bool> {
        write_out(&std::mem::take(&mut self.buffer)).await
    }

    fn add_line(&mut self, line: &[u8]) {
        if self.is_terminal {
            self.buffer.extend_from_slice(for_terminal(line).as_bytes());
        } else {
            self.buffer.extend_from_slice(line);
        }
        self.buffer.push(b'\n');
    }
}

/// Returns false if the reader of a pipe has gone.
pub async fn write_out(bytes: &[u8]) -> Outcome<bool> {
    let mut output = tokio::io::stdout();
    match output.write_all(bytes).await.and(output.flush().await) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(format!("cannot write to the standard output: {cause}").into()),
    }
}

/// A sender must not be able to give the terminal commands.
pub fn for_terminal(line: &[u8]) -> String {
    let mut shown = String::with_capacity(line.len());
    for chunk in line.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c.is_control() && !"\n\t".contains(c) {
                true => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
                false => shown.push(c),
            }
        }
        shown.push_str(&chunk.invalid().escape_ascii().to_string());
    }
    shown
}

fn describe(message: &Message) -> Json {
    let unix_ms = |time: Option<SystemTime>| {
        u64::try_from(time?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis()).ok()
    };
    let (body_type, body) = body(message.body());
    json!({
        "id": message.id().map(ToString::to_string),
        "destination": message.destination().map(ToString::to_string),
        "timestamp": unix_ms(message.timestamp()),
        "expiration": unix_ms(message.expiration()),
        "priority": message.priority(),
        "persistent": message.is_persistent(),
        "delivery_count": message.delivery_count(),
        "correlation_id": message.correlation_id(),
        "reply_to": message.reply_to().map(ToString::to_string),
        "type": message.jms_type(),
        "group_id": message.group_id(),
        "properties": Json::from_iter(message.properties().iter().map(|(name, it)| (name, value(it)))),
        "body_type": body_type,
        "body": body,
    })
}

fn body(body: &Body) -> (&'static str, Json) {
    match body {
        Body::Text(text) => ("text", json!(text)),
        Body::Bytes(bytes) => ("bytes", json!(BASE64_STANDARD.encode(bytes))),
        Body::Map(map) => ("map", map.iter().map(|(name, it)| (name, value(it))).collect()),
        Body::Stream(values) => ("stream", values.iter().map(value).collect()),
        Body::Object(bytes) => ("object", json!(BASE64_STANDARD.encode(bytes))),
        Body::Blob { url, mime_type, .. } => {
            ("blob", json!({ "url": url, "mime_type": mime_type }))
        }
        _ => ("empty", Json::Null),
    }
}

fn value(given: &Value) -> Json {
    match given {
        Value::Null => Json::Null,
        Value::Bool(value) => json!(value),
        Value::Bytes(bytes) => json!(BASE64_STANDARD.encode(bytes)),
        Value::Map(map) => map.iter().map(|(name, it)| (name, value(it))).collect(),
        Value::List(values) => values.iter().map(value).collect(),
        // Through its text, since widening would show a float's 0.1 with a tail of digits.
        Value::Float(_) | Value::Double(_) if given.as_f64().is_some_and(f64::is_finite) => {
            json!(given.to_string().parse::<f64>().ok())
        }
        _ => given.as_i64().map_or_else(|| json!(given.to_string()), |number| json!(number)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_control_characters() {
        let shown = for_terminal(b"\x1b[2J\xc2\x9b\r\xff \xc3\xa9\t\n");
        assert_eq!(shown, "\\u001b[2J\\u009b\\u000d\\xff é\t\n");
    }

    #[test]
    fn every_value_has_a_json_form() {
        let values: [Value; 6] = [
            0.1_f32.into(),
            f64::NAN.into(),
            i64::MAX.into(),
            'c'.into(),
            vec![1_u8].into(),
            Value::Null,
        ];
        let shown = body(&Body::Stream(values.into())).1.to_string();
        assert_eq!(shown, r#"[0.1,"NaN",9223372036854775807,"c","AQ==",null]"#);
    }
}
