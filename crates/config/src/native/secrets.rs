//! `[secrets]`, which says how to read `ENC(…)` anywhere in the file.

use ferrymq_login::Cipher;
use ferrymq_uri::Secret;

use super::File;
use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::diagnostics::Report;
use crate::rules::Fate::Applied;
use crate::secrets::Veil;
use crate::setting::{Outcome, Setting};

const KEYS: &Keys<Option<Veil>> = &[
    (
        "encryption",
        Applied(Key(|to, s, _| {
            cipher_named(s).map(|cipher| *to = Some(Veil { cipher, key_variable: None }))
        })),
    ),
    ("key_variable", Applied(Key(key_variable))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, _: &mut File) {
    let mut veil = None;
    if reader.table(name, table, KEYS, &mut veil) && veil.is_none() {
        let problem = "[secrets] has no `encryption`; add \"mask\", or an algorithm of Jasypt";
        reader.report.refuse(table.span().start, problem);
    }
    reader.report.secrets.declared = veil;
}

pub(super) fn cipher_named(name: &Setting) -> Result<Cipher, String> {
    Ok(match name.line_of_text()? {
        "mask" => Cipher::Mask { key: None },
        algorithm => Cipher::Jasypt { algorithm: algorithm.to_owned(), key: None },
    })
}

fn key_variable(to: &mut Option<Veil>, name: &Setting, _: &mut Report) -> Outcome {
    let (Some(veil), variable) = (to, name.line_of_text()?) else { return Ok(()) };
    let unset = |_| name.invalid("names a variable that is not set; set it to the key");
    let (Cipher::Mask { key } | Cipher::Jasypt { key, .. }) = &mut veil.cipher;
    *key = Some(Secret::new(std::env::var(variable).map_err(unset)?));
    veil.key_variable = Some(variable.to_owned());
    Ok(())
}
