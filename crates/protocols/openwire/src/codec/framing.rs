//! Cuts a byte stream into frames, and puts frames together.

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_transport::Output;

use super::cache::IncomingCache;
use super::{
    Command, DecodeError, Format, Head, MessageDispatch, MessageKind, Reader, Structure,
    WireMessage, Writer,
};

/// Java reads the length as a signed number.
const MAX_FRAME_BYTES: u32 = i32::MAX as u32;
pub(super) const LENGTH_BYTES: usize = 4;
/// A frame of this type says nothing.
const NULL_COMMAND: u8 = 0;

/// The length of the next frame, without its prefix. Check it before reading more.
pub fn declared_length(input: &[u8]) -> Option<u32> {
    input.first_chunk().copied().map(u32::from_be_bytes)
}

/// Reads one direction of a connection. It must see every frame, in order.
pub struct Decoder {
    format: Format,
    cache: IncomingCache,
}

impl Decoder {
    pub fn new(format: Format) -> Self {
        Self { format, cache: IncomingCache::new(format.cache_size) }
    }

    /// Takes the next frame that says something out of `input`, if it is whole.
    pub fn next<T: Structure>(&mut self, input: &mut BytesMut) -> Result<Option<T>, DecodeError> {
        while Self::has_whole_frame(input) {
            if let Some(structure) = self.take_frame(input)? {
                return Ok(Some(structure));
            }
        }
        Ok(None)
    }

    pub fn has_whole_frame(input: &[u8]) -> bool {
        declared_length(input).is_some_and(|length| input.len() - LENGTH_BYTES >= length as usize)
    }

    /// Takes one frame, which must be whole. A null command gives `None`.
    pub fn take_frame<T: Structure>(
        &mut self,
        input: &mut BytesMut,
    ) -> Result<Option<T>, DecodeError> {
        let length = input.get_u32() as usize;
        let (format, cache) = (self.format, &mut self.cache);
        let structure = match input[..length].first().copied() {
            Some(NULL_COMMAND) => Ok(None),
            Some(code)
                if code == MessageDispatch::CODE || MessageKind::from_code(code).is_some() =>
            {
                let frame = input.split_to(length).freeze();
                return Reader::read_frame(&frame, Some(&frame), format, cache).map(Some);
            }
            _ => Reader::read_frame(&input[..length], None, format, cache).map(Some),
        };
        input.advance(length);
        structure
    }

    /// The next frame up to its content, if it is a message and `input` reaches that far.
    pub fn head(&self, input: &[u8]) -> Option<Head> {
        Head::find::<Box<WireMessage>>(input, self.format)
    }

    /// Likewise, and also for a command that holds a message.
    pub fn head_of_any(&self, input: &[u8]) -> Option<Head> {
        Head::find::<Command>(input, self.format)
    }

    /// Reads what [`Encoder::standalone`] wrote. The result shares `bytes`.
    pub fn standalone<T: Structure>(bytes: &Bytes) -> Result<T, DecodeError> {
        Reader::read_frame(bytes, Some(bytes), Format::STANDALONE, &mut IncomingCache::default())
    }
}

/// Writes one direction of a connection.
pub struct Encoder {
    writer: Writer,
}

impl Encoder {
    pub fn new(format: Format) -> Self {
        Self { writer: Writer::new(format) }
    }

    pub fn encode(&mut self, structure: &impl Structure, output: &mut Output) {
        structure.write(&mut self.writer);
        self.put_start(structure.code(), 0, output);
        let Writer { fields, bodies, .. } = &self.writer;
        put_fields(fields, 0, bodies, output);
        self.writer.clear();
    }

    /// Leaves a gap of `gap_bytes` in place of the first content that is not null. What comes
    /// before the gap goes to `output`, and the rest is returned. After a `None`, there was no
    /// such content or the frame would be too long, and the encoder is of no more use.
    pub fn encode_around(
        &mut self,
        structure: &impl Structure,
        gap_bytes: u64,
        output: &mut Output,
    ) -> Option<Output> {
        self.writer.gap_bytes = Some(gap_bytes.try_into().ok()?);
        structure.write(&mut self.writer);
        let (offset, body_count) = self.writer.gap_at.take()?;
        let (mut start, mut rest) = (Output::default(), Output::default());
        if self.put_start(structure.code(), gap_bytes, &mut start) > MAX_FRAME_BYTES.into() {
            return None;
        }
        output.append(start);
        let Writer { fields, bodies, .. } = &self.writer;
        put_fields(&fields[..offset], 0, &bodies[..body_count], output);
        put_fields(fields, offset, &bodies[body_count..], &mut rest);
        self.writer.clear();
        Some(rest)
    }

    /// All that comes before the fields. Returns the frame's length.
    #[inline]
    fn put_start(&self, code: u8, gap_bytes: u64, output: &mut Output) -> u64 {
        let writer = &self.writer;
        let [high, low] = (writer.bits.len() as u16).to_be_bytes();
        let bit_count: &[u8] = match writer.bits.len() {
            _ if !writer.is_tight() => &[],
            0..64 => &[low],
            64..256 => &[0xc0, low],
            _ => &[0x80, high, low],
        };
        let body_bytes: usize = writer.bodies.iter().map(|(_, body)| body.len()).sum();
        let length = 1 + bit_count.len() + writer.bits.len() + writer.fields.len() + body_bytes;
        let length = length as u64 + gap_bytes;
        output.put(&(length as u32).to_be_bytes());
        output.put(&[code]);
        output.put(bit_count);
        output.put(&writer.bits);
        length
    }

    /// The type and fields of a structure in [`Format::STANDALONE`], which this encoder must
    /// have, and then `appendices`. The result is one allocation of just that size.
    pub fn standalone(&mut self, structure: &impl Structure, appendices: &[&[u8]]) -> Bytes {
        let writer = &mut self.writer;
        structure.write(writer);
        let bodies = writer.bodies.iter().map(|(_, body)| &body[..]);
        let other_bytes: usize = bodies.chain(appendices.iter().copied()).map(<[u8]>::len).sum();

        let mut bytes = Vec::with_capacity(1 + writer.fields.len() + other_bytes);
        bytes.push(structure.code());
        let mut written = 0;
        for (offset, body) in &writer.bodies {
            bytes.extend_from_slice(&writer.fields[written..*offset]);
            bytes.extend_from_slice(body);
            written = *offset;
        }
        bytes.extend_from_slice(&writer.fields[written..]);
        appendices.iter().for_each(|appendix| bytes.extend_from_slice(appendix));
        writer.clear();
        bytes.into()
    }
}

/// The fields from `written` on, with each body at its offset.
#[inline]
fn put_fields(fields: &[u8], mut written: usize, bodies: &[(usize, Bytes)], output: &mut Output) {
    for (offset, body) in bodies {
        output.put(&fields[written..*offset]);
        output.put_shared(body);
        written = *offset;
    }
    output.put(&fields[written..]);
}
