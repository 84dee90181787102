//! A stored password, in each form that it may have.

use std::num::NonZeroU32;

use argon2::{Argon2, Params, PasswordHash, PasswordHasher, PasswordVerifier};
use ring::digest::{SHA256, digest};
use ring::pbkdf2::{self, PBKDF2_HMAC_SHA1};

use crate::Cipher;
use crate::ciphers::from_hex;

const MAX_ROUNDS: u32 = 10_000_000;
const MAX_ARGON2_KIB: u32 = 256 << 10;
const MAX_ARGON2_PASSES: u32 = 64;

/// It changes with the stored password.
pub(crate) type Fingerprint = [u8; 32];

#[derive(Clone)]
pub(crate) struct Password {
    pub fingerprint: Fingerprint,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// Only its fingerprint is kept.
    Plain,
    Pbkdf2 {
        rounds: NonZeroU32,
        salt: Vec<u8>,
        hash: Vec<u8>,
    },
    Argon2(Box<PasswordHash>),
}

fn fingerprint(bytes: &[u8]) -> Fingerprint {
    digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// With Argon2id and a new salt, as a users' file takes it.
pub fn hash_password(password: &str) -> std::io::Result<String> {
    let hashed = Argon2::default().hash_password(password.as_bytes());
    hashed.map(|it| it.to_string()).map_err(|cause| std::io::Error::other(cause.to_string()))
}

/// 128 bits, in hexadecimal.
pub fn random_password() -> std::io::Result<String> {
    let bytes = ring::rand::generate(&ring::rand::SystemRandom::new());
    let bytes = bytes.map_err(|_| std::io::Error::other("the system gives no random bytes"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes.expose())))
}

impl Password {
    /// The error completes "the password ".
    pub fn parse(stored: &str, cipher: Option<&Cipher>) -> Result<Self, String> {
        let form = match (Cipher::wrapped(stored), cipher) {
            (Some(encrypted), Some(cipher)) => {
                let fingerprint = fingerprint(cipher.decrypt(encrypted)?.expose().as_bytes());
                return Ok(Self { fingerprint, form: Form::Plain });
            }
            (Some(hash), None) => read_pbkdf2(hash).ok_or(
                "has ENC(…) and is no hash of Artemis's; if it is encrypted or masked, tell its \
                 module how (decrypt=true, or the password codec)",
            )?,
            _ if stored.starts_with("$argon2") => read_argon2(stored.trim_end()).ok_or(
                "is no Argon2 hash of at most 256 MiB and 64 passes; set it again with `ferrymq \
                 user passwd`",
            )?,
            _ => Form::Plain,
        };
        Ok(Self { fingerprint: fingerprint(stored.as_bytes()), form })
    }

    pub fn is_hashed(&self) -> bool {
        !matches!(self.form, Form::Plain)
    }

    pub fn accepts(&self, given: &[u8]) -> bool {
        match &self.form {
            // How soon two digests differ says nothing of use about either password.
            Form::Plain => fingerprint(given) == self.fingerprint,
            Form::Pbkdf2 { rounds, salt, hash } => {
                pbkdf2::verify(PBKDF2_HMAC_SHA1, *rounds, salt, given, hash).is_ok()
            }
            Form::Argon2(hash) => Argon2::default().verify_password(given, &**hash).is_ok(),
        }
    }
}

/// `rounds:salt:hash`.
fn read_pbkdf2(text: &str) -> Option<Form> {
    let [rounds, salt, hash] = Vec::from_iter(text.split(':'))[..] else { return None };
    Some(Form::Pbkdf2 {
        rounds: rounds.parse().ok().filter(|it: &NonZeroU32| it.get() <= MAX_ROUNDS)?,
        salt: from_hex(salt)?,
        hash: from_hex(hash).filter(|it| (16..=128).contains(&it.len()))?,
    })
}

fn read_argon2(text: &str) -> Option<Form> {
    let hash = PasswordHash::new(text).ok().filter(|it| it.hash.is_some())?;
    let costs = Params::try_from(&hash).ok()?;
    let is_bounded = costs.m_cost() <= MAX_ARGON2_KIB && costs.t_cost() <= MAX_ARGON2_PASSES;
    is_bounded.then(|| Form::Argon2(Box::new(hash)))
}
