//! Writes values, each in its shortest form.

use bytes::BufMut;

use super::{Field, code};

/// The code and length of a binary, string or symbol. `narrow` is its code for a short one.
pub fn put_sized(out: &mut Vec<u8>, narrow: u8, length: usize) {
    match u8::try_from(length) {
        Ok(length) => out.extend([narrow, length]),
        Err(_) => {
            out.push(narrow | code::WIDE);
            out.put_u32(length as u32);
        }
    }
}

pub fn put_variable(out: &mut Vec<u8>, narrow: u8, bytes: &[u8]) {
    put_sized(out, narrow, bytes.len());
    out.extend_from_slice(bytes);
}

/// The described value is to follow.
pub fn put_descriptor(out: &mut Vec<u8>, descriptor: u64) {
    out.push(code::DESCRIBED);
    descriptor.write(out);
}

/// A list, map or array that is being written.
pub struct Compound<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    count: u32,
    /// The length and the count after the last element that is neither null nor false.
    stated: (usize, u32),
}

impl<'a> Compound<'a> {
    const NARROW_HEAD_BYTES: usize = 3;

    pub fn new(out: &'a mut Vec<u8>, narrow: u8) -> Self {
        let start = out.len();
        out.extend([narrow, 0, 0]);
        Self { stated: (out.len(), 0), out, start, count: 0 }
    }

    pub fn put<'f>(&mut self, element: &impl Field<'f>) {
        self.put_with(|out| element.write(out));
    }

    pub fn put_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.out.len();
        write(self.out);
        self.count += 1;
        if !matches!(self.out[start..], [code::NULL | code::FALSE]) {
            self.stated = (self.out.len(), self.count);
        }
    }

    /// For a composite, whose last fields may be left out where they have their defaults.
    pub fn end_fields(mut self) {
        self.out.truncate(self.stated.0);
        self.count = self.stated.1;
        if self.count > 0 {
            return self.end();
        }
        self.out.truncate(self.start);
        self.out.push(code::LIST_0);
    }

    pub fn end(self) {
        let Self { out, start, count, .. } = self;
        let content_bytes = out.len() - start - Self::NARROW_HEAD_BYTES;
        match u8::try_from(content_bytes + 1) {
            Ok(size) => (out[start + 1], out[start + 2]) = (size, count as u8),
            Err(_) => {
                out[start] |= code::WIDE;
                let head = [content_bytes as u32 + 4, count].map(u32::to_be_bytes);
                out.splice(start + 1..start + Self::NARROW_HEAD_BYTES, head.into_iter().flatten());
            }
        }
    }
}
