//! Files of keys and certificates, whose format is told by their content.

mod decrypt;
mod jks;
pub mod pem;
mod pkcs12;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ferrymq_uri::Secret;
use rustls::pki_types::PrivateKeyDer;

use crate::certificate::Certificate;
use crate::der::{INTEGER, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};
use crate::renewing::{Notes, Stamp};

const MAX_STORE_BYTES: u64 = 4 << 20;
const MAX_KEYS: usize = 256;
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];

#[derive(Default)]
pub struct Contents {
    pub keys: Vec<KeyEntry>,
    /// What it vouches for as a trust store.
    pub trusted: Vec<Certificate>,
}

pub struct KeyEntry {
    pub alias: Option<String>,
    pub key: Key,
    pub chain: Vec<Certificate>,
}

pub enum Key {
    Plain(PrivateKeyDer<'static>),
    /// An `EncryptedPrivateKeyInfo`.
    Sealed(Vec<u8>),
}

impl Key {
    pub fn open(&self, password: Option<&str>) -> Parsed<PrivateKeyDer<'static>> {
        let mut sealed = match self {
            Self::Plain(key) => return Ok(key.clone_key()),
            Self::Sealed(bytes) => Reader(bytes).enter(SEQUENCE)?,
        };
        let (scheme, data) = (sealed.identified()?, sealed.octets()?);
        let plain = match scheme.0.as_str() {
            jks::KEY_PROTECTION => jks::unseal(&data, password)?,
            _ => decrypt::decrypt(scheme, &data, password)?,
        };
        Ok(PrivateKeyDer::Pkcs8(plain.into()))
    }
}

/// With `beside`, a PEM file that has the key for these certificates.
pub fn load(
    path: &Path,
    beside: Option<&Path>,
    password: Option<&Secret>,
    notes: &mut Notes,
) -> Parsed<Contents> {
    let mut bytes = read(path, MAX_STORE_BYTES, notes)?;
    if bytes.starts_with(&JCEKS_MAGIC) {
        return Err(Flaw::Other(format!(
            "is a JCEKS store, which is not supported; convert it with: keytool -importkeystore \
             -srckeystore {} -srcstoretype JCEKS -destkeystore {} -deststoretype PKCS12",
            path.display(),
            path.with_extension("p12").display()
        )));
    }
    let mut parts: Vec<PathBuf> = pem::sources(&bytes, path);
    parts.extend(beside.map(Path::to_owned));
    for part in parts {
        let more = read(&part, MAX_STORE_BYTES, notes)
            .map_err(|flaw| Flaw::Other(format!("goes with {}, which {flaw}", part.display())))?;
        bytes.push(b'\n');
        bytes.extend(more);
    }
    parse(&bytes, password.map(Secret::expose))
}

pub fn parse(bytes: &[u8], password: Option<&str>) -> Parsed<Contents> {
    if bytes.starts_with(&jks::MAGIC) {
        return jks::parse(bytes, password);
    }
    match Reader(bytes).enter(SEQUENCE).map(|it| it.0.first().copied()) {
        Ok(Some(INTEGER)) => pkcs12::parse(bytes, password),
        _ if pem::is_pem(bytes) => pem::parse(bytes),
        Ok(_) => Ok(Contents { keys: Vec::new(), trusted: vec![Certificate::parse(bytes)?] }),
        Err(_) if bytes.is_empty() || bytes[0] == SEQUENCE => Err(Flaw::Damaged),
        Err(_) => Err(Flaw::other("is not JKS, PKCS#12 or PEM; check the path, or convert it")),
    }
}

impl Contents {
    fn add_key(&mut self, entry: KeyEntry) -> Parsed<()> {
        if self.keys.len() == MAX_KEYS {
            return Err(Flaw::Other(format!("has more than {MAX_KEYS} keys; remove some")));
        }
        self.keys.push(entry);
        Ok(())
    }
}

pub fn read(path: &Path, max_bytes: u64, notes: &mut Notes) -> Parsed<Vec<u8>> {
    // Before the read, so that a change during it is seen as one.
    notes.files.push((path.to_owned(), Stamp::of(path)));
    let mut bytes = Vec::new();
    let read = fs::metadata(path).and_then(|metadata| {
        // Opening a pipe could wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)
    });
    match read {
        Err(cause) => {
            Err(Flaw::Other(format!("cannot be read: {cause}; check the path and its permissions")))
        }
        Ok(count) if count as u64 > max_bytes => {
            Err(Flaw::Other(format!("is larger than {} MiB; check the path", max_bytes >> 20)))
        }
        Ok(_) => Ok(bytes),
    }
}
