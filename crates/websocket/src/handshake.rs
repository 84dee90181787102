//! The HTTP request that opens a connection, and its answer (RFC 6455, section 4.2).

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, BytesMut};
use ferrymq_transport::Output;
use ferrymq_uri::safe_text::{escape, quote};

use crate::WebSocketSettings;
use crate::fault::Fault;

const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 100;
const KEY_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
pub(crate) const BAD_REQUEST: &str = "400 Bad Request";

pub(crate) struct Request {
    key: String,
    pub subprotocols: Vec<String>,
}

/// `None` until the request is whole.
pub(crate) fn read(
    input: &mut BytesMut,
    settings: &WebSocketSettings,
) -> Result<Option<Request>, Fault> {
    let refuse = |status, cause: &str| Err(Fault::Refused(status, escape(cause)));
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let length = match request.parse(&input[..input.len().min(MAX_REQUEST_BYTES)]) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(_) if input.len() < MAX_REQUEST_BYTES => return Ok(None),
        Ok(_) | Err(httparse::Error::TooManyHeaders) => {
            let cause = format!(
                "it has over {MAX_REQUEST_BYTES} bytes or {MAX_HEADERS} headers; send fewer cookies"
            );
            return refuse("431 Request Header Fields Too Large", &cause);
        }
        Err(cause) => {
            return refuse(BAD_REQUEST, &format!("it is not HTTP ({cause}); connect with ws://"));
        }
    };
    let values = |name: &'static str| {
        let named = request.headers.iter().filter(move |it| it.name.eq_ignore_ascii_case(name));
        named.map(|header| String::from_utf8_lossy(header.value))
    };
    let words = |name| -> Vec<String> {
        let split = |value: &str| Vec::from_iter(value.split(',').map(|it| it.trim().to_owned()));
        values(name).flat_map(|value| split(&value)).filter(|it| !it.is_empty()).collect()
    };
    let has = |name, word: &str| words(name).iter().any(|it| it.eq_ignore_ascii_case(word));

    if request.method != Some("GET")
        || !has("Upgrade", "websocket")
        || !has("Connection", "upgrade")
    {
        return refuse(
            "426 Upgrade Required",
            "this port takes only WebSocket; connect with ws://",
        );
    } else if !has("Sec-WebSocket-Version", "13") {
        return refuse("426 Upgrade Required", "its version is not 13; update the client");
    }
    if let Some(origin) = values("Origin").find(|origin| !settings.allows(origin)) {
        let cause = format!(
            "the origin {} is not allowed; add it to websocket.allowedOrigins",
            quote(&origin)
        );
        return refuse("403 Forbidden", &cause);
    }
    let is_key = |key: &String| BASE64_STANDARD.decode(key).is_ok_and(|it| it.len() == 16);
    let Some(key) = words("Sec-WebSocket-Key").pop().filter(is_key) else {
        return refuse(BAD_REQUEST, "it has no valid Sec-WebSocket-Key; check the client library");
    };
    let subprotocols = words("Sec-WebSocket-Protocol");
    input.advance(length);
    Ok(Some(Request { key, subprotocols }))
}

pub(crate) fn accept(request: &Request, subprotocol: Option<&str>, output: &mut Output) {
    let digest = sha1_smol::Sha1::from(format!("{}{KEY_SUFFIX}", request.key)).digest();
    let chosen = subprotocol.map(|it| format!("Sec-WebSocket-Protocol: {it}\r\n"));
    let answer = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {}\r\n{}\r\n",
        BASE64_STANDARD.encode(digest.bytes()),
        chosen.unwrap_or_default(),
    );
    output.put(answer.as_bytes());
}

pub(crate) fn refuse(status: &str, cause: &str, output: &mut Output) {
    let answer = format!(
        "HTTP/1.1 {status}\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nConnection: close\r\n\
         Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n\
         Content-Length: {}\r\n\r\n{cause}\n",
        cause.len() + 1,
    );
    output.put(answer.as_bytes());
}
