//! The TLS options of a URI, by Classic's names and by Artemis's.

use std::path::PathBuf;
use std::time::Duration;

use ferrymq_uri::safe_text::shorten;
use ferrymq_uri::{Options, Secret, Side, Value};
use rustls::crypto::ring::ALL_CIPHER_SUITES;

use crate::settings::{suite_name, version_name};
use crate::{ClientAuth, Stores, TlsSettings};

impl TlsSettings {
    pub fn read(options: &mut Options, side: Side) -> Self {
        options.alias("transport.", "");
        // Only those that are TLS's, since an HTTP tunnel tells `socket.soTimeout` from its own.
        ["verifyHostName", "enabledProtocols", "enabledCipherSuites"]
            .into_iter()
            .for_each(|name| options.alias(&format!("socket.{name}"), name));
        let versions = rustls::ALL_VERSIONS.iter().map(|it| version_name(it)).collect();
        let suites = ALL_CIPHER_SUITES.iter().map(suite_name).collect();
        let mut it = Self {
            stores: read_stores(options),
            protocols: read_names(options, "enabledProtocols", versions),
            cipher_suites: read_names(options, "enabledCipherSuites", suites),
            ..Self::default()
        };
        options.set("sslHandshakeTimeout", &mut it.handshake_limit, |it| {
            it.integer(1..=i32::MAX as u64).map(Duration::from_millis)
        });
        options.not_needed(
            "keyStoreProvider trustStoreProvider sslProvider sslContext forceSSLParameters
             secureRandomCertficateAlgorithm keyCertificateAlgorithm trustCertificateAlgorithm",
            "it chooses among the JVM's implementations",
        );
        options.take("trustManagerFactoryPlugin", |it| {
            Err::<(), _>(it.invalid("is a Java class, and cannot run here; use a trust store"))
        });
        match side {
            Side::Listening => it.read_listening(options),
            Side::Dialling => it.read_dialling(options),
        }
        it
    }

    fn read_listening(&mut self, options: &mut Options) {
        let [needs, wants] = ["needClientAuth", "wantClientAuth"]
            .map(|name| options.take(name, |it| it.boolean()) == Some(true));
        self.client_auth = match (needs, wants) {
            (true, _) => ClientAuth::Needed,
            (false, true) => ClientAuth::Wanted,
            (false, false) => ClientAuth::Off,
        };
        options.take("verifyHost verifyHostName", |it| {
            it.require(
                false,
                "would compare a client's certificate with its address, and is not supported",
            )
        });
        options.take("trustAll", |it| it.require(false, "would let a client claim any name"));
        options.take("sniRequired sniHostCheck", |it| it.require(false, "is not supported yet"));
        options.not_yet("ocspResponderURL crcOptions", "remove it, and name a list in crlPath");
        options.not_yet("sniHost", "remove it, if a client may ask for any name");
        if options.take("sslAutoReload", |it| it.boolean()) == Some(false) {
            options.notice("sslAutoReload", "is not needed: a changed store is always read again");
        }
    }

    fn read_dialling(&mut self, options: &mut Options) {
        options.set_switch("verifyHostName verifyHost", &mut self.verifies_host);
        options.set_switch("trustAll", &mut self.trusts_all);
        if self.trusts_all {
            options.notice("trustAll", "lets anyone pose as the broker; use trustStorePath");
        }
        self.server_name = options.take("sniHost", text);
    }
}

fn text(value: &Value<'_>) -> Result<String, String> {
    match value.text.trim() {
        "" => Err(format!("`{}` is empty; give it a value, or remove it", value.name)),
        text => Ok(text.to_owned()),
    }
}

fn read_stores(options: &mut Options) -> Stores {
    for name in ["keyStoreType", "trustStoreType"] {
        options.take(name, Stores::check_type);
    }
    let [key_store, private_key, trust_store, revocation_list] =
        ["keyStorePath keyStore", "privateKeyPath", "trustStorePath trustStore", "crlPath"]
            .map(|names| options.take(names, text).map(PathBuf::from));
    let [key_store_password, key_password, trust_store_password] =
        ["keyStorePassword", "keyPassword keyStoreKeyPassword", "trustStorePassword"]
            .map(|names| options.take(names, |it| Ok(Secret::new(it.text))));
    Stores {
        key_store,
        key_store_password,
        private_key,
        key_password,
        key_alias: options.take("keyStoreAlias", text),
        trust_store,
        trust_store_password,
        revocation_list,
    }
}

impl Stores {
    /// The content tells a file's format, so this only refuses a store that is no such file.
    pub fn check_type(value: &Value<'_>) -> Result<(), String> {
        value.one_of(["JKS", "PKCS12", "PEM", "PEMCFG", "PEMCA", "JCEKS"].map(|it| (it, ())))
    }
}

/// Those of a list that are `known`. The others get a notice.
fn read_names(options: &mut Options, option: &'static str, known: Vec<String>) -> Vec<String> {
    let split = options.take(option, |value| {
        let names =
            value.text.split(',').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let (kept, lacking): (Vec<_>, Vec<_>) = names.partition(|name| known.contains(name));
        if kept.is_empty() {
            let known = known.join(", ");
            return Err(
                value.invalid(format!("names none that is supported; list some of {known}"))
            );
        }
        Ok((kept, lacking))
    });
    let (kept, lacking) = split.unwrap_or_default();
    if !lacking.is_empty() {
        let lacking: Vec<String> = lacking.iter().map(|it| shorten(it)).collect();
        let remark =
            format!("names what is not supported, and is left out: {}", lacking.join(", "));
        options.notice(option, &remark);
    }
    kept
}
