//! PKCS#12 (RFC 7292): parts that may be encrypted, each a list of bags with a key or a certificate.

use rustls::pki_types::PrivateKeyDer;

use super::{Contents, Key, KeyEntry, decrypt};
use crate::certificate::Certificate;
use crate::der::{self, FIELD_0, INTEGER, Reader, SEQUENCE, SET};
use crate::error::{Flaw, Parsed};

const DATA: &str = "1.2.840.113549.1.7.1";
const ENCRYPTED_DATA: &str = "1.2.840.113549.1.7.6";
const KEY_BAG: &str = "1.2.840.113549.1.12.10.1.1";
const SEALED_KEY_BAG: &str = "1.2.840.113549.1.12.10.1.2";
const CERTIFICATE_BAG: &str = "1.2.840.113549.1.12.10.1.3";
const ALIAS: &str = "1.2.840.113549.1.9.20";
const KEY_ID: &str = "1.2.840.113549.1.9.21";
/// How Java marks a trusted entry.
const TRUSTED_USAGE: &str = "2.16.840.1.113894.746875.1.1";
/// Each may cost a derivation of a key. Stores have two.
const MAX_PARTS: usize = 16;
const MAX_CHAIN: usize = 10;

#[derive(Default)]
struct Attributes {
    alias: Option<String>,
    /// A key shares it with its certificate.
    key_id: Option<Vec<u8>>,
    is_trusted: bool,
}

#[derive(Default)]
struct Bags {
    keys: Vec<(Key, Attributes)>,
    certificates: Vec<(Certificate, Attributes)>,
}

pub fn parse(bytes: &[u8], password: Option<&str>) -> Parsed<Contents> {
    let mut store = Reader(bytes).enter(SEQUENCE)?;
    store.item(INTEGER)?;
    let body = open_part(&mut store, None)?;
    if let (Some(mac), Some(password)) = (store.optional(SEQUENCE)?, password) {
        decrypt::verify_mac(Reader(mac.content), &body, password)?;
    }
    let (mut parts, mut bags) = (Reader(&body).enter(SEQUENCE)?, Bags::default());
    for _ in 0..MAX_PARTS {
        if parts.is_empty() {
            return bags.into_contents();
        }
        bags.read(&open_part(&mut parts, password)?)?;
    }
    Err(Flaw::Other(format!("has {MAX_PARTS} parts or more; export it again")))
}

fn open_part(from: &mut Reader<'_>, password: Option<&str>) -> Parsed<Vec<u8>> {
    let (kind, mut rest) = from.identified()?;
    let mut content = rest.enter(FIELD_0)?;
    match kind.as_str() {
        DATA => Ok(content.octets()?.into()),
        ENCRYPTED_DATA => {
            let mut envelope = content.enter(SEQUENCE)?;
            envelope.item(INTEGER)?;
            let (_, mut sealed) = envelope.identified()?;
            decrypt::decrypt(sealed.identified()?, &sealed.octets()?, password)
        }
        other => Err(decrypt::unsupported(other)),
    }
}

impl Bags {
    fn read(&mut self, part: &[u8]) -> Parsed<()> {
        let mut bags = Reader(part).enter(SEQUENCE)?;
        while !bags.is_empty() {
            let (kind, mut bag) = bags.identified()?;
            let (value, attributes) = (bag.bytes(FIELD_0)?, read_attributes(bag)?);
            match kind.as_str() {
                KEY_BAG => {
                    let key = PrivateKeyDer::Pkcs8(value.to_vec().into());
                    self.keys.push((Key::Plain(key), attributes));
                }
                SEALED_KEY_BAG => self.keys.push((Key::Sealed(value.into()), attributes)),
                CERTIFICATE_BAG => {
                    let bytes = Reader(value).identified()?.1.enter(FIELD_0)?.octets()?;
                    self.certificates.push((Certificate::parse(&bytes)?, attributes));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn into_contents(self) -> Parsed<Contents> {
        let Self { keys, certificates } = self;
        // Java trusts what is marked, and a key's own certificate but not its issuers. A store
        // with neither is another tool's list of authorities.
        let is_bare_list = keys.is_empty() && !certificates.iter().any(|(_, it)| it.is_trusted);
        let trusted = certificates.iter().filter(|(_, it)| is_bare_list || it.is_trusted);
        let trusted = trusted.map(|(it, _)| it.clone()).collect();
        let mut contents = Contents { keys: Vec::new(), trusted };
        for (key, Attributes { alias, key_id, .. }) in keys {
            let own = certificates.iter().find(|(_, it)| it.key_id == key_id);
            let own = own.or(certificates.first()).map(|(it, _)| it);
            let issuer_of = |child: &&Certificate| {
                let mut all = certificates.iter().map(|(it, _)| it);
                let issuer = all.find(|it| it.subject.is(&child.issuer));
                issuer.filter(|_| !child.subject.is(&child.issuer))
            };
            let chain = std::iter::successors(own, issuer_of).take(MAX_CHAIN).cloned().collect();
            contents.trusted.extend(own.cloned());
            contents.add_key(KeyEntry { alias, key, chain })?;
        }
        Ok(contents)
    }
}

fn read_attributes(mut bag: Reader<'_>) -> Parsed<Attributes> {
    let mut attributes = Attributes::default();
    let mut list = Reader(bag.optional(SET)?.map_or(&[], |it| it.content));
    while !list.is_empty() {
        let (kind, mut rest) = list.identified()?;
        let mut values = rest.enter(SET)?;
        match kind.as_str() {
            ALIAS => attributes.alias = Some(der::from_utf16(&values.octets()?)?),
            KEY_ID => attributes.key_id = Some(values.octets()?.into()),
            TRUSTED_USAGE => attributes.is_trusted = true,
            _ => {}
        }
    }
    Ok(attributes)
}
