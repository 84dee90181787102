//! The settings of bearer tokens, as `ferrymq.toml` and Artemis's `OIDCLoginModule` share them.

use std::path::Path;
use std::time::Duration;

use ferrymq_login::{ANY_AUDIENCE, KeySource, ProviderSettings, TokenSettings, UserSource};

use super::jaas::{DEBUG, Options, Table};
use super::names;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::setting::{Outcome, Setting};

const DAY_MS: u64 = 86_400_000;

#[derive(Default)]
pub(crate) struct TokenDraft {
    pub settings: TokenSettings,
    pub provider: ProviderSettings,
    /// A file or a secret, in place of the provider.
    pub keys: Option<KeySource>,
    /// These replace the default, if there are any.
    pub user_claims: Vec<String>,
    required_claims: Option<Vec<String>>,
}

impl TokenDraft {
    /// Relative paths start at `directory`.
    pub fn finish(self, directory: &Path) -> UserSource {
        let keys = self.keys.unwrap_or(KeySource::Provider(self.provider));
        let mut settings = TokenSettings { keys, ..self.settings };
        settings.path_mut().into_iter().for_each(|path| *path = directory.join(&path));
        if !self.user_claims.is_empty() {
            settings.user_claims = self.user_claims;
        }
        UserSource::Tokens(Box::new(settings))
    }

    pub fn map_role(&mut self, pair: &Setting) -> Outcome {
        let parts = pair.line_of_text()?.split_once('=').map(|(from, to)| (from.trim(), to.trim()));
        let parts = parts.filter(|(from, to)| !from.is_empty() && !to.is_empty());
        let (from, to) =
            parts.ok_or_else(|| pair.invalid("is no pair; write ROLE IN TOKEN=ROLE"))?;
        self.settings.role_mapping.retain(|(earlier, _)| earlier != from);
        self.settings.role_mapping.push((from.to_owned(), to.to_owned()));
        Ok(())
    }
}

/// From `least` units to a day, of which a unit has `unit_ms`.
pub(crate) fn set_time(to: &mut Duration, time: &Setting, least: u64, unit_ms: u64) -> Outcome {
    time.integer(least..=DAY_MS / unit_ms).map(|it| *to = Duration::from_millis(it * unit_ms))
}

pub(super) const OIDC: Table = &[
    (
        "provider",
        Applied(|to, s, _| s.line_of_text().map(|it| to.tokens.settings.issuer = it.into())),
    ),
    ("audience", Applied(|to, s, _| audiences(s).map(|it| to.tokens.settings.audiences = it))),
    ("identityPaths", Applied(|to, s, _| names(s).map(|it| to.tokens.user_claims = it))),
    ("rolesPaths", Applied(|to, s, _| names(s).map(|it| to.tokens.settings.role_claims = it))),
    (
        "roleMapping",
        Applied(|to, s, _| {
            names(s)?.iter().try_for_each(|text| to.tokens.map_role(&Setting { text, ..*s }))
        }),
    ),
    ("requiredClaims", Applied(|to, s, _| names(s).map(|it| to.tokens.required_claims = Some(it)))),
    ("maxClockSkew", Applied(|to, s, _| set_time(&mut to.tokens.settings.clock_skew, s, 0, 1000))),
    (
        "cacheKeysSeconds",
        Applied(|to, s, _| set_time(&mut to.tokens.provider.refresh_period, s, 1, 1000)),
    ),
    (
        "metadataRetrySeconds",
        Applied(|to, s, _| set_time(&mut to.tokens.provider.retry_pause, s, 1, 1000)),
    ),
    ("httpTimeout", Applied(|to, s, _| set_time(&mut to.tokens.provider.timeout, s, 1, 1))),
    (
        "caCertificate",
        Applied(|to, s, _| {
            let path = s.path()?;
            to.tokens.provider.trust_store = Some(std::path::absolute(&path).unwrap_or(path));
            Ok(())
        }),
    ),
    ("allowPlainJWT", Applied(|_, s, _| s.require(false, "would let anyone write a token"))),
    ("requireOAuth2MTLS", Applied(|_, s, _| s.require(false, "is not supported yet"))),
    ("tlsVersion", NotNeeded("the newest that the provider has of TLS 1.2 and 1.3 is used")),
    ("userPrincipalClass rolePrincipalClass", NotNeeded("it names a Java class")),
    DEBUG,
];

fn audiences(list: &Setting) -> Result<Vec<String>, String> {
    let audiences = names(list)?;
    match audiences.iter().any(|it| it == ANY_AUDIENCE) {
        true => Err(list.invalid("has `*`, which here would be every audience; remove it")),
        false => Ok(audiences),
    }
}

pub(super) fn finish_oidc(options: Options) -> Result<UserSource, &'static str> {
    let mut draft = options.tokens;
    let settings = &mut draft.settings;
    if settings.issuer.is_empty() {
        return Err("the module names no `provider`; add the issuer's URL");
    } else if settings.audiences.is_empty() {
        settings.audiences.push(ANY_AUDIENCE.to_owned());
    }
    let usual = || ["aud", "sub", "azp"].map(str::to_owned).into();
    settings.required_claims = draft.required_claims.take().unwrap_or_else(usual);
    Ok(draft.finish(Path::new("")))
}
