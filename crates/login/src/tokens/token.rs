//! A signed token in its compact form (RFC 7515 and 7519), and what its claims grant.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Map, Value};

use super::{ANY_AUDIENCE, TokenSettings};

/// It fits every protocol's login, of which STOMP's is the tightest, with 10 KiB for a header.
const MAX_TOKEN_BYTES: usize = 10_000;
pub(crate) const OTHER_ISSUER: &str = "its token is from another issuer";
const MAX_NAME_BYTES: usize = 4096;
/// The end of the year 9999. A later time would overflow.
const LAST_SECOND: f64 = 253_402_300_799.0;

type Object = Map<String, Value>;

/// Nothing in it has been verified. It has no `Debug`, since it is as good as a password.
pub(crate) struct Token<'a> {
    pub algorithm: String,
    pub key_id: Option<String>,
    pub signed: &'a [u8],
    pub signature: Vec<u8>,
    /// JSON.
    pub payload: Vec<u8>,
}

pub(crate) struct Claims(Object);

pub(crate) struct Grant {
    pub user: String,
    pub roles: Vec<String>,
    pub expires_at: SystemTime,
}

/// Whether a password is meant as a token: it has three parts, of which the first opens JSON.
pub(crate) fn is_token(password: &[u8]) -> bool {
    let opens_json = password.starts_with(b"ey") || password.starts_with(b"ew");
    opens_json && password.iter().filter(|byte| **byte == b'.').count() == 2
}

pub(crate) fn is_token_within_limit(password: &[u8]) -> bool {
    password.len() <= MAX_TOKEN_BYTES && is_token(password)
}

impl<'a> Token<'a> {
    /// Each error is a cause for the log, and quotes nothing of the token.
    pub fn parse(text: &'a [u8]) -> Result<Self, &'static str> {
        const MALFORMED: &str = "its token is not a signed JWT";
        // One that was read from a file often ends in a line break.
        let text = text.trim_ascii_end();
        let parts = Vec::from_iter(text.splitn(4, |byte| *byte == b'.'));
        let [header, payload, signature] = parts[..] else { return Err(MALFORMED) };
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).map_err(|_| MALFORMED);
        let fields: Object = serde_json::from_slice(&decode(header)?).map_err(|_| MALFORMED)?;
        if fields.contains_key("crit") {
            return Err("its token has a `crit` header, and no extension is supported");
        }
        let field = |name| fields.get(name).and_then(Value::as_str).map(str::to_owned);
        Ok(Self {
            algorithm: field("alg").ok_or(MALFORMED)?,
            key_id: field("kid"),
            signed: &text[..header.len() + 1 + payload.len()],
            signature: decode(signature)?,
            payload: decode(payload)?,
        })
    }
}

impl Claims {
    /// serde_json stops at a depth of 128.
    pub fn parse(payload: &[u8]) -> Result<Self, &'static str> {
        serde_json::from_slice(payload).map(Self).map_err(|_| "its token's claims are not JSON")
    }

    pub fn check_issuer(&self, settings: &TokenSettings) -> Result<(), &'static str> {
        let is_ours = self.0.get("iss").is_some_and(|it| *it == *settings.issuer);
        is_ours.then_some(()).ok_or(OTHER_ISSUER)
    }

    pub fn grant(&self, settings: &TokenSettings, now: SystemTime) -> Result<Grant, &'static str> {
        self.check_issuer(settings)?;
        let expires_at = self.time("exp")?.ok_or("its token has no `exp`")? + settings.clock_skew;
        if expires_at <= now {
            return Err("its token has expired");
        } else if self.time("nbf")?.is_some_and(|from| now + settings.clock_skew < from) {
            return Err("its token is not valid yet; check the clocks");
        }
        let named = self.0.get("aud").map_or(&[][..], as_list);
        let is_named = |own: &String| own == ANY_AUDIENCE || named.iter().any(|it| *it == **own);
        if !settings.audiences.iter().any(is_named) {
            return Err("its token is for another audience");
        } else if settings.required_claims.iter().any(|path| find(&self.0, path).is_none()) {
            return Err("its token lacks a required claim");
        } else if self.0.contains_key("cnf") {
            return Err("its token is bound to a key (`cnf`), which is not supported");
        }
        let mut names = settings.user_claims.iter().filter_map(|path| find(&self.0, path));
        let user = names.find_map(|it| as_list(it).first()?.as_str().filter(|it| !it.is_empty()));
        let user = user.filter(|it| it.len() <= MAX_NAME_BYTES);
        let user = user.ok_or("its token has no claim that names the user")?.to_owned();
        Ok(Grant { user, roles: self.roles(settings), expires_at })
    }

    /// A claim is a list of roles, or one text with spaces between them, as `scope` is.
    fn roles(&self, settings: &TokenSettings) -> Vec<String> {
        let mut named = Vec::new();
        for claim in settings.role_claims.iter().filter_map(|path| find(&self.0, path)) {
            match claim {
                Value::String(words) => named.extend(words.split_whitespace()),
                list => named.extend(as_list(list).iter().filter_map(Value::as_str)),
            }
        }
        let mapped = |role: &str| {
            let found = settings.role_mapping.iter().find(|(from, _)| from == role);
            found.map_or(role, |(_, to)| to).to_owned()
        };
        named.into_iter().map(mapped).collect()
    }

    fn time(&self, name: &str) -> Result<Option<SystemTime>, &'static str> {
        let read = |value: &Value| {
            let seconds = value.as_f64().ok_or("its token has a time that is no number")?;
            Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.min(LAST_SECOND) as u64))
        };
        self.0.get(name).map(read).transpose()
    }
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A name may have dots itself, as `https://example.com/roles` does, so each dot is tried.
fn find<'a>(object: &'a Object, path: &str) -> Option<&'a Value> {
    let within = |(at, _): (usize, _)| find(object.get(&path[..at])?.as_object()?, &path[at + 1..]);
    let own = object.get(path).filter(|it| !it.is_null());
    own.or_else(|| path.match_indices('.').find_map(within))
}
