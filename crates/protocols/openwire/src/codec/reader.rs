//! Reads the fields of one frame. Every length is checked against the bytes that remain before
//! anything is allocated for it.

use bytes::Bytes;

use super::cache::IncomingCache;
use super::{
    Cacheable, CommandHeader, DataArrayResponse, DecodeError, Format, MessageKind, Structure, Text,
    Throwable,
};

const MAX_DEPTH: u8 = 12;
const MAX_STRUCTURES: u16 = 1024;
/// The answer to XA's recover is one full array of xids, whose members count twice.
const MAX_RECOVERY_STRUCTURES: u16 = 2 * i16::MAX as u16;
/// Cached ids are stored in full, so without this a small frame could make a huge message.
const MAX_RECALLED_BYTES: usize = 256 << 10;

pub struct Reader<'a> {
    format: Format,
    /// What `rest` lies in, if bodies are to share it.
    owner: Option<&'a Bytes>,
    rest: &'a [u8],
    bits: &'a [u8],
    bits_read: usize,
    cache: &'a mut IncomingCache,
    depth: u8,
    structures: u16,
    max_structures: u16,
    recalled_bytes: usize,
    /// A message's content is then taken to lie beyond the bytes at hand.
    seeks_content: bool,
    content_bytes: Option<u32>,
}

impl<'a> Reader<'a> {
    /// Reads a structure from its type code on.
    pub(super) fn read_frame<T: Structure>(
        frame: &'a [u8],
        owner: Option<&'a Bytes>,
        format: Format,
        cache: &'a mut IncomingCache,
    ) -> Result<T, DecodeError> {
        Self::new(frame, owner, format, cache).frame()
    }

    /// Where the content of a message starts, and its length, if `start` reaches that far.
    pub(super) fn find_content<T: Structure>(start: &[u8], format: Format) -> Option<(usize, u32)> {
        // The frame is read again later, and only then may change the connection's cache.
        let cache = &mut IncomingCache::new(format.cache_size);
        let mut reader = Reader { seeks_content: true, ..Reader::new(start, None, format, cache) };
        let _cut_short = reader.frame::<T>();
        Some((start.len() - reader.rest.len(), reader.content_bytes?))
    }

    fn new(
        frame: &'a [u8],
        owner: Option<&'a Bytes>,
        format: Format,
        cache: &'a mut IncomingCache,
    ) -> Self {
        Self {
            format,
            owner,
            rest: frame,
            bits: &[],
            bits_read: 0,
            cache,
            depth: 0,
            structures: 0,
            max_structures: MAX_STRUCTURES,
            recalled_bytes: 0,
            seeks_content: false,
            content_bytes: None,
        }
    }

    #[inline(always)]
    fn frame<T: Structure>(&mut self) -> Result<T, DecodeError> {
        let [code] = self.fixed()?;
        if code == DataArrayResponse::CODE {
            self.max_structures = MAX_RECOVERY_STRUCTURES;
        }
        if self.format.is_tight {
            let length = match self.fixed()? {
                [0xc0] => u8::from_be_bytes(self.fixed()?).into(),
                [0x80] => self.short()?,
                [length] => length.into(),
            };
            self.bits = self.take(length.into())?;
        }
        T::read(code, self)
    }

    pub fn version(&self) -> u8 {
        self.format.version
    }

    #[inline(always)]
    pub fn flag(&mut self) -> Result<bool, DecodeError> {
        if !self.format.is_tight {
            return Ok(self.byte()? != 0);
        }
        let byte = self.bits.get(self.bits_read / 8).ok_or(DecodeError::Truncated)?;
        let is_set = byte >> (self.bits_read % 8) & 1 != 0;
        self.bits_read += 1;
        Ok(is_set)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<i8, DecodeError> {
        self.fixed().map(i8::from_be_bytes)
    }

    #[inline(always)]
    pub fn int(&mut self) -> Result<i32, DecodeError> {
        self.fixed().map(i32::from_be_bytes)
    }

    pub fn int_before_10(&mut self) -> Result<i32, DecodeError> {
        if self.version() < 10 { self.int() } else { Ok(0) }
    }

    /// In tight encoding, two bits say whether it has 0, 2, 4 or 8 bytes.
    #[inline(always)]
    pub fn long(&mut self) -> Result<i64, DecodeError> {
        match if self.format.is_tight { (self.flag()?, self.flag()?) } else { (true, true) } {
            (false, false) => Ok(0),
            (false, true) => self.short().map(i64::from),
            (true, false) => self.fixed().map(|bytes| u32::from_be_bytes(bytes).into()),
            (true, true) => self.fixed().map(i64::from_be_bytes),
        }
    }

    #[inline(always)]
    pub fn header(&mut self) -> Result<CommandHeader, DecodeError> {
        Ok(CommandHeader { id: self.int()?, response_required: self.flag()? })
    }

    #[inline(always)]
    pub fn text(&mut self) -> Result<Option<Text>, DecodeError> {
        Ok(self.raw_text()?.map(Text::from_encoded))
    }

    pub fn bytes(&mut self) -> Result<Option<Bytes>, DecodeError> {
        Ok(self.raw_bytes()?.map(Bytes::copy_from_slice))
    }

    #[inline(always)]
    pub fn shared_bytes(&mut self) -> Result<Option<Bytes>, DecodeError> {
        Ok(self.raw_bytes()?.map(|bytes| match self.owner {
            Some(owner) => owner.slice_ref(bytes),
            None => Bytes::copy_from_slice(bytes),
        }))
    }

    #[inline(always)]
    pub fn content(&mut self) -> Result<Option<Bytes>, DecodeError> {
        if !self.seeks_content {
            return self.shared_bytes();
        }
        if self.flag()? {
            self.content_bytes = self.int()?.try_into().ok();
        }
        Err(DecodeError::Truncated)
    }

    #[inline(always)]
    pub fn object<T: Structure>(&mut self) -> Result<Option<T>, DecodeError> {
        if self.flag()? { self.nested().map(Some) } else { Ok(None) }
    }

    /// Leaves nulls out.
    #[inline(always)]
    pub fn array<T: Structure>(&mut self) -> Result<Option<Vec<T>>, DecodeError> {
        if !self.flag()? {
            return Ok(None);
        }
        let mut elements = Vec::new();
        for _ in 0..self.short()? {
            self.count_structure()?;
            elements.extend(self.object()?);
        }
        Ok(Some(elements))
    }

    #[inline]
    pub fn cached<T: Cacheable>(&mut self) -> Result<Option<T>, DecodeError> {
        if self.cache.size == 0 {
            return self.object();
        }
        let (is_new, slot) = (self.flag()?, self.short()? as i16);
        if is_new {
            let (unread_bytes, recalled_bytes) = (self.rest.len(), self.recalled_bytes);
            let value: Option<T> = self.object()?;
            let size_bytes =
                (unread_bytes - self.rest.len()) + (self.recalled_bytes - recalled_bytes);
            self.cache.put(slot, value.clone().map(T::into_identifier), size_bytes)?;
            return Ok(value);
        }
        let Some((stored, size_bytes)) = self.cache.get(slot)? else { return Ok(None) };
        self.recalled_bytes += size_bytes;
        if self.recalled_bytes > MAX_RECALLED_BYTES {
            return Err(DecodeError::TooMuchRecalled(MAX_RECALLED_BYTES));
        }
        let unexpected =
            || DecodeError::UnexpectedType { found: stored.code(), expected: T::EXPECTED };
        T::within(stored).cloned().ok_or_else(unexpected).map(Some)
    }

    #[inline(always)]
    pub fn throwable(&mut self) -> Result<Option<Throwable>, DecodeError> {
        if !self.flag()? {
            return Ok(None);
        }
        let throwable = Throwable { class: self.text()?, message: self.text()? };
        while self.format.has_stack_traces {
            for _ in 0..self.short()? {
                let _class_method_file = (self.raw_text()?, self.raw_text()?, self.raw_text()?);
                let _line = self.int()?;
            }
            let has_cause = self.flag()?;
            if !has_cause {
                break;
            }
            let _class_and_message = (self.raw_text()?, self.raw_text()?);
        }
        Ok(Some(throwable))
    }

    #[inline]
    pub(super) fn fixed<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(DecodeError::Truncated)?;
        self.rest = rest;
        Ok(*bytes)
    }

    fn nested<T: Structure>(&mut self) -> Result<T, DecodeError> {
        let [code] = self.fixed()?;
        if self.format.is_tight && MessageKind::from_code(code).is_some() && self.flag()? {
            return Err(DecodeError::EmbeddedFrame);
        }
        if self.depth == MAX_DEPTH {
            return Err(DecodeError::TooDeep(MAX_DEPTH));
        }
        self.count_structure()?;
        self.depth += 1;
        let value = T::read(code, self);
        self.depth -= 1;
        value
    }

    fn count_structure(&mut self) -> Result<(), DecodeError> {
        self.structures += 1;
        if self.structures > self.max_structures {
            return Err(DecodeError::TooManyStructures(self.max_structures));
        }
        Ok(())
    }

    #[inline(always)]
    fn raw_text(&mut self) -> Result<Option<&'a [u8]>, DecodeError> {
        if !self.flag()? {
            return Ok(None);
        }
        if self.format.is_tight {
            let _is_ascii = self.flag()?;
        }
        let length = self.short()?;
        self.take(length.into()).map(Some)
    }

    #[inline(always)]
    fn raw_bytes(&mut self) -> Result<Option<&'a [u8]>, DecodeError> {
        if !self.flag()? {
            return Ok(None);
        }
        let length = self.int()?;
        self.take(length.try_into().map_err(|_| DecodeError::NegativeLength(length))?).map(Some)
    }

    #[inline(always)]
    fn short(&mut self) -> Result<u16, DecodeError> {
        self.fixed().map(u16::from_be_bytes)
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        self.rest.split_off(..length).ok_or(DecodeError::Truncated)
    }
}
