//! PEM (RFC 7468), and Artemis's PEMCFG: a properties file that names PEM files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivateKeyDer;

use super::{Contents, Key, KeyEntry};
use crate::certificate::Certificate;
use crate::error::{Flaw, Parsed};
use crate::locate;

const BEGIN: &str = "-----BEGIN ";
const MAX_SOURCES: usize = 16;

pub fn is_pem(bytes: &[u8]) -> bool {
    bytes.windows(BEGIN.len()).any(|it| it == BEGIN.as_bytes())
}

/// Each block's label and bytes. Text between the blocks is ignored.
pub fn blocks(bytes: &[u8]) -> Parsed<Vec<(String, Vec<u8>)>> {
    let block = |text: &str| {
        let (label, rest) = text.split_once("-----").ok_or(Flaw::Damaged)?;
        let (body, _) = rest.split_once("-----END ").ok_or(Flaw::Damaged)?;
        if body.contains("Proc-Type:") {
            return Err(Flaw::other(
                "has a key in OpenSSL's old encryption, which is not supported; convert it with: \
                 openssl pkcs8 -topk8 -in OLD.pem -out NEW.pem",
            ));
        }
        let bytes = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>());
        Ok((label.to_owned(), bytes.map_err(|_| Flaw::Damaged)?))
    };
    String::from_utf8_lossy(bytes).split(BEGIN).skip(1).map(block).collect()
}

pub fn parse(bytes: &[u8]) -> Parsed<Contents> {
    let (mut keys, mut trusted) = (Vec::new(), Vec::new());
    for (label, bytes) in blocks(bytes)? {
        match label.as_str() {
            "CERTIFICATE" | "X509 CERTIFICATE" => trusted.push(Certificate::parse(&bytes)?),
            "PRIVATE KEY" => keys.push(Key::Plain(PrivateKeyDer::Pkcs8(bytes.into()))),
            "RSA PRIVATE KEY" => keys.push(Key::Plain(PrivateKeyDer::Pkcs1(bytes.into()))),
            "EC PRIVATE KEY" => keys.push(Key::Plain(PrivateKeyDer::Sec1(bytes.into()))),
            "ENCRYPTED PRIVATE KEY" => keys.push(Key::Sealed(bytes)),
            _ => {}
        }
    }
    if keys.len() > 1 {
        return Err(Flaw::other("has several private keys; keep one"));
    }
    let entry = |key| KeyEntry { alias: None, key, chain: trusted.clone() };
    Ok(Contents { keys: keys.into_iter().map(entry).collect(), trusted })
}

/// The files that a PEMCFG file at `path` names, and none for any other kind of file.
pub fn sources(bytes: &[u8], path: &Path) -> Vec<PathBuf> {
    let source = |line: &str| {
        let (_, value) = line.trim().strip_prefix("source.")?.split_once(['=', ':'])?;
        Some(locate(&value.replace("\\:", ":"), path.parent()?))
    };
    str::from_utf8(bytes).unwrap_or("").lines().filter_map(source).take(MAX_SOURCES).collect()
}
