//! Any kind of store as PEM, for a library that reads nothing else.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_uri::Secret;
use rustls::pki_types::PrivateKeyDer;

use crate::TlsError;
use crate::certificate::Certificate;
use crate::error::{Flaw, Parsed};
use crate::renewing::Notes;
use crate::stores::{self, Key, KeyEntry};

const MAX_KEY_BYTES: u64 = 1 << 20;

pub fn authorities(path: &Path, password: Option<&Secret>) -> Result<String, TlsError> {
    let listed = certificates_in(path, password);
    listed.map(|it| certificates(&it)).map_err(|flaw| TlsError::in_file("trust store", path, flaw))
}

/// The certificates and their key. Without a `certificate_file`, the key's file has both.
pub fn identity(
    key_file: &Path,
    certificate_file: Option<&Path>,
    password: Option<&Secret>,
) -> Result<(String, Secret), TlsError> {
    let blame = |flaw| TlsError::in_file("key store", key_file, flaw);
    let KeyEntry { key, mut chain, .. } = first_key(key_file, password).map_err(blame)?;
    if let Some(path) = certificate_file {
        let listed = certificates_in(path, password);
        chain = listed.map_err(|flaw| TlsError::in_file("certificate file", path, flaw))?;
    }
    if chain.is_empty() {
        return Err(blame(Flaw::other("has no certificate; name the file that has it")));
    }
    let key = key.open(password.map(Secret::expose)).map_err(blame)?;
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    Ok((certificates(&chain), block(label, key.secret_der()).into()))
}

fn certificates_in(path: &Path, password: Option<&Secret>) -> Parsed<Vec<Certificate>> {
    let listed = stores::load(path, None, password, &mut Notes::default())?.trusted;
    if listed.is_empty() {
        Err(Flaw::other("has no certificate; check the path"))
    } else {
        Ok(listed)
    }
}

fn first_key(path: &Path, password: Option<&Secret>) -> Parsed<KeyEntry> {
    let notes = &mut Notes::default();
    // PostgreSQL's JDBC driver takes a bare PKCS#8 key, under these names by custom.
    if path.extension().is_some_and(|it| it == "pk8" || it == "der") {
        let bytes = stores::read(path, MAX_KEY_BYTES, notes)?;
        let key = PrivateKeyDer::try_from(bytes.clone()).map_or(Key::Sealed(bytes), Key::Plain);
        return Ok(KeyEntry { alias: None, key, chain: Vec::new() });
    }
    let keys = stores::load(path, None, password, notes)?.keys;
    keys.into_iter().next().ok_or_else(|| Flaw::other("has no private key; check the path"))
}

fn certificates(all: &[Certificate]) -> String {
    all.iter().map(|it| block("CERTIFICATE", &it.der)).collect()
}

fn block(label: &str, bytes: &[u8]) -> String {
    let lines = bytes.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("-----BEGIN {label}-----\n{}-----END {label}-----\n", String::from_iter(lines))
}
