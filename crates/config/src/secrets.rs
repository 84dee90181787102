//! Passwords that a file has only masked or encrypted. Each is noted as it is read, so that a
//! converted file can have it in the same form.

use ferrymq_login::Cipher;
use ferrymq_tls::Stores;
use ferrymq_uri::Secret;

use crate::diagnostics::{Place, Report};

const CODEC: &str = "org.apache.activemq.artemis.utils.DefaultSensitiveStringCodec";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Veil {
    pub cipher: Cipher,
    /// The environment variable that its key is from, if a file names one.
    pub key_variable: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Unveiled {
    pub plain: Secret,
    /// With `ENC(…)` around it.
    pub veiled: String,
    pub veil: Veil,
}

#[derive(Default)]
pub(crate) struct Secrets {
    /// That of a TOML file's `[secrets]`.
    pub declared: Option<Veil>,
    pub unveiled: Vec<Unveiled>,
}

impl Secrets {
    /// `text` is what stands within `ENC(…)`. The error completes "the password ".
    pub fn unveil(&mut self, veil: &Veil, text: &str) -> Result<Secret, String> {
        let plain = veil.cipher.decrypt(text)?;
        let veiled = format!("ENC({})", text.trim());
        self.unveiled.push(Unveiled { plain: plain.clone(), veiled, veil: veil.clone() });
        Ok(plain)
    }

    /// `None` if it is not for `[secrets]`. With a colon it is a hash.
    pub fn unveil_declared(&mut self, text: &str) -> Option<Result<Secret, String>> {
        let within = Cipher::wrapped(text).filter(|it| !it.contains(':'))?;
        Some(self.unveil(&self.declared.clone()?, within))
    }
}

/// Replaces each password for which `unveil` has an answer.
pub(crate) fn unveil_stores(
    stores: &mut Stores,
    at: Place,
    report: &mut Report,
    unveil: impl Fn(&mut Secrets, &str) -> Option<Result<Secret, String>>,
) {
    for (owner, password) in [
        ("key store", &mut stores.key_store_password),
        ("key", &mut stores.key_password),
        ("trust store", &mut stores.trust_store_password),
    ] {
        match password.as_ref().and_then(|it| unveil(&mut report.secrets, it.expose())) {
            Some(Ok(plain)) => *password = Some(plain),
            Some(Err(cause)) => report.refuse(at, format!("the password of the {owner} {cause}")),
            None => {}
        }
    }
}

/// How Artemis is told to read a password.
#[derive(Clone, Default)]
pub(crate) struct Masking {
    /// Whether all passwords are masked, or none. Otherwise those in `ENC(…)` are.
    pub is_on: Option<bool>,
    /// It matters only once a password is masked.
    pub codec: Option<Secret>,
}

impl Masking {
    /// `None` if it is not masked.
    pub fn unveil(&self, secrets: &mut Secrets, text: &str) -> Option<Result<Secret, String>> {
        let within = match self.is_on {
            Some(is_on) => is_on.then(|| Cipher::wrapped(text).unwrap_or(text))?,
            None => Cipher::wrapped(text)?,
        };
        Some(match read_codec(self.codec.as_ref().map_or(CODEC, Secret::expose)) {
            Ok(Some(cipher)) => secrets.unveil(&Veil { cipher, key_variable: None }, within),
            Ok(None) => Err("is needed in the clear, and its codec is one-way; mask it".to_owned()),
            Err(cause) => Err(format!("is masked, but {cause}")),
        })
    }

    pub fn unveil_stores(&self, stores: &mut Stores, at: usize, report: &mut Report) {
        unveil_stores(stores, Some(at), report, |secrets, text| self.unveil(secrets, text));
    }
}

/// `CLASS;NAME=VALUE;…`, of which no part is repeated, since one may be the key. `None` only hashes.
pub(crate) fn read_codec(description: &str) -> Result<Option<Cipher>, String> {
    let mut parts = description.trim().split(';').filter(|it| !it.is_empty());
    if parts.next().map(str::trim) != Some(CODEC) {
        return Err(format!("the codec is Java code, which FerryMQ cannot run; use {CODEC}"));
    }
    let (mut key, mut is_two_way) = (None, true);
    for part in parts {
        match part.split_once('=') {
            Some(("key", text)) => key = Some(text.into()),
            Some(("algorithm", name @ ("one-way" | "two-way"))) => is_two_way = name == "two-way",
            _ => return Err("the codec takes only key=… and algorithm=one-way or two-way".into()),
        }
    }
    Ok(is_two_way.then_some(Cipher::Mask { key }))
}
