//! Protocol headers and frames (sections 2.2 and 2.3).

use bytes::BufMut;

use super::descriptor::*;
use super::performatives::*;
use super::{Budget, DecodeError, Encoded, Field, Value};

pub const AMQP_HEADER: [u8; 8] = *b"AMQP\x00\x01\x00\x00";
pub const SASL_HEADER: [u8; 8] = *b"AMQP\x03\x01\x00\x00";
pub const FRAME_HEAD_BYTES: usize = 8;
/// Every peer takes a frame of this size.
pub const MIN_MAX_FRAME_BYTES: u32 = 512;
pub const EMPTY_FRAME: [u8; FRAME_HEAD_BYTES] = [0, 0, 0, 8, 2, 0, 0, 0];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Amqp = 0,
    Sasl = 1,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FramingError {
    #[error("a frame has {size} bytes, and the limit is {limit}; keep to the max-frame-size")]
    TooLarge { size: u32, limit: u32 },
    #[error("a frame's header has an impossible size, offset or type; check the client")]
    BadHeader,
}

#[derive(Debug)]
pub struct Frame<'a> {
    pub size_bytes: usize,
    pub layer: Layer,
    pub channel: u16,
    /// Empty in a heart-beat.
    pub body: &'a [u8],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Performative<'a> {
    Open(Open<'a>),
    Begin(Begin),
    Attach(Attach<'a>),
    Flow(Flow<'a>),
    Transfer(Transfer<'a>),
    Disposition(Disposition<'a>),
    Detach(Detach<'a>),
    End(End<'a>),
    Close(Close<'a>),
    SaslMechanisms(SaslMechanisms<'a>),
    SaslInit(SaslInit<'a>),
    SaslResponse(SaslResponse<'a>),
    SaslChallenge(SaslChallenge<'a>),
    SaslOutcome(SaslOutcome),
}

impl<'a> Frame<'a> {
    /// `None` until the frame at the start of `input` is whole.
    pub fn read(input: &'a [u8], limit: u32) -> Result<Option<Self>, FramingError> {
        let Some(&[a, b, c, d, offset, kind, high, low]) = input.first_chunk() else {
            return Ok(None);
        };
        let (size, body_start) = (u32::from_be_bytes([a, b, c, d]), usize::from(offset) * 4);
        if size > limit {
            return Err(FramingError::TooLarge { size, limit });
        } else if kind > 1 || !(FRAME_HEAD_BYTES..=size as usize).contains(&body_start) {
            return Err(FramingError::BadHeader);
        }
        Ok(input.get(body_start..size as usize).map(|body| Self {
            size_bytes: size as usize,
            layer: if kind == 0 { Layer::Amqp } else { Layer::Sasl },
            channel: u16::from_be_bytes([high, low]),
            body,
        }))
    }

    /// With the payload that follows it.
    pub fn performative(&self) -> Result<(Performative<'a>, &'a [u8]), DecodeError> {
        use Performative as P;
        let mut payload = self.body;
        let Value::Described(descriptor, list) = Encoded::take(&mut payload)?.value()? else {
            return Err(DecodeError::UnknownPerformative);
        };
        // Nothing of the frequent ones is kept, or opened beyond a fixed depth.
        if !matches!(descriptor, FLOW | TRANSFER | DISPOSITION) {
            Budget::for_bytes(self.body.len()).validate(list)?;
        }
        let performative = match (self.layer, descriptor) {
            (Layer::Amqp, TRANSFER) => P::Transfer(Transfer::from_list(list)?),
            (Layer::Amqp, DISPOSITION) => P::Disposition(Disposition::from_list(list)?),
            (Layer::Amqp, FLOW) => P::Flow(Flow::from_list(list)?),
            (Layer::Amqp, OPEN) => P::Open(Open::from_list(list)?),
            (Layer::Amqp, BEGIN) => P::Begin(Begin::from_list(list)?),
            (Layer::Amqp, ATTACH) => P::Attach(Attach::from_list(list)?),
            (Layer::Amqp, DETACH) => P::Detach(Detach::from_list(list)?),
            (Layer::Amqp, END) => P::End(End::from_list(list)?),
            (Layer::Amqp, CLOSE) => P::Close(Close::from_list(list)?),
            (Layer::Sasl, SASL_MECHANISMS) => P::SaslMechanisms(SaslMechanisms::from_list(list)?),
            (Layer::Sasl, SASL_INIT) => P::SaslInit(SaslInit::from_list(list)?),
            (Layer::Sasl, SASL_CHALLENGE) => P::SaslChallenge(SaslChallenge::from_list(list)?),
            (Layer::Sasl, SASL_RESPONSE) => P::SaslResponse(SaslResponse::from_list(list)?),
            (Layer::Sasl, SASL_OUTCOME) => P::SaslOutcome(SaslOutcome::from_list(list)?),
            _ => return Err(DecodeError::UnknownPerformative),
        };
        Ok((performative, payload))
    }
}

/// All of a frame but its payload.
pub fn put_frame<'a>(
    out: &mut Vec<u8>,
    (layer, channel): (Layer, u16),
    performative: &impl Field<'a>,
    payload_bytes: usize,
) {
    let start = out.len();
    out.extend([0, 0, 0, 0, 2, layer as u8]);
    out.put_u16(channel);
    performative.write(out);
    let size = (out.len() - start + payload_bytes) as u32;
    out[start..start + 4].copy_from_slice(&size.to_be_bytes());
}
