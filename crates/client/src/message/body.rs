//! The kinds of body, and their content on the wire.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use bytes::Bytes;
use ferrymq_openwire::codec::{Blob, MessageKind, Text, WireMessage};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use super::Value;
use super::tagged::{self, Outcome};

/// A smaller body is copied, since keeping it would keep the whole buffer that it was read into.
const SHARE_FROM_BYTES: usize = 16 << 10;

/// What a [`Message`](crate::Message) carries.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Body {
    /// Nothing: JMS's plain `Message`, or a `TextMessage` whose text is null.
    #[default]
    Empty,
    /// A `TextMessage`.
    Text(String),
    /// A `BytesMessage`.
    Bytes(Bytes),
    /// A `MapMessage`.
    Map(BTreeMap<String, Value>),
    /// A `StreamMessage`.
    Stream(Vec<Value>),
    /// An `ObjectMessage`, in Java's serialized form. It is never deserialized.
    Object(Bytes),
    /// ActiveMQ's `BlobMessage`, which says where the data is. It is never fetched.
    #[non_exhaustive]
    Blob {
        /// Where the sender put the data.
        url: String,
        /// What the sender says that it is.
        mime_type: Option<String>,
    },
}

impl Body {
    pub(super) fn write(self, compresses: bool, wire: &mut WireMessage) -> Outcome<()> {
        (wire.kind, wire.content) = match self {
            Self::Empty => (MessageKind::Plain, None),
            Self::Text(text) => (MessageKind::Text, Some(tagged::encode_text(&text).into())),
            Self::Bytes(bytes) => (MessageKind::Bytes, Some(bytes)),
            Self::Map(map) => (MessageKind::Map, Some(tagged::encode_map(&map)?.into())),
            Self::Stream(list) => (MessageKind::Stream, Some(tagged::encode_stream(&list)?.into())),
            Self::Object(bytes) => (MessageKind::Object, Some(bytes)),
            Self::Blob { url, mime_type } => {
                let (url, mime_type) = (Some((*url).into()), mime_type.as_deref().map(Text::from));
                wire.blob = Some(Box::new(Blob { url, mime_type, is_deleted_by_broker: false }));
                (MessageKind::Blob, None)
            }
        };
        if let Some(plain) = wire.content.take_if(|content| compresses && !content.is_empty()) {
            wire.content = Some(deflate(wire.kind, &plain).map_err(|cause| cause.to_string())?);
            wire.is_compressed = true;
        }
        Ok(())
    }

    pub(super) fn read(wire: &WireMessage, max_inflated_bytes: usize) -> Outcome<Self> {
        let mut content = wire.content.clone().unwrap_or_default();
        let is_null = content.is_empty();
        if wire.is_compressed && !is_null {
            content = inflate(wire.kind, &content, max_inflated_bytes)?;
        }
        let kept = |content: Bytes| match content.len() {
            ..SHARE_FROM_BYTES => Bytes::copy_from_slice(&content),
            _ => content,
        };
        Ok(match wire.kind {
            MessageKind::Plain => Self::Empty,
            // A length of -1 is null as well.
            MessageKind::Text if is_null || content == [0xff; 4][..] => Self::Empty,
            MessageKind::Text => Self::Text(tagged::decode_text(&content)?),
            MessageKind::Bytes => Self::Bytes(kept(content)),
            MessageKind::Map => Self::Map(tagged::decode_map(&content)?),
            MessageKind::Stream => Self::Stream(tagged::decode_stream(&content)?),
            MessageKind::Object => Self::Object(kept(content)),
            MessageKind::Blob => {
                let Blob { url, mime_type, .. } = wire.blob.as_deref().cloned().unwrap_or_default();
                let decode = |text: Text| text.decode().into_owned();
                Self::Blob {
                    url: url.map(decode).unwrap_or_default(),
                    mime_type: mime_type.map(decode),
                }
            }
        })
    }
}

/// One zlib stream. A bytes message alone has its plain length in front.
fn deflate(kind: MessageKind, plain: &[u8]) -> io::Result<Bytes> {
    let length = (plain.len() as u32).to_be_bytes();
    let start = if kind == MessageKind::Bytes { length.to_vec() } else { Vec::new() };
    let mut encoder = ZlibEncoder::new(start, Compression::fast());
    encoder.write_all(plain)?;
    encoder.finish().map(Bytes::from)
}

fn inflate(kind: MessageKind, content: &[u8], max_bytes: usize) -> Outcome<Bytes> {
    let (length, stream) = match content.split_first_chunk() {
        Some((length, rest)) if kind == MessageKind::Bytes => {
            (Some(u32::from_be_bytes(*length)), rest)
        }
        _ => (None, content),
    };
    // The Java client 5.19 compresses its whole buffer, of which only that length is the body.
    let wanted = length.map_or(u64::MAX, u64::from).min(max_bytes as u64 + 1);
    let mut plain = Vec::new();
    match ZlibDecoder::new(stream).take(wanted).read_to_end(&mut plain) {
        // Artemis 2.43 leaves a text's stream unfinished. Its own length shows whether it is whole.
        Err(cause) if kind == MessageKind::Text && cause.kind() == io::ErrorKind::UnexpectedEof => {
        }
        Err(cause) => return Err(format!("its compressed body is damaged: {cause}")),
        Ok(_) => {}
    }
    if plain.len() > max_bytes {
        return Err(format!(
            "it inflates to more than {max_bytes} bytes (wireFormat.maxFrameSize)"
        ));
    } else if length.is_some_and(|length| plain.len() < length as usize) {
        return Err("its compressed body is shorter than it says".into());
    }
    Ok(plain.into())
}
