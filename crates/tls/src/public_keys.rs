//! Public keys in PEM, for those who check signatures other than a handshake's.

use crate::certificate::{Certificate, PublicKey};
use crate::der::{INTEGER, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};
use crate::stores::pem;

const RSA: &str = "1.2.840.113549.1.1.1";
const ELLIPTIC_CURVE: &str = "1.2.840.10045.2.1";
const P256: &str = "1.2.840.10045.3.1.7";
const P384: &str = "1.3.132.0.34";
const ED25519: &str = "1.3.101.112";

/// Numbers are big-endian without leading zeros, and a point is uncompressed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum VerifyingKey {
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    P256(Vec<u8>),
    P384(Vec<u8>),
    Ed25519(Vec<u8>),
}

impl VerifyingKey {
    /// Those of its public keys and certificates. The error follows the name of the file.
    pub fn all_in_pem(bytes: &[u8]) -> Result<Vec<Self>, String> {
        let read = |(label, bytes): &(String, Vec<u8>)| match label.as_str() {
            "PUBLIC KEY" => Self::of(PublicKey::read(&mut Reader(bytes))?),
            "RSA PUBLIC KEY" => Self::from_pkcs1(bytes),
            "CERTIFICATE" => Self::of(Certificate::parse(bytes)?.key),
            _ => Err(Flaw::other("has more than public keys and certificates; keep only those")),
        };
        let keys = pem::blocks(bytes).and_then(|blocks| blocks.iter().map(read).collect());
        keys.map_err(|flaw| flaw.to_string())
    }

    pub fn rsa(modulus: &[u8], exponent: &[u8]) -> Self {
        let trimmed = |number: &[u8]| number.iter().copied().skip_while(|it| *it == 0).collect();
        Self::Rsa { modulus: trimmed(modulus), exponent: trimmed(exponent) }
    }

    pub(crate) fn of(PublicKey { algorithm, bits }: PublicKey) -> Parsed<Self> {
        let mut names = Reader(&algorithm);
        match (&*names.oid()?, names.oid().ok().as_deref()) {
            (RSA, _) => Self::from_pkcs1(&bits),
            (ELLIPTIC_CURVE, Some(P256)) => Ok(Self::P256(bits)),
            (ELLIPTIC_CURVE, Some(P384)) => Ok(Self::P384(bits)),
            (ED25519, _) => Ok(Self::Ed25519(bits)),
            _ => Err(Flaw::other(
                "has a kind of key that is not supported; use RSA, EC on P-256 or P-384, or Ed25519",
            )),
        }
    }

    fn from_pkcs1(bytes: &[u8]) -> Parsed<Self> {
        let mut numbers = Reader(bytes).enter(SEQUENCE)?;
        Ok(Self::rsa(numbers.bytes(INTEGER)?, numbers.bytes(INTEGER)?))
    }
}
