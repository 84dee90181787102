//! `[login.jwt]`.

use std::time::Duration;

use ferrymq_login::{KeySource, ProviderSettings, TokenSettings};

use super::security::secret;
use super::{Document, Value};

pub(super) fn write(out: &mut Document, settings: &TokenSettings) {
    let TokenSettings {
        keys,
        issuer,
        audiences,
        user_claims,
        role_claims,
        role_mapping,
        required_claims,
        clock_skew,
    } = settings;
    let (usual, none) = (TokenSettings::default(), || Value::list([""; 0]));
    out.table("login.jwt");
    out.key("issuer", issuer);
    out.key("audience", Value::list(audiences));
    out.setting("user_claim", Value::list(user_claims), Value::list(&usual.user_claims));
    out.changed("roles_claim", Value::list(role_claims), none());
    let pairs = Vec::from_iter(role_mapping.iter().map(|(from, to)| format!("{from}={to}")));
    out.changed("role_mapping", Value::list(&pairs), none());
    out.changed("required_claims", Value::list(required_claims), none());
    time(out, "clock_skew_ms", *clock_skew, usual.clock_skew);
    match keys {
        KeySource::File(path) => out.key("keys_file", path.as_path()),
        KeySource::Secret(text) => secret(out, "secret", text),
        KeySource::Provider(ProviderSettings {
            url,
            trust_store,
            refresh_period,
            retry_pause,
            timeout,
        }) => {
            let usual = ProviderSettings::default();
            out.optional("keys_url", url.as_ref());
            out.optional("trust_store", trust_store.as_deref());
            time(out, "refresh_period_ms", *refresh_period, usual.refresh_period);
            time(out, "retry_pause_ms", *retry_pause, usual.retry_pause);
            time(out, "timeout_ms", *timeout, usual.timeout);
        }
    }
}

fn time(out: &mut Document, key: &str, time: Duration, usual: Duration) {
    out.setting(key, time.as_millis() as u64, usual.as_millis() as u64);
}
