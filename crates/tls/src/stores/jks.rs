//! Java's own store: a magic number, a version, counted entries, and a digest of it all.

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN};

use super::decrypt::hash;
use super::{Contents, Key, KeyEntry};
use crate::certificate::Certificate;
use crate::der::to_utf16;
use crate::error::{Flaw, Parsed};

pub const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
pub const KEY_PROTECTION: &str = "1.3.6.1.4.1.42.2.17.1.1";
/// The format hashes these words between the password and the content.
const WHITENER: &[u8] = b"Mighty Aphrodite";
const KEY_ENTRY: usize = 1;
const TRUSTED_ENTRY: usize = 2;
const DATE_BYTES: usize = 8;

type Digest = [u8; SHA1_OUTPUT_LEN];

struct Fields<'a> {
    rest: &'a [u8],
    has_certificate_types: bool,
}

impl<'a> Fields<'a> {
    fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..count).ok_or(Flaw::Damaged)
    }

    fn number(&mut self, width: usize) -> Parsed<usize> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// What follows a length of `width` bytes.
    fn counted(&mut self, width: usize) -> Parsed<&'a [u8]> {
        let count = self.number(width)?;
        self.take(count)
    }

    fn certificate(&mut self) -> Parsed<Certificate> {
        if self.has_certificate_types {
            self.counted(2)?;
        }
        Certificate::parse(self.counted(4)?)
    }
}

/// As in Java, a store is read without its password, and then not checked.
pub fn parse(bytes: &[u8], password: Option<&str>) -> Parsed<Contents> {
    let (body, digest): (_, &Digest) = bytes.split_last_chunk().ok_or(Flaw::Damaged)?;
    let mut fields = Fields { rest: body, has_certificate_types: false };
    fields.take(MAGIC.len())?;
    fields.has_certificate_types = fields.number(4)? > 1;
    let mut contents = Contents::default();
    for _ in 0..fields.number(4)? {
        let (kind, alias) = (fields.number(4)?, String::from_utf8_lossy(fields.counted(2)?));
        fields.take(DATE_BYTES)?;
        match kind {
            TRUSTED_ENTRY => contents.trusted.push(fields.certificate()?),
            KEY_ENTRY => {
                let key = Key::Sealed(fields.counted(4)?.into());
                let chain: Vec<Certificate> =
                    (0..fields.number(4)?).map(|_| fields.certificate()).collect::<Parsed<_>>()?;
                // Java trusts a key's own certificate, and not its issuers.
                contents.trusted.extend(chain.first().cloned());
                contents.add_key(KeyEntry { alias: Some(alias.into()), key, chain })?;
            }
            _ => return Err(Flaw::Damaged),
        }
    }
    if password.is_some_and(|it| sha1(&[&to_utf16(it), WHITENER, body]) != digest) {
        return Err(Flaw::WrongPassword);
    }
    Ok(contents)
}

/// A salt, the key masked by a chain of digests that starts from the salt, and a check.
pub fn unseal(data: &[u8], password: Option<&str>) -> Parsed<Vec<u8>> {
    let (salt, rest): (&Digest, _) = data.split_first_chunk().ok_or(Flaw::Damaged)?;
    let (masked, check): (_, &Digest) = rest.split_last_chunk().ok_or(Flaw::Damaged)?;
    let secret = to_utf16(password.unwrap_or(""));
    let (mut mask, mut key) = (salt.to_vec(), Vec::new());
    for piece in masked.chunks(SHA1_OUTPUT_LEN) {
        mask = sha1(&[&secret, &mask]);
        key.extend(piece.iter().zip(&mask).map(|(byte, mask)| byte ^ mask));
    }
    if sha1(&[&secret, &key]) == check { Ok(key) } else { Err(Flaw::locked(password)) }
}

fn sha1(parts: &[&[u8]]) -> Vec<u8> {
    hash(&SHA1_FOR_LEGACY_USE_ONLY, parts).as_ref().into()
}
