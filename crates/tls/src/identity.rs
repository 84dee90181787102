//! This side's own key, with the certificates that it shows for it.

use std::sync::Arc;

use ferrymq_uri::Secret;
use ferrymq_uri::safe_text::shorten;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};

use crate::certificate::{Certificate, PublicKey};
use crate::der::{self, BITS, INTEGER, OCTETS, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};
use crate::renewing::Notes;
use crate::stores::{self, KeyEntry};
use crate::{Stores, TlsError, VerifyingKey};

const ELLIPTIC_CURVE: &str = "1.2.840.10045.2.1";
/// Of a public key on P-256 and on P-384.
const POINT_BYTES: [usize; 2] = [65, 97];

pub fn load(from: &Stores, notes: &mut Notes) -> Result<Option<Arc<SingleCertAndKey>>, TlsError> {
    let Some(path) = &from.key_store else { return Ok(None) };
    let blame = |flaw| TlsError::in_file("key store", path, flaw);
    let (beside, password) = (from.private_key.as_deref(), from.key_store_password.as_ref());
    let keys = stores::load(path, beside, password, notes).map_err(blame)?.keys;
    let password = from.key_password.as_ref().or(password).map(Secret::expose);
    let (key, chain) = choose(&keys, from.key_alias.as_deref(), password).map_err(blame)?;

    let mut warn = |text| notes.warnings.push(blame(Flaw::Other(text)).to_string());
    if keys.len() > 1 && from.key_alias.is_none() {
        let (all, used) = (aliases(&keys), &chain[0].subject.text);
        warn(format!("has the keys {all}, and that of `{used}` is used; set an alias to choose"));
    }
    for certificate in &chain {
        if let (Some(lapse), name) = (certificate.lapse(), &certificate.subject.text) {
            warn(format!("has the certificate `{name}`, which {lapse}; renew it"));
        }
    }
    let chain = chain.into_iter().map(|it| it.der).collect();
    Ok(Some(Arc::new(CertifiedKey::new(chain, key).into())))
}

/// The key's own certificate is the first.
type Opened = (Arc<dyn SigningKey>, Vec<Certificate>);

/// Without an alias, the first that can be used. PEM has no aliases, so its one key fits any.
fn choose(keys: &[KeyEntry], alias: Option<&str>, password: Option<&str>) -> Parsed<Opened> {
    let is_meant = |entry: &&KeyEntry| match (&entry.alias, alias) {
        (Some(own), Some(alias)) => own.to_lowercase() == alias.to_lowercase(),
        (None, Some(_)) => keys.len() == 1,
        (_, None) => true,
    };
    let mut first_flaw = None;
    for entry in keys.iter().filter(is_meant) {
        match open(entry, password) {
            Ok(opened) => return Ok(opened),
            Err(flaw) => first_flaw = first_flaw.or(Some(flaw)),
        }
    }
    Err(first_flaw.unwrap_or_else(|| match alias.filter(|_| !keys.is_empty()) {
        Some(alias) => {
            Flaw::Other(format!("has no key `{}`; use one of {}", shorten(alias), aliases(keys)))
        }
        None => Flaw::other("has no private key; name the store that has it, or add the key"),
    }))
}

fn aliases(keys: &[KeyEntry]) -> String {
    let shown = |it: &KeyEntry| format!("`{}`", shorten(it.alias.as_deref().unwrap_or("")));
    keys.iter().map(shown).collect::<Vec<String>>().join(", ")
}

pub fn open(entry: &KeyEntry, password: Option<&str>) -> Parsed<Opened> {
    let key = entry.key.open(password).map_err(|flaw| match flaw {
        Flaw::WrongPassword => Flaw::other(
            "has a key that does not open with the password given; set the key's own password",
        ),
        other => other,
    })?;
    if entry.chain.is_empty() {
        return Err(Flaw::other("has a key and no certificate; add the certificate"));
    }
    let (plain, scalar) = (any_supported_type(&key).ok(), scalar_of(&key).ok());
    for (index, certificate) in entry.chain.iter().enumerate() {
        let signer = plain.clone().or_else(|| on_curve(scalar?, &certificate.key.bits));
        if let Some(signer) = signer.filter(|it| is_key_of(&**it, certificate)) {
            let mut chain = entry.chain.clone();
            chain[..=index].rotate_right(1);
            return Ok((signer, chain));
        }
    }
    let own = &entry.chain[0];
    if plain.is_some() || (scalar.is_some() && POINT_BYTES.contains(&own.key.bits.len())) {
        return Err(Flaw::Other(format!(
            "has a key that does not match the certificate `{}`; put the pair that belongs together",
            own.subject.text
        )));
    }
    if let Ok(VerifyingKey::Rsa { modulus, .. }) = VerifyingKey::of(own.key.clone())
        && let bits @ ..2048 = modulus.len() * 8
    {
        return Err(Flaw::Other(format!(
            "has an RSA key of {bits} bits, which is too weak (the broker.ks that comes with ActiveMQ \
             has one, and everybody has a copy); make a store with `keytool -genkeypair -keyalg RSA \
             -keysize 3072 -validity 365 -alias broker -dname CN=HOST -ext san=dns:HOST -keystore \
             broker.p12`, name it here, and give clients the certificate from `keytool -exportcert \
             -rfc -alias broker -keystore broker.p12`"
        )));
    }
    Err(Flaw::other(
        "has a kind of key that is not supported; use RSA of 2048 to 4096 bits, EC on P-256 or \
         P-384, or Ed25519",
    ))
}

fn is_key_of(key: &dyn SigningKey, certificate: &Certificate) -> bool {
    let public = key.public_key().and_then(|it| PublicKey::read(&mut Reader(&it)).ok());
    public.is_some_and(|it| it.bits == certificate.key.bits)
}

/// The secret number of an elliptic-curve key (RFC 5915).
fn scalar_of<'a>(key: &'a PrivateKeyDer<'_>) -> Parsed<&'a [u8]> {
    let mut fields = Reader(key.secret_der()).enter(SEQUENCE)?;
    fields.item(INTEGER)?;
    if let PrivateKeyDer::Pkcs8(_) = key {
        if fields.identified()?.0 != ELLIPTIC_CURVE {
            return Err(Flaw::Damaged);
        }
        fields = fields.enter(OCTETS)?.enter(SEQUENCE)?;
        fields.item(INTEGER)?;
    }
    fields.bytes(OCTETS)
}

/// Java leaves the public half out of such a key, and ring needs it. It checks that they match.
fn on_curve(scalar: &[u8], point: &[u8]) -> Option<Arc<dyn SigningKey>> {
    let scalar = &scalar[scalar.iter().take_while(|it| **it == 0).count()..];
    let padding = vec![0; (point.len() / 2).checked_sub(scalar.len())?];
    let fields = [
        der::encode(INTEGER, &[1]),
        der::encode(OCTETS, &[&padding, scalar].concat()),
        der::encode(der::FIELD_0 + 1, &der::encode(BITS, &[&[0], point].concat())),
    ];
    any_supported_type(&PrivateKeyDer::Sec1(der::encode(SEQUENCE, &fields.concat()).into())).ok()
}
