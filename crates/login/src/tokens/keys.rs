//! The keys that tokens are signed with (RFC 7517), and the algorithms that each is good for.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ferrymq_tls::VerifyingKey;
use ring::digest::{Context, SHA256};
use ring::hmac;
use ring::signature::{self as signatures, RsaPublicKeyComponents, UnparsedPublicKey};
use serde_json::Value;

use super::token::Token;
use crate::password::Fingerprint;

/// A token that names no key is tried with each.
const MAX_KEYS: usize = 100;
const MIN_SECRET_BYTES: usize = 32;
const RSA_BYTES: std::ops::RangeInclusive<usize> = 256..=1024;

#[derive(Clone)]
enum Material {
    Public(VerifyingKey),
    Secret(Vec<u8>),
}

#[derive(Clone)]
pub(crate) struct Key {
    id: Option<String>,
    /// The only one that it may be used with.
    algorithm: Option<String>,
    material: Material,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Default)]
pub(crate) struct KeySet(Vec<Key>);

impl KeySet {
    /// Each error follows the name of where the keys are from.
    pub fn of_secret(secret: &[u8]) -> Result<Self, String> {
        let key = Key::new(Material::Secret(secret.to_vec()), None, None);
        let problem = || format!("has under {MIN_SECRET_BYTES} bytes; choose a longer, random one");
        Ok(Self(vec![key.ok_or_else(problem)?]))
    }

    pub fn of_file(bytes: &[u8]) -> Result<Self, String> {
        if bytes.trim_ascii_start().starts_with(b"{") {
            return Self::of_json(bytes, true);
        }
        let keys = VerifyingKey::all_in_pem(bytes)?.into_iter();
        Self::of(keys.filter_map(|it| Key::new(Material::Public(it), None, None)))
    }

    /// A set or one key. Those for other purposes or of other kinds are passed over, as section 5
    /// asks. A secret that has been published is none.
    pub fn of_json(bytes: &[u8], may_have_secrets: bool) -> Result<Self, String> {
        let json: Value = serde_json::from_slice(bytes)
            .map_err(|it| format!("is not valid JSON, in line {}; give a JWK set", it.line()))?;
        let listed = json["keys"].as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
        let keys = listed.iter().filter_map(Key::of_jwk);
        Self::of(keys.filter(|it| may_have_secrets || matches!(it.material, Material::Public(_))))
    }

    fn of(keys: impl Iterator<Item = Key>) -> Result<Self, String> {
        let keys = Vec::from_iter(keys.take(MAX_KEYS + 1));
        match keys.len() {
            0 => Err("has no key for signatures; give one of RSA with 2048 to 8192 bits, EC on \
                      P-256 or P-384, or Ed25519"
                .to_owned()),
            1..=MAX_KEYS => Ok(Self(keys)),
            _ => Err(format!("has over {MAX_KEYS} keys, which is the limit; remove old ones")),
        }
    }

    pub fn signer_of(&self, token: &Token) -> Option<&Key> {
        let may_be_meant =
            |key: &&Key| key.id.is_none() || token.key_id.is_none() || key.id == token.key_id;
        self.0.iter().filter(may_be_meant).find(|key| key.has_signed(token))
    }

    pub fn knows_key_of(&self, token: &Token) -> bool {
        token.key_id.is_some() && self.0.iter().any(|key| key.id == token.key_id)
    }

    pub fn has(&self, fingerprint: &Fingerprint) -> bool {
        self.0.iter().any(|key| key.fingerprint == *fingerprint)
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|key| self.has(&key.fingerprint))
    }
}

impl Key {
    /// `None` if it is too weak.
    fn new(material: Material, id: Option<&str>, algorithm: Option<&str>) -> Option<Self> {
        use VerifyingKey::*;
        let parts: [&[u8]; 3] = match &material {
            Material::Secret(bytes) if bytes.len() >= MIN_SECRET_BYTES => [b"s", bytes, b""],
            Material::Public(Rsa { modulus, exponent }) if RSA_BYTES.contains(&modulus.len()) => {
                [b"r", modulus, exponent]
            }
            Material::Public(P256(point) | P384(point) | Ed25519(point)) => [b"c", point, b""],
            _ => return None,
        };
        let mut digest = Context::new(&SHA256);
        parts.iter().for_each(|part| digest.update(part));
        let fingerprint = digest.finish().as_ref().try_into().ok()?;
        let (id, algorithm) = (id.map(str::to_owned), algorithm.map(str::to_owned));
        Some(Self { id, algorithm, material, fingerprint })
    }

    fn of_jwk(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk[name].as_str();
        let bytes = |name| BASE64_URL_SAFE_NO_PAD.decode(text(name)?.trim_end_matches('=')).ok();
        let point = || Some([vec![4], bytes("x")?, bytes("y")?].concat());
        let verifies =
            jwk["key_ops"].as_array().is_none_or(|it| it.iter().any(|it| it == "verify"));
        if !verifies || text("use").is_some_and(|it| it != "sig") {
            return None;
        }
        let material = match (text("kty")?, text("crv")) {
            ("RSA", _) => Material::Public(VerifyingKey::rsa(&bytes("n")?, &bytes("e")?)),
            ("EC", Some("P-256")) => Material::Public(VerifyingKey::P256(point()?)),
            ("EC", Some("P-384")) => Material::Public(VerifyingKey::P384(point()?)),
            ("OKP", Some("Ed25519")) => Material::Public(VerifyingKey::Ed25519(bytes("x")?)),
            ("oct", _) => Material::Secret(bytes("k")?),
            _ => return None,
        };
        Self::new(material, text("kid"), text("alg"))
    }

    /// The token names an algorithm, but the kind of key says which it may name (RFC 8725, 3.1).
    fn has_signed(&self, token: &Token) -> bool {
        let Token { algorithm, signed, signature, .. } = token;
        if self.algorithm.as_ref().is_some_and(|own| own != algorithm) {
            return false;
        }
        let by_curve = |parameters: &'static dyn signatures::VerificationAlgorithm,
                        point: &[u8]| {
            UnparsedPublicKey::new(parameters, point).verify(signed, signature).is_ok()
        };
        match (&self.material, algorithm.as_str()) {
            (Material::Secret(secret), name) => {
                let digest = match name {
                    "HS256" => hmac::HMAC_SHA256,
                    "HS384" => hmac::HMAC_SHA384,
                    "HS512" => hmac::HMAC_SHA512,
                    _ => return false,
                };
                hmac::verify(&hmac::Key::new(digest, secret), signed, signature).is_ok()
            }
            (Material::Public(VerifyingKey::Rsa { modulus, exponent }), name) => {
                let parameters = match name {
                    "RS256" => &signatures::RSA_PKCS1_2048_8192_SHA256,
                    "RS384" => &signatures::RSA_PKCS1_2048_8192_SHA384,
                    "RS512" => &signatures::RSA_PKCS1_2048_8192_SHA512,
                    "PS256" => &signatures::RSA_PSS_2048_8192_SHA256,
                    "PS384" => &signatures::RSA_PSS_2048_8192_SHA384,
                    "PS512" => &signatures::RSA_PSS_2048_8192_SHA512,
                    _ => return false,
                };
                let key = RsaPublicKeyComponents { n: modulus, e: exponent };
                key.verify(parameters, signed, signature).is_ok()
            }
            (Material::Public(VerifyingKey::P256(point)), "ES256") => {
                by_curve(&signatures::ECDSA_P256_SHA256_FIXED, point)
            }
            (Material::Public(VerifyingKey::P384(point)), "ES384") => {
                by_curve(&signatures::ECDSA_P384_SHA384_FIXED, point)
            }
            (Material::Public(VerifyingKey::Ed25519(point)), "EdDSA" | "Ed25519") => {
                by_curve(&signatures::ED25519, point)
            }
            _ => false,
        }
    }
}
