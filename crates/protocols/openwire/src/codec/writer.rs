//! Writes the fields of one frame. Bits go before fields on the wire, so the two are gathered
//! apart; large bodies are only noted, to be copied once at most.

use bytes::Bytes;

use super::cache::OutgoingCache;
use super::{Cacheable, CommandHeader, Format, MessageKind, Structure, Text, Throwable};

/// Java reads the length of an ASCII string as a signed number.
const MAX_ASCII_BYTES: usize = i16::MAX as usize - 1;

/// Copying this much twice is cheaper than counting a reference to it.
const MAX_COPIED_BYTES: usize = 2048;

pub struct Writer {
    format: Format,
    cache: OutgoingCache,
    pub(super) bits: Vec<u8>,
    bits_written: usize,
    pub(super) fields: Vec<u8>,
    /// Each belongs at its offset in `fields`.
    pub(super) bodies: Vec<(usize, Bytes)>,
    /// The length to give the next content, whose bytes are left out.
    pub(super) gap_bytes: Option<u32>,
    /// How many of `fields` and of `bodies` came before that.
    pub(super) gap_at: Option<(usize, usize)>,
}

impl Writer {
    pub(super) fn new(format: Format) -> Self {
        let (bits, fields, bodies) = Default::default();
        let cache = OutgoingCache::new(format.cache_size);
        Self { format, cache, bits, bits_written: 0, fields, bodies, gap_bytes: None, gap_at: None }
    }

    pub(super) fn clear(&mut self) {
        self.bits.clear();
        self.bits_written = 0;
        self.fields.clear();
        self.bodies.clear();
    }

    pub(super) fn is_tight(&self) -> bool {
        self.format.is_tight
    }

    pub fn version(&self) -> u8 {
        self.format.version
    }

    #[inline(always)]
    pub fn flag(&mut self, value: &bool) {
        if !self.format.is_tight {
            return self.fields.push(u8::from(*value));
        }
        if self.bits_written.is_multiple_of(8) {
            self.bits.push(0);
        }
        self.bits[self.bits_written / 8] |= u8::from(*value) << (self.bits_written % 8);
        self.bits_written += 1;
    }

    #[inline(always)]
    pub fn byte(&mut self, value: &i8) {
        self.fixed(value.to_be_bytes());
    }

    #[inline(always)]
    pub fn int(&mut self, value: &i32) {
        self.fixed(value.to_be_bytes());
    }

    pub fn int_before_10(&mut self, value: &i32) {
        if self.version() < 10 {
            self.int(value);
        }
    }

    #[inline(always)]
    pub fn long(&mut self, value: &i64) {
        if !self.format.is_tight {
            return self.fixed(value.to_be_bytes());
        }
        let (is_wide, is_upper) = match (u16::try_from(*value), u32::try_from(*value)) {
            (Ok(0), _) => (false, false),
            (Ok(short), _) => {
                self.fixed(short.to_be_bytes());
                (false, true)
            }
            (_, Ok(int)) => {
                self.fixed(int.to_be_bytes());
                (true, false)
            }
            _ => {
                self.fixed(value.to_be_bytes());
                (true, true)
            }
        };
        self.flag(&is_wide);
        self.flag(&is_upper);
    }

    #[inline(always)]
    pub fn header(&mut self, header: &CommandHeader) {
        self.int(&header.id);
        self.flag(&header.response_required);
    }

    #[inline(always)]
    pub fn text(&mut self, text: &Option<Text>) {
        match text {
            Some(text) => self.present_text(text),
            None => self.flag(&false),
        }
    }

    pub fn present_text(&mut self, text: &Text) {
        let text = text.as_bytes();
        self.flag(&true);
        if self.format.is_tight {
            self.flag(&(text.len() <= MAX_ASCII_BYTES && text.is_ascii()));
        }
        self.fixed((text.len() as u16).to_be_bytes());
        self.fields.extend_from_slice(text);
    }

    pub fn bytes(&mut self, bytes: &Option<Bytes>) {
        self.shared_bytes(bytes);
    }

    #[inline(always)]
    pub fn shared_bytes(&mut self, bytes: &Option<Bytes>) {
        self.flag(&bytes.is_some());
        if let Some(bytes) = bytes {
            self.int(&(bytes.len() as i32));
            if bytes.len() <= MAX_COPIED_BYTES {
                self.fields.extend_from_slice(bytes);
            } else {
                self.bodies.push((self.fields.len(), bytes.clone()));
            }
        }
    }

    #[inline(always)]
    pub fn content(&mut self, content: &Option<Bytes>) {
        let Some(gap_bytes) = self.gap_bytes.take_if(|_| content.is_some()) else {
            return self.shared_bytes(content);
        };
        self.flag(&true);
        self.fixed(gap_bytes.to_be_bytes());
        self.gap_at = Some((self.fields.len(), self.bodies.len()));
    }

    #[inline(always)]
    pub fn object<T: Structure>(&mut self, value: &Option<T>) {
        match value {
            Some(value) => self.present_object(value),
            None => self.flag(&false),
        }
    }

    #[inline(always)]
    pub fn array<T: Structure>(&mut self, elements: &Option<Vec<T>>) {
        self.flag(&elements.is_some());
        if let Some(elements) = elements {
            self.fixed((elements.len() as u16).to_be_bytes());
            elements.iter().for_each(|element| self.present_object(element));
        }
    }

    #[inline]
    pub fn cached<T: Cacheable>(&mut self, value: &Option<T>) {
        if self.cache.size == 0 {
            return self.object(value);
        }
        let null = (OutgoingCache::NULL_SLOT, false);
        let (slot, is_known) = value.as_ref().map_or(null, |value| self.cache.find(value));
        self.flag(&!is_known);
        self.fixed(slot.to_be_bytes());
        if !is_known {
            self.object(value);
            // Only now, like the receiver: an id inside this one may have used the same slot.
            if let Some(value) = value {
                self.cache.put(slot, value.clone().into_identifier());
            }
        }
    }

    pub fn throwable(&mut self, throwable: &Option<Throwable>) {
        self.flag(&throwable.is_some());
        if let Some(throwable) = throwable {
            self.text(&throwable.class);
            self.text(&throwable.message);
            if self.format.has_stack_traces {
                let (stack_depth, has_cause) = (0_u16, false);
                self.fixed(stack_depth.to_be_bytes());
                self.flag(&has_cause);
            }
        }
    }

    #[inline]
    pub(super) fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.fields.extend_from_slice(&bytes);
    }

    fn present_object<T: Structure>(&mut self, value: &T) {
        self.flag(&true);
        self.fixed([value.code()]);
        if self.format.is_tight && MessageKind::from_code(value.code()).is_some() {
            let is_embedded_frame = false;
            self.flag(&is_embedded_frame);
        }
        value.write(self);
    }
}
