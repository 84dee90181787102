//! `[secrets]`, and the passwords that keep their `ENC(…)`. Their key is never written.

use ferrymq_login::Cipher;

use super::{Document, Value};
use crate::secrets::{Unveiled, Veil};

#[derive(Default)]
pub(crate) struct Veiling {
    known: Vec<Unveiled>,
    used: Vec<Veil>,
}

impl Veiling {
    pub fn of(known: &[Unveiled]) -> Self {
        Self { known: known.to_vec(), used: Vec::new() }
    }

    /// The form in which the password was read, if that was not the clear.
    pub fn veil(&mut self, password: &Value) -> Option<String> {
        let equal = self.known.iter().filter(|it| Value::from(it.plain.expose()) == *password);
        let found = equal.min_by_key(|it| !self.used.contains(&it.veil))?;
        if !self.used.contains(&found.veil) {
            self.used.push(found.veil.clone());
        }
        Some(found.veiled.clone())
    }
}

pub(crate) fn finish(mut out: Document) -> Result<String, String> {
    let used = std::mem::take(&mut out.veiling).used;
    let [Veil { cipher, key_variable }] = &used[..] else {
        let problem = "the passwords are masked or encrypted with several keys, and ferrymq.toml \
                       has one; use one for all, or run from the file as it is";
        return if used.is_empty() { Ok(out.finish()) } else { Err(problem.to_owned()) };
    };
    let (name, key) = match cipher {
        Cipher::Mask { key } => ("mask", key),
        Cipher::Jasypt { algorithm, key } => (algorithm.as_str(), key),
    };
    out.table("secrets");
    out.key("encryption", name);
    // Named, so that a start without it says what is missing.
    let usual = key.as_ref().map(|_| cipher.key_variable());
    out.optional("key_variable", key_variable.as_deref().or(usual));
    Ok(out.finish())
}
