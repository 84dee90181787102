//! The passwords that ActiveMQ's tools have masked or encrypted. We only ever read them.

use aes::cipher::{Block, BlockCipherDecrypt, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_uri::Secret;
use ferrymq_uri::safe_text::quote;
use md5::{Digest, Md5};
use ring::pbkdf2;

const MASK_KEY_VARIABLE: &str = "ARTEMIS_DEFAULT_SENSITIVE_STRING_CODEC_KEY";
const USUAL_MASK_KEY: &str = "clusterpassword";
const JASYPT_KEY_VARIABLE: &str = "ACTIVEMQ_ENCRYPTION_PASSWORD";
const JASYPT_ROUNDS: u32 = 1000;

/// Without a key, it takes the one in its broker's environment variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cipher {
    /// That of `artemis mask`.
    Mask { key: Option<Secret> },
    /// That of `activemq encrypt`.
    Jasypt { algorithm: String, key: Option<Secret> },
}

impl Cipher {
    pub const USUAL_JASYPT_ALGORITHM: &str = "PBEWithMD5AndDES";

    pub fn key_variable(&self) -> &'static str {
        match self {
            Self::Mask { .. } => MASK_KEY_VARIABLE,
            Self::Jasypt { .. } => JASYPT_KEY_VARIABLE,
        }
    }

    /// What stands within `ENC(…)`.
    pub fn wrapped(text: &str) -> Option<&str> {
        text.trim_end().strip_prefix("ENC(")?.strip_suffix(')')
    }

    /// The error completes "the password ".
    pub fn decrypt(&self, text: &str) -> Result<Secret, String> {
        let key_or = |key: &Option<Secret>, variable| {
            key.clone().or_else(|| std::env::var(variable).ok().map(Secret::new))
        };
        let (plain, variable) = match self {
            Self::Mask { key } => {
                let key = key_or(key, MASK_KEY_VARIABLE).unwrap_or(USUAL_MASK_KEY.into());
                (unmask(text.trim(), key.expose().as_bytes()), MASK_KEY_VARIABLE)
            }
            Self::Jasypt { algorithm, key } => {
                let key = key_or(key, JASYPT_KEY_VARIABLE).ok_or_else(|| {
                    format!("is encrypted, and there is no key; set {JASYPT_KEY_VARIABLE}")
                })?;
                let bytes = BASE64_STANDARD.decode(text.trim()).unwrap_or_default();
                (decrypt_jasypt(algorithm, &bytes, key.expose().as_bytes())?, JASYPT_KEY_VARIABLE)
            }
        };
        let plain = plain.and_then(|it| String::from_utf8(it).ok()).map(Secret::new);
        plain.ok_or_else(|| format!("cannot be decrypted; check it, and its key ({variable})"))
    }
}

/// An odd count is read as if it started with a zero.
pub(crate) fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let digits: Vec<u32> = digits.chars().map(|it| it.to_digit(16)).collect::<Option<_>>()?;
    let bytes = digits.rchunks(2).rev().map(|pair| pair.iter().fold(0, |sum, it| sum * 16 + it));
    Some(bytes.map(|it| it as u8).collect())
}

/// The text is the blocks as one signed number, in hexadecimal.
fn unmask(text: &str, key: &[u8]) -> Option<Vec<u8>> {
    let magnitude = from_hex(text.strip_prefix('-').unwrap_or(text))?;
    let mut bytes = vec![0; magnitude.len().next_multiple_of(8) - magnitude.len()];
    bytes.extend(magnitude);
    if text.starts_with('-') {
        let mut carry = true;
        for byte in bytes.iter_mut().rev() {
            (*byte, carry) = (!*byte).overflowing_add(carry.into());
        }
    }
    decrypt_blocks::<blowfish::Blowfish>(key, None, &bytes)
}

/// Its output is the salt, for AES the initialization vector, and the blocks.
fn decrypt_jasypt(algorithm: &str, bytes: &[u8], key: &[u8]) -> Result<Option<Vec<u8>>, String> {
    if algorithm.eq_ignore_ascii_case(Cipher::USUAL_JASYPT_ALGORITHM) {
        return Ok(bytes.split_at_checked(8).and_then(|(salt, blocks)| {
            let first = Md5::digest([key, salt].concat());
            let derived = (1..JASYPT_ROUNDS).fold(first, |digest, _| Md5::digest(digest));
            decrypt_blocks::<des::Des>(&derived[..8], Some(&derived[8..]), blocks)
        }));
    }
    let unknown = || {
        format!(
            "is encrypted with {}, which FerryMQ lacks; use PBEWithMD5AndDES, or \
             PBEWithHmacSHA256AndAES_256 with SHA1, 256, 384 or 512 and AES_128 or 256",
            quote(algorithm)
        )
    };
    let name = algorithm.to_ascii_uppercase();
    let parts = name.strip_prefix("PBEWITHHMACSHA").and_then(|it| it.split_once("ANDAES_"));
    let (digest, key_bits) =
        parts.filter(|it| ["128", "256"].contains(&it.1)).ok_or_else(unknown)?;
    let digest = match digest {
        "1" => pbkdf2::PBKDF2_HMAC_SHA1,
        "256" => pbkdf2::PBKDF2_HMAC_SHA256,
        "384" => pbkdf2::PBKDF2_HMAC_SHA384,
        "512" => pbkdf2::PBKDF2_HMAC_SHA512,
        _ => return Err(unknown()),
    };
    Ok(bytes.split_at_checked(32).and_then(|(start, blocks)| {
        let ((salt, vector), mut derived) = (start.split_at(16), [0; 32]);
        pbkdf2::derive(digest, JASYPT_ROUNDS.try_into().ok()?, salt, key, &mut derived);
        match key_bits {
            "128" => decrypt_blocks::<aes::Aes128>(&derived[..16], Some(vector), blocks),
            _ => decrypt_blocks::<aes::Aes256>(&derived, Some(vector), blocks),
        }
    }))
}

/// Chained if there is a `vector`, and padded as in PKCS #5.
fn decrypt_blocks<C: BlockCipherDecrypt + KeyInit>(
    key: &[u8],
    vector: Option<&[u8]>,
    bytes: &[u8],
) -> Option<Vec<u8>> {
    let (cipher, mut before, mut plain) = (C::new_from_slice(key).ok()?, vector, Vec::new());
    for chunk in bytes.chunks(C::block_size()) {
        let mut block = Block::<C>::try_from(chunk).ok()?;
        cipher.decrypt_block(&mut block);
        block.iter_mut().zip(before.into_iter().flatten()).for_each(|(it, other)| *it ^= other);
        plain.extend_from_slice(&block);
        before = before.map(|_| chunk);
    }
    let count = *plain.last().filter(|it| (1..=C::block_size()).contains(&usize::from(**it)))?;
    let padding = plain.split_off(plain.len() - usize::from(count));
    padding.iter().all(|it| *it == count).then_some(plain)
}
