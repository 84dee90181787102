//! What puts the console, and so the admin port, under TLS: the keys of `jetty-spring.properties`,
//! which are also the properties of an `SslContextFactory` in `jetty.xml`.

use std::path::Path;

use ferrymq_tls::{ClientAuth, TlsSettings};
use ferrymq_uri::Secret;

use crate::diagnostics::Report;
use crate::properties::Property;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{self, REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::tls::{check_type, set_alias, set_path};

const PREFIX: &str = "jetty.sslContext.";

pub(super) const KEYS: &Rules<Apply<TlsSettings>> = &[
    ("keyStorePath", Applied(|to, s, _| set_path(&mut to.stores.key_store, s))),
    ("keyStorePassword", Applied(|to, s, _| password(&mut to.stores.key_store_password, s))),
    ("keyManagerPassword", Applied(|to, s, _| password(&mut to.stores.key_password, s))),
    ("alias certAlias", Applied(|to, s, r| set_alias(&mut to.stores, s, r))),
    ("trustStorePath", Applied(|to, s, _| set_path(&mut to.stores.trust_store, s))),
    ("trustStorePassword", Applied(|to, s, _| password(&mut to.stores.trust_store_password, s))),
    ("keyStoreType trustStoreType", Applied(check_type)),
    ("needClientAuth", Applied(|to, s, _| ask(to, ClientAuth::Needed, s))),
    ("wantClientAuth", Applied(|to, s, _| ask(to, ClientAuth::Wanted, s))),
    ("sniRequired", Applied(|_, s, _| s.require(false, "is not supported yet"))),
    (
        "provider keyStoreProvider trustStoreProvider useCipherSuitesOrder sslSessionCacheSize
         sslSessionTimeout sessionCachingEnabled renegotiationAllowed renegotiationLimit protocol
         secureRandomAlgorithm keyManagerFactoryAlgorithm trustManagerFactoryAlgorithm",
        NotNeeded("it tunes the JVM's TLS"),
    ),
    (
        "includeProtocols excludeProtocols includeCipherSuites excludeCipherSuites
         endpointIdentificationAlgorithm validateCertificates validatePeerCertificates",
        NotYet(REMOVE_IT),
    ),
];

/// Paths start at `base`, the directory above `conf`.
pub(crate) fn read(properties: &[Property], base: &Path, report: &mut Report) -> TlsSettings {
    let mut tls = TlsSettings::default();
    for property in properties {
        let Some(key) = property.name.strip_prefix(PREFIX) else { continue };
        let thing = crate::diagnostics::quote(key);
        if let Some(apply) = rules::decide(KEYS, key, &thing, property.at, report) {
            property.setting().apply(apply, &mut tls, report);
        }
    }
    tls.stores.paths_mut().for_each(|path| *path = base.join(&path));
    tls
}

fn ask(tls: &mut TlsSettings, level: ClientAuth, switch: &Setting) -> Outcome {
    if switch.boolean()? && tls.client_auth != ClientAuth::Needed {
        tls.client_auth = level;
    }
    Ok(())
}

fn password(target: &mut Option<Secret>, password: &Setting) -> Outcome {
    let text = match password.text.strip_prefix("OBF:") {
        Some(obscured) => reveal(obscured),
        None => Some(password.text.to_owned()),
    };
    let problem =
        || format!("`{}` is no valid OBF: text; write the password itself", password.name);
    *target = Some(Secret::new(text.ok_or_else(problem)?));
    Ok(())
}

/// Each byte is four digits of base 36. They hold its sum with, and its difference from, another
/// byte, each raised by 127. After a `U` they hold the byte itself, in their upper half.
pub(super) fn reveal(mut obscured: &str) -> Option<String> {
    let mut bytes = Vec::new();
    while !obscured.is_empty() {
        let plain = obscured.strip_prefix('U');
        let (digits, rest) = plain.unwrap_or(obscured).split_at_checked(4)?;
        let number = u32::from_str_radix(digits, 36).ok()?;
        let (high, low) = (number >> 8, number & 0xff);
        bytes.push(if plain.is_some() { high } else { (high + low).checked_sub(254)? / 2 } as u8);
        obscured = rest;
    }
    String::from_utf8(bytes).ok()
}
