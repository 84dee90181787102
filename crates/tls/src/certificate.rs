//! The fields of a certificate that choose it, name it and date it. None of this verifies it.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rustls::pki_types::CertificateDer;

use crate::der::{FIELD_0, INTEGER, Reader, SEQUENCE};
use crate::error::{Flaw, Parsed};
use crate::name::Name;

pub const SHORT_TIME: u8 = 0x17;
pub const LONG_TIME: u8 = 0x18;
const EXTENSIONS: u8 = 0xa3;
const ALTERNATIVE_NAMES: &str = "2.5.29.17";
const DNS_NAME: u8 = 0x82;

#[derive(Debug, Clone)]
pub struct Certificate {
    pub der: CertificateDer<'static>,
    pub is_version_1: bool,
    pub serial: Vec<u8>,
    pub issuer: Name,
    pub subject: Name,
    pub key: PublicKey,
    pub has_dns_names: bool,
    valid_from: Timestamp,
    valid_until: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicKey {
    pub algorithm: Vec<u8>,
    pub bits: Vec<u8>,
}

impl PublicKey {
    pub fn read(from: &mut Reader<'_>) -> Parsed<Self> {
        let mut key = from.enter(SEQUENCE)?;
        Ok(Self { algorithm: key.bytes(SEQUENCE)?.into(), bits: key.bits()?.into() })
    }
}

impl Certificate {
    pub fn parse(bytes: &[u8]) -> Parsed<Self> {
        let outer = Reader(bytes).item(SEQUENCE)?;
        let mut fields = Reader(outer.content).enter(SEQUENCE)?;
        let is_version_1 = fields.optional(FIELD_0)?.is_none();
        let serial = read_serial(&mut fields)?;
        fields.item(SEQUENCE)?;
        let issuer = Name::read(&mut fields)?;
        let mut validity = fields.enter(SEQUENCE)?;
        Ok(Self {
            der: outer.whole.to_vec().into(),
            is_version_1,
            serial,
            issuer,
            valid_from: read_time(&mut validity)?,
            valid_until: read_time(&mut validity)?,
            subject: Name::read(&mut fields)?,
            key: PublicKey::read(&mut fields)?,
            has_dns_names: has_dns_names(fields)?,
        })
    }

    /// Completes "it …" if it is not valid now.
    pub fn lapse(&self) -> Option<String> {
        let (now, Self { valid_from, valid_until, .. }) = (Timestamp::now(), self);
        if now < *valid_from {
            return Some(format!("is not valid before {valid_from}"));
        }
        (now > *valid_until).then(|| format!("expired at {valid_until}"))
    }
}

fn has_dns_names(mut fields: Reader<'_>) -> Parsed<bool> {
    while !fields.is_empty() {
        let field = fields.any()?;
        if field.tag != EXTENSIONS {
            continue;
        }
        let mut extensions = Reader(field.content).enter(SEQUENCE)?;
        while !extensions.is_empty() {
            let (oid, mut extension) = extensions.identified()?;
            if oid == ALTERNATIVE_NAMES {
                let _is_critical = extension.optional(0x01)?;
                let mut names = extension.enter(crate::der::OCTETS)?.enter(SEQUENCE)?;
                return Ok(std::iter::from_fn(|| names.any().ok()).any(|it| it.tag == DNS_NAME));
            }
        }
    }
    Ok(false)
}

/// Without leading zeros, which not every tool writes alike.
pub fn read_serial(from: &mut Reader<'_>) -> Parsed<Vec<u8>> {
    Ok(from.bytes(INTEGER)?.iter().copied().skip_while(|it| *it == 0).collect())
}

/// RFC 5280, section 4.1.2.5.
pub fn read_time(from: &mut Reader<'_>) -> Parsed<Timestamp> {
    let item = from.any()?;
    let century: &[u8] = match (item.tag, item.content.first()) {
        (SHORT_TIME, Some(b'5'..)) => b"19",
        (SHORT_TIME, _) => b"20",
        (LONG_TIME, _) => b"",
        _ => return Err(Flaw::Damaged),
    };
    let time = DateTime::strptime("%Y%m%d%H%M%SZ", [century, item.content].concat());
    // The last day of 9999, which means "for ever", is past the last instant that there is.
    let time = time.map_err(|_| Flaw::Damaged)?;
    Ok(TimeZone::UTC.to_timestamp(time).unwrap_or(Timestamp::MAX))
}
