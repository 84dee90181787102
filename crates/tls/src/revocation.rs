//! Revocation lists (RFC 5280, section 5). webpki reads only those of version 2 with extensions,
//! and neither keytool nor openssl writes such a one unless told to.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use rustls::CertificateError;
use rustls::crypto::WebPkiSupportedAlgorithms;

use crate::TlsError;
use crate::certificate::{Certificate, LONG_TIME, SHORT_TIME, read_serial, read_time};
use crate::der::{INTEGER, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};
use crate::name::Name;
use crate::renewing::Notes;
use crate::stores::{self, pem};

const MAX_FILE_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub struct Revocations(Vec<List>);

#[derive(Debug)]
pub struct List {
    issuer: Name,
    next_update: Option<Timestamp>,
    serials: HashSet<Vec<u8>>,
}

pub struct Signature {
    signed: Vec<u8>,
    algorithm: Vec<u8>,
    bits: Vec<u8>,
}

impl Revocations {
    /// A list's signature is checked if its issuer is among the `trusted`.
    pub fn load(
        path: &Path,
        trusted: &[Certificate],
        algorithms: &WebPkiSupportedAlgorithms,
        notes: &mut Notes,
    ) -> Result<Self, TlsError> {
        let blame = |flaw| TlsError::in_file("revocation list", path, flaw);
        let bytes = stores::read(path, MAX_FILE_BYTES, notes).map_err(blame)?;
        let mut lists = Vec::new();
        for (list, signature) in parse(&bytes).map_err(blame)? {
            let name = &list.issuer.text;
            let mut issuers = trusted.iter().filter(|it| it.subject.is(&list.issuer)).peekable();
            if issuers.peek().is_some() && !issuers.any(|it| signature.is_by(it, algorithms)) {
                return Err(blame(Flaw::Other(format!(
                    "has no valid signature of `{name}`; get it again, signed with SHA-256 or better"
                ))));
            }
            if let Some(due) = list.next_update.filter(|_| list.is_stale()) {
                let text =
                    format!("ran out at {due}, so all that `{name}` issued is refused; renew it");
                notes.warnings.push(blame(Flaw::Other(text)).to_string());
            }
            lists.push(list);
        }
        Ok(Self(lists))
    }

    pub fn has(&self, certificate: &Certificate) -> bool {
        self.about(certificate).any(|list| list.serials.contains(&certificate.serial))
    }

    /// As in Java, a certificate needs a current list from its issuer.
    pub fn require_cover(&self, certificate: &Certificate) -> Result<(), CertificateError> {
        match self.about(certificate).map(List::is_stale).min() {
            Some(false) => Ok(()),
            Some(true) => Err(CertificateError::ExpiredRevocationList),
            None => Err(CertificateError::UnknownRevocationStatus),
        }
    }

    fn about(&self, certificate: &Certificate) -> impl Iterator<Item = &List> {
        self.0.iter().filter(|list| list.issuer.is(&certificate.issuer))
    }
}

impl List {
    fn is_stale(&self) -> bool {
        self.next_update.is_some_and(|due| due < Timestamp::now())
    }
}

impl Signature {
    fn is_by(&self, issuer: &Certificate, algorithms: &WebPkiSupportedAlgorithms) -> bool {
        algorithms.all.iter().any(|it| {
            *it.signature_alg_id() == self.algorithm
                && *it.public_key_alg_id() == issuer.key.algorithm
                && it.verify_signature(&issuer.key.bits, &self.signed, &self.bits).is_ok()
        })
    }
}

pub fn parse(bytes: &[u8]) -> Parsed<Vec<(List, Signature)>> {
    let mut lists = Vec::new();
    if bytes.first() == Some(&SEQUENCE) {
        let mut all = Reader(bytes);
        while !all.is_empty() {
            lists.push(read_list(&mut all)?);
        }
    } else {
        for (_, bytes) in pem::blocks(bytes)?.iter().filter(|(label, _)| label == "X509 CRL") {
            lists.push(read_list(&mut Reader(bytes))?);
        }
    }
    if lists.is_empty() {
        return Err(Flaw::other("holds no revocation list in PEM or DER; check the path"));
    }
    Ok(lists)
}

fn read_list(from: &mut Reader<'_>) -> Parsed<(List, Signature)> {
    let mut outer = from.enter(SEQUENCE)?;
    let signed = outer.item(SEQUENCE)?;
    let (algorithm, bits) = (outer.bytes(SEQUENCE)?.into(), outer.bits()?.into());

    let mut fields = Reader(signed.content);
    let (_version, _algorithm) = (fields.optional(INTEGER)?, fields.item(SEQUENCE)?);
    let (issuer, _issued) = (Name::read(&mut fields)?, read_time(&mut fields)?);
    let has_end = matches!(fields.0.first(), Some(&(SHORT_TIME | LONG_TIME)));
    let next_update = has_end.then(|| read_time(&mut fields)).transpose()?;
    let mut entries = Reader(fields.optional(SEQUENCE)?.map_or(&[], |it| it.content));
    let mut serials = HashSet::new();
    while !entries.is_empty() {
        serials.insert(read_serial(&mut entries.enter(SEQUENCE)?)?);
    }
    let signature = Signature { signed: signed.whole.into(), algorithm, bits };
    Ok((List { issuer, next_update, serials }, signature))
}
