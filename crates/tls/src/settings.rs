//! What can be set about TLS, at either end.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ferrymq_uri::Secret;
use rustls::crypto::CryptoProvider;
use rustls::{SupportedCipherSuite, SupportedProtocolVersion};

use crate::TlsError;

/// The files, which a broker's listeners usually share.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stores {
    pub key_store: Option<PathBuf>,
    pub key_store_password: Option<Secret>,
    /// A PEM file with the key, if the key store has only its certificates.
    pub private_key: Option<PathBuf>,
    /// If it is not the store's.
    pub key_password: Option<Secret>,
    pub key_alias: Option<String>,
    pub trust_store: Option<PathBuf>,
    pub trust_store_password: Option<Secret>,
    pub revocation_list: Option<PathBuf>,
}

impl Stores {
    /// A store that is named here takes nothing from the one in `shared`.
    pub fn fall_back_on(&mut self, shared: &Self) {
        fn fill<T: Clone>(own: &mut Option<T>, shared: &Option<T>) {
            *own = own.take().or_else(|| shared.clone());
        }
        if self.key_store.is_none() {
            fill(&mut self.key_store, &shared.key_store);
            fill(&mut self.key_store_password, &shared.key_store_password);
            fill(&mut self.private_key, &shared.private_key);
            fill(&mut self.key_password, &shared.key_password);
            fill(&mut self.key_alias, &shared.key_alias);
        }
        if self.trust_store.is_none() {
            fill(&mut self.trust_store, &shared.trust_store);
            fill(&mut self.trust_store_password, &shared.trust_store_password);
            fill(&mut self.revocation_list, &shared.revocation_list);
        }
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { key_store, private_key, trust_store, revocation_list, .. } = self;
        [key_store, private_key, trust_store, revocation_list].into_iter().flatten()
    }
}

/// Finds a file as both ActiveMQs do: by a `file:` URL, in the working directory, or on the class
/// path, for which `directory` stands.
pub fn locate(name: &str, directory: &Path) -> PathBuf {
    let name = name.trim();
    if let Some(resource) = name.strip_prefix("classpath:") {
        return directory.join(resource.trim_start_matches('/'));
    }
    let url = name.strip_prefix("file://").or(name.strip_prefix("file:"));
    let path = PathBuf::from(url.map_or(name.to_owned(), |it| it.replace("%20", " ")));
    if path.exists() { path } else { directory.join(path) }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ClientAuth {
    #[default]
    Off,
    /// A client may show no certificate, but not a bad one.
    Wanted,
    Needed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TlsSettings {
    pub stores: Stores,
    pub client_auth: ClientAuth,
    /// By Java's names. Empty is all.
    pub protocols: Vec<String>,
    pub cipher_suites: Vec<String>,
    pub handshake_limit: Duration,
    pub(crate) verifies_host: bool,
    pub(crate) trusts_all: bool,
    /// What a client asks for and verifies, in place of the host that it dials.
    pub(crate) server_name: Option<String>,
}

impl Default for TlsSettings {
    fn default() -> Self {
        Self {
            stores: Stores::default(),
            client_auth: ClientAuth::Off,
            protocols: Vec::new(),
            cipher_suites: Vec::new(),
            handshake_limit: Duration::from_secs(10),
            verifies_host: true,
            trusts_all: false,
            server_name: None,
        }
    }
}

type Versions = Vec<&'static SupportedProtocolVersion>;

impl TlsSettings {
    pub(crate) fn cryptography(&self) -> Result<(Arc<CryptoProvider>, Versions), TlsError> {
        let allows = |names: &[String], name| names.is_empty() || names.contains(&name);
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the easiest to build"
        )]
        let mut provider = rustls::crypto::ring::default_provider();
        provider.cipher_suites.retain(|suite| {
            allows(&self.cipher_suites, suite_name(suite))
                && allows(&self.protocols, version_name(suite.version()))
        });
        let is_used =
            |version: &_| provider.cipher_suites.iter().any(|it| it.version() == *version);
        let versions: Versions = rustls::ALL_VERSIONS.iter().copied().filter(is_used).collect();
        if versions.is_empty() {
            return Err(TlsError::new(
                "none of enabledCipherSuites is for a version in enabledProtocols; add one",
            ));
        }
        Ok((Arc::new(provider), versions))
    }
}

pub(crate) fn suite_name(suite: &SupportedCipherSuite) -> String {
    format!("{:?}", suite.suite()).replace("TLS13_", "TLS_")
}

pub(crate) fn version_name(version: &SupportedProtocolVersion) -> String {
    format!("{:?}", version.version).replace('_', ".")
}
