//! What an operator can set on bearer tokens.

use std::path::PathBuf;
use std::time::Duration;

use ferrymq_uri::Secret;

/// Among the audiences, it lets a token name any or none.
pub const ANY_AUDIENCE: &str = "*";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenSettings {
    pub keys: KeySource,
    pub issuer: String,
    /// A token must name one of them.
    pub audiences: Vec<String>,
    /// Paths with dots. The first that the token has is the user's name.
    pub user_claims: Vec<String>,
    pub role_claims: Vec<String>,
    /// A role in the token, and what it is called here.
    pub role_mapping: Vec<(String, String)>,
    /// Besides `iss` and `exp`.
    pub required_claims: Vec<String>,
    pub clock_skew: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeySource {
    /// A JWK set, or PEM. It is read again whenever it has changed.
    File(PathBuf),
    Secret(Secret),
    Provider(ProviderSettings),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProviderSettings {
    /// Of a JWK set. Without one, the issuer's OpenID Connect metadata name it.
    pub url: Option<String>,
    /// Otherwise the system's authorities are trusted.
    pub trust_store: Option<PathBuf>,
    pub refresh_period: Duration,
    /// The least time between two fetches, after a failure or for a key that is not known.
    pub retry_pause: Duration,
    pub timeout: Duration,
}

impl Default for TokenSettings {
    fn default() -> Self {
        Self {
            keys: KeySource::Provider(ProviderSettings::default()),
            issuer: String::new(),
            audiences: Vec::new(),
            user_claims: vec!["sub".to_owned()],
            role_claims: Vec::new(),
            role_mapping: Vec::new(),
            required_claims: Vec::new(),
            clock_skew: Duration::from_secs(60),
        }
    }
}

impl Default for ProviderSettings {
    fn default() -> Self {
        Self {
            url: None,
            trust_store: None,
            refresh_period: Duration::from_secs(3600),
            retry_pause: Duration::from_secs(30),
            timeout: Duration::from_secs(5),
        }
    }
}

impl TokenSettings {
    pub fn keys_file(&self) -> Option<&PathBuf> {
        match &self.keys {
            KeySource::File(path) => Some(path),
            _ => None,
        }
    }

    pub fn path_mut(&mut self) -> Option<&mut PathBuf> {
        match &mut self.keys {
            KeySource::File(path) => Some(path),
            KeySource::Secret(_) => None,
            KeySource::Provider(provider) => provider.trust_store.as_mut(),
        }
    }

    /// What an operator should know of how its keys travel.
    pub fn warning(&self) -> Option<&'static str> {
        let KeySource::Provider(provider) = &self.keys else { return None };
        let url = super::fetch::Url::parse(provider.url.as_ref().unwrap_or(&self.issuer)).ok()?;
        (!url.has_tls && !url.is_loopback()).then_some(
            "the keys for tokens come by plain HTTP, so whoever is on that path can log in as \
             anyone; use https://",
        )
    }
}
