//! Bearer tokens: a signed JWT in place of the password.
//!
//! A login keeps the claims and which key signed them, and never the signature. A review holds while
//! that key is still trusted, and the claims pass the settings and the time of now.

mod fetch;
mod keys;
mod provider;
mod settings;
#[cfg(test)]
mod tests;
mod token;

use std::sync::Arc;
use std::time::SystemTime;

pub(crate) use keys::KeySet;
use provider::Provider;
pub use settings::*;
use token::{Claims, Grant, Token};
pub(crate) use token::{OTHER_ISSUER, is_token, is_token_within_limit};

use crate::directory::{Stamp, read_text, shown};
use crate::password::Fingerprint;
use crate::{LoadError, UserSource};

#[derive(Clone, Default)]
pub(crate) struct TokenProof {
    verified: Option<Verified>,
    /// The earliest by the modules that have accepted it.
    pub expires_at: Option<SystemTime>,
}

/// Claims whose signature has been verified.
#[derive(Clone)]
struct Verified {
    /// As JSON, which is the smaller form.
    payload: Arc<[u8]>,
    signer: Fingerprint,
}

/// What a module has besides the keys of its file or secret.
pub(crate) struct Verifier(Option<Provider>);

impl TokenSettings {
    /// Those of its file or its secret. A provider's settings are only checked.
    pub(crate) fn own_keys(&self) -> Result<KeySet, LoadError> {
        match &self.keys {
            KeySource::File(path) => KeySet::of_file(read_text(path)?.as_bytes())
                .map_err(|cause| format!("{} {cause}", shown(path))),
            KeySource::Secret(secret) => KeySet::of_secret(secret.expose().as_bytes())
                .map_err(|cause| format!("the secret for tokens {cause}")),
            KeySource::Provider(provider) => {
                let url = fetch::Url::parse(provider.url.as_ref().unwrap_or(&self.issuer));
                let url =
                    url.map_err(|cause| format!("{cause}; say where the keys for tokens are"));
                url.and_then(|url| url.connector(provider)).map(|_| KeySet::default())
            }
        }
        .map_err(LoadError)
    }
}

impl Verifier {
    pub fn start(source: &UserSource) -> Result<Self, LoadError> {
        let UserSource::Tokens(settings) = source else { return Ok(Self(None)) };
        let KeySource::Provider(provider) = &settings.keys else { return Ok(Self(None)) };
        Ok(Self(Some(Provider::start(&settings.issuer, provider)?)))
    }

    /// It changes when a provider has withdrawn a key, as a file's does when it is written.
    pub fn stamp(&self) -> Stamp {
        self.0.iter().map(|it| Some((it.shrunk_at(), 0))).collect()
    }

    /// The user and the roles, or `None` if there is no token. Without a `password` it is a review.
    pub fn ask(
        &self,
        settings: &TokenSettings,
        own_keys: &KeySet,
        proof: &mut TokenProof,
        password: Option<&[u8]>,
    ) -> Result<Option<(String, Vec<String>)>, &'static str> {
        if let Some(text) = password.filter(|it| is_token(it)) {
            proof.verified = Some(self.verify(settings, own_keys, text)?);
        }
        let Some(verified) = &proof.verified else { return Ok(None) };
        let Grant { user, roles, expires_at } = self.grant(settings, own_keys, verified)?;
        proof.expires_at = proof.expires_at.into_iter().chain([expires_at]).min();
        Ok(Some((user, roles)))
    }

    /// It may wait for a provider's keys.
    fn verify(
        &self,
        settings: &TokenSettings,
        own_keys: &KeySet,
        text: &[u8],
    ) -> Result<Verified, &'static str> {
        let token = Token::parse(text)?;
        // First, so that the tokens of another module cause no fetch.
        Claims::parse(&token.payload)?.check_issuer(settings)?;
        let fetched = self.0.as_ref().map(Provider::keys);
        let keys = fetched.as_deref().unwrap_or(own_keys);
        let signer_among = |keys: &KeySet| keys.signer_of(&token).map(|key| key.fingerprint);
        let signer = signer_among(keys).or_else(|| {
            signer_among(&self.0.as_ref().filter(|_| !keys.knows_key_of(&token))?.newest_keys())
        });
        let signer =
            signer.ok_or("its token is not signed by a known key, in a way that fits it")?;
        Ok(Verified { payload: token.payload.into(), signer })
    }

    fn grant(
        &self,
        settings: &TokenSettings,
        own_keys: &KeySet,
        Verified { payload, signer }: &Verified,
    ) -> Result<Grant, &'static str> {
        if !self.0.as_ref().map_or_else(|| own_keys.has(signer), |it| it.keys().has(signer)) {
            return Err("the key of its token is no longer trusted");
        }
        Claims::parse(payload)?.grant(settings, SystemTime::now())
    }
}

/// Reads `bytes` as a token, as its claims and as a file of keys, for the fuzzer. It starts no
/// thread and opens nothing, and no signature stops it. Returns whether it begins with a token.
pub fn read_as_token_or_keys(bytes: &[u8]) -> bool {
    let settings = TokenSettings {
        issuer: "i".to_owned(),
        audiences: vec!["a".to_owned()],
        role_claims: vec!["scope".to_owned(), "a.b.roles".to_owned()],
        ..TokenSettings::default()
    };
    let judge = |payload: &[u8]| {
        _ = Claims::parse(payload).and_then(|it| it.grant(&settings, SystemTime::UNIX_EPOCH));
    };
    judge(bytes);
    let (text, keys) =
        bytes.split_at(bytes.iter().position(|it| *it == b' ').unwrap_or(bytes.len()));
    let keys = KeySet::of_file(keys).or_else(|_| KeySet::of_file(bytes)).unwrap_or_default();
    let Ok(token) = Token::parse(text) else { return false };
    keys.signer_of(&token);
    judge(&token.payload);
    true
}
