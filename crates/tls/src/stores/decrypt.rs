//! Encryption by a password: PBES2 (RFC 8018), and the older schemes of PKCS#12 (RFC 7292).

use std::num::NonZeroU32;

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use ring::digest::{self, Algorithm, Digest};
use ring::{hmac, pbkdf2};

use crate::der::{self, INTEGER, OCTETS, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};

/// Java's limit too.
const MAX_ITERATIONS: u32 = 5_000_000;
const PBES2: &str = "1.2.840.113549.1.5.13";
const PBKDF2: &str = "1.2.840.113549.1.5.12";

/// Takes the key, the initial vector and the data.
type Cipher = fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>>;

#[derive(Clone, Copy)]
enum Purpose {
    Key = 1,
    InitialVector = 2,
    Mac = 3,
}

/// What it gives is one ASN.1 sequence, which tells a wrong password that the padding let by.
pub fn decrypt(
    (scheme, mut rest): (String, Reader<'_>),
    data: &[u8],
    password: Option<&str>,
) -> Parsed<Vec<u8>> {
    let (mut parameters, secret) = (rest.enter(SEQUENCE)?, password.unwrap_or(""));
    let plain = if scheme == PBES2 {
        let (derivation, (cipher, mut vector)) =
            (parameters.identified()?, parameters.identified()?);
        let (cipher, key_bytes) = cipher_of(&cipher)?;
        cipher(&derive_modern(derivation, secret, key_bytes)?, vector.bytes(OCTETS)?, data)
    } else {
        let (cipher, key_bytes) = cipher_of(&scheme)?;
        let (salt, rounds) = (parameters.bytes(OCTETS)?, iterations(&mut parameters)?);
        let derive = |purpose, bytes| {
            derive_legacy(&digest::SHA1_FOR_LEGACY_USE_ONLY, purpose, secret, salt, rounds, bytes)
        };
        cipher(&derive(Purpose::Key, key_bytes), &derive(Purpose::InitialVector, 8), data)
    };
    let is_whole = |it: &Vec<u8>| Reader(it).item(SEQUENCE).is_ok_and(|item| item.whole == it);
    plain.filter(is_whole).ok_or(Flaw::locked(password))
}

fn cipher_of(oid: &str) -> Parsed<(Cipher, usize)> {
    Ok(match oid {
        "2.16.840.1.101.3.4.1.2" => (chained::<aes::Aes128>, 16),
        "2.16.840.1.101.3.4.1.22" => (chained::<aes::Aes192>, 24),
        "2.16.840.1.101.3.4.1.42" => (chained::<aes::Aes256>, 32),
        "1.2.840.113549.3.7" | "1.2.840.113549.1.12.1.3" => (chained::<des::TdesEde3>, 24),
        "1.2.840.113549.1.12.1.5" => (chained::<rc2::Rc2>, 16),
        "1.2.840.113549.1.12.1.6" => (chained::<rc2::Rc2>, 5),
        _ => return Err(unsupported(oid)),
    })
}

fn chained<C: KeyInit + BlockCipherDecrypt>(
    key: &[u8],
    vector: &[u8],
    data: &[u8],
) -> Option<Vec<u8>> {
    cbc::Decryptor::<C>::new_from_slices(key, vector).ok()?.decrypt_padded_vec::<Pkcs7>(data).ok()
}

fn derive_modern(
    (function, mut rest): (String, Reader<'_>),
    password: &str,
    key_bytes: usize,
) -> Parsed<Vec<u8>> {
    if function != PBKDF2 {
        return Err(unsupported(&function));
    }
    let mut parameters = rest.enter(SEQUENCE)?;
    let (salt, rounds) = (parameters.bytes(OCTETS)?, iterations(&mut parameters)?);
    let _key_length = parameters.optional(INTEGER)?;
    let named = (!parameters.is_empty()).then(|| parameters.identified()).transpose()?;
    let algorithm = match named.as_ref().map(|(oid, _)| oid.as_str()) {
        None | Some("1.2.840.113549.2.7") => pbkdf2::PBKDF2_HMAC_SHA1,
        Some("1.2.840.113549.2.9") => pbkdf2::PBKDF2_HMAC_SHA256,
        Some("1.2.840.113549.2.10") => pbkdf2::PBKDF2_HMAC_SHA384,
        Some("1.2.840.113549.2.11") => pbkdf2::PBKDF2_HMAC_SHA512,
        Some(other) => return Err(unsupported(other)),
    };
    let mut key = vec![0; key_bytes];
    pbkdf2::derive(algorithm, rounds, salt, password.as_bytes(), &mut key);
    Ok(key)
}

/// RFC 7292, appendix B.2.
fn derive_legacy(
    algorithm: &'static Algorithm,
    purpose: Purpose,
    password: &str,
    salt: &[u8],
    rounds: NonZeroU32,
    key_bytes: usize,
) -> Vec<u8> {
    let block = algorithm.block_len();
    let fill = |bytes: &[u8]| -> Vec<u8> {
        bytes.iter().copied().cycle().take(bytes.len().next_multiple_of(block)).collect()
    };
    let mut input = [fill(salt), fill(&der::to_utf16(&format!("{password}\0")))].concat();
    let mut key = Vec::new();
    while key.len() < key_bytes {
        let first = hash(algorithm, &[&vec![purpose as u8; block], &input]);
        let last = (1..rounds.get()).fold(first, |it, _| digest::digest(algorithm, it.as_ref()));
        key.extend(last.as_ref());
        let addend = fill(last.as_ref());
        for number in input.chunks_mut(block) {
            let mut carry = 1;
            for (digit, added) in number.iter_mut().zip(&addend).rev() {
                [carry, *digit] =
                    (u16::from(*digit) + u16::from(*added) + u16::from(carry)).to_be_bytes();
            }
        }
    }
    key.truncate(key_bytes);
    key
}

/// `mac` is a store's `MacData`.
pub fn verify_mac(mut mac: Reader<'_>, data: &[u8], password: &str) -> Parsed<()> {
    let mut digest = mac.enter(SEQUENCE)?;
    let algorithm = match digest.identified()?.0.as_str() {
        "1.3.14.3.2.26" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "2.16.840.1.101.3.4.2.1" => hmac::HMAC_SHA256,
        "2.16.840.1.101.3.4.2.2" => hmac::HMAC_SHA384,
        "2.16.840.1.101.3.4.2.3" => hmac::HMAC_SHA512,
        other => return Err(unsupported(other)),
    };
    let (expected, salt) = (digest.bytes(OCTETS)?, mac.bytes(OCTETS)?);
    let rounds = if mac.is_empty() { NonZeroU32::MIN } else { iterations(&mut mac)? };
    let hash = algorithm.digest_algorithm();
    let key = derive_legacy(hash, Purpose::Mac, password, salt, rounds, hash.output_len());
    hmac::verify(&hmac::Key::new(algorithm, &key), data, expected).map_err(|_| Flaw::WrongPassword)
}

pub fn hash(algorithm: &'static Algorithm, parts: &[&[u8]]) -> Digest {
    let mut context = digest::Context::new(algorithm);
    parts.iter().for_each(|part| context.update(part));
    context.finish()
}

fn iterations(from: &mut Reader<'_>) -> Parsed<NonZeroU32> {
    match from.number()? {
        count @ ..=MAX_ITERATIONS => NonZeroU32::new(count).ok_or(Flaw::Damaged),
        _ => Err(Flaw::Other(format!(
            "hashes its password more than {MAX_ITERATIONS} times; export it with fewer iterations"
        ))),
    }
}

pub fn unsupported(oid: &str) -> Flaw {
    Flaw::Other(format!(
        "is protected by the algorithm {}, which is not supported; export it again with the \
         defaults of keytool or openssl",
        ferrymq_uri::safe_text::shorten(oid)
    ))
}
