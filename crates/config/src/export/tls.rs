//! `[tls]`, and the options of a port that has stores of its own.

use std::path::PathBuf;

use ferrymq_tls::{ClientAuth, Stores, TlsSettings};
use ferrymq_transport::ListenerSettings;
use ferrymq_uri::Secret;

use super::{Document, Purpose};
use crate::listener_uri::Spelling;

/// Its key in `[tls]`, its names in a URI with the one to write first, and its value.
type Field = (&'static str, &'static [&'static str], Option<String>);

/// Those of the key store, and those of the trust store.
fn fields(stores: &Stores) -> [Vec<Field>; 2] {
    let Stores {
        key_store,
        key_store_password,
        private_key,
        key_password,
        key_alias,
        trust_store,
        trust_store_password,
        revocation_list,
    } = stores;
    let path = |it: &Option<PathBuf>| it.as_ref().map(|it| it.to_string_lossy().into_owned());
    let secret = |it: &Option<Secret>| it.as_ref().map(|it| it.expose().to_owned());
    [
        vec![
            ("key_store", &["keyStorePath", "keyStore"], path(key_store)),
            ("key_store_password", &["keyStorePassword"], secret(key_store_password)),
            ("private_key", &["privateKeyPath"], path(private_key)),
            ("key_password", &["keyPassword", "keyStoreKeyPassword"], secret(key_password)),
            ("key_alias", &["keyStoreAlias"], key_alias.clone()),
        ],
        vec![
            ("trust_store", &["trustStorePath", "trustStore"], path(trust_store)),
            ("trust_store_password", &["trustStorePassword"], secret(trust_store_password)),
            ("revocation_list", &["crlPath"], path(revocation_list)),
        ],
    ]
}

pub(super) fn write(out: &mut Document, shared: &Stores) {
    write_as(out, "tls", shared);
}

pub(super) fn write_as(out: &mut Document, table: &str, stores: &Stores) {
    out.table(table);
    for (key, _, value) in fields(stores).into_iter().flatten() {
        let is_hidden = out.purpose == Purpose::Show && key.ends_with("password");
        out.optional(key, value.as_deref().map(|it| if is_hidden { "***" } else { it }));
    }
}

/// Paths are written in full, since the dialects start a relative one in different places.
pub(super) fn spell_stores(
    out: &mut Document,
    options: &mut Spelling,
    own: &Stores,
    shared: &Stores,
) {
    for (own, shared) in fields(own).into_iter().zip(fields(shared)) {
        let is_shared = own == shared;
        for (key, names, value) in own {
            names.iter().for_each(|name| options.remove(name));
            let Some(value) = value.filter(|_| !is_shared) else { continue };
            let veiled = key.ends_with("password").then(|| out.veiling.veil(&(&value).into()));
            options.set(names[0], veiled.flatten().unwrap_or(value));
        }
    }
}

pub(super) fn admin_address(
    out: &mut Document,
    admin: &ListenerSettings,
    shared: &Stores,
) -> String {
    let Some(tls) = &admin.tls else { return admin.address.to_string() };
    let mut options = Spelling::default();
    spell_stores(out, &mut options, &tls.stores, shared);
    match tls.client_auth {
        ClientAuth::Off => {}
        ClientAuth::Wanted => options.set("wantClientAuth", true),
        ClientAuth::Needed => options.set("needClientAuth", true),
    }
    let lists = [("enabledProtocols", &tls.protocols), ("enabledCipherSuites", &tls.cipher_suites)];
    for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        options.set(name, list.join(","));
    }
    if tls.handshake_limit != TlsSettings::default().handshake_limit {
        options.set("sslHandshakeTimeout", tls.handshake_limit.as_millis());
    }
    options.after(format!("https://{}", admin.address), out.purpose == Purpose::Show)
}
