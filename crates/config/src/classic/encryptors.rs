//! Jasypt's beans, with which a configurer reads `ENC(…)`.

use std::collections::HashMap;

use ferrymq_login::Cipher;
use ferrymq_uri::Secret;
use roxmltree::Node;

use super::rows;
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::secrets::Veil;
use crate::setting::{Apply, Placed};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

#[derive(Default)]
struct Encryptor {
    algorithm: Option<String>,
    key: Option<Secret>,
    key_variable: Option<String>,
}

const ENCRYPTORS: &Rules<Child<Encryptor>> = &[
    ("org.jasypt.encryption.pbe.StandardPBEStringEncryptor", Applied(Once(read_bean))),
    rows::own_class(),
];
const CONFIGS: &Rules<Child<Encryptor>> = &[
    ("org.jasypt.encryption.pbe.config.EnvironmentStringPBEConfig", Applied(Once(read_bean))),
    rows::own_class(),
];
const CHILDREN: &Rules<Child<Encryptor>> = &[
    ("config", Applied(Once(|reader, it, to| reader.choice(it, CONFIGS, to)))),
    ("ivGenerator", NotNeeded("the algorithm tells whether there is a vector")),
];
const ATTRIBUTES: &Rules<Apply<Encryptor>> = &[
    ("algorithm", Applied(|to, s, _| s.line_of_text().map(|it| to.algorithm = Some(it.into())))),
    (
        "password",
        Applied(|to, s, _| {
            to.key = Some(s.text.into());
            Ok(())
        }),
    ),
    (
        "passwordEnvName",
        Applied(|to, s, _| s.line_of_text().map(|it| to.key_variable = Some(it.into()))),
    ),
    ("ivGeneratorClassName", NotNeeded("the algorithm tells whether there is a vector")),
    spring_id(),
];

/// The bean's own settings win over those of its `config`.
fn read_bean(reader: &mut Reader, bean: Node, to: &mut Encryptor) {
    reader.children(bean, CHILDREN, to);
    reader.attributes(bean, ATTRIBUTES, to);
}

pub(super) fn read(reader: &mut Reader, argument: Node) -> Option<Placed<Veil>> {
    let (mut it, at) = (Encryptor::default(), start_of(argument));
    reader.choice(argument, ENCRYPTORS, &mut it);
    let key_variable = it.key_variable.clone().filter(|_| it.key.is_none());
    let by_variable = || reader.placeholders.variable(it.key_variable.as_ref()?).map(Secret::new);
    let Some(key) = it.key.or_else(by_variable) else {
        let fix = "give it a `password`, or set the variable that `passwordEnvName` names";
        reader.report.refuse(at, format!("the encryptor has no key; {fix}"));
        return None;
    };
    let algorithm = it.algorithm.unwrap_or_else(|| Cipher::USUAL_JASYPT_ALGORITHM.to_owned());
    let cipher = Cipher::Jasypt { algorithm, key: Some(key) };
    Some(Placed { value: Veil { cipher, key_variable }, at })
}

pub(super) fn decrypt(
    cipher: &Placed<Veil>,
    properties: &mut HashMap<String, String>,
    report: &mut Report,
) {
    for (name, value) in properties {
        match Cipher::wrapped(value).map(|text| report.secrets.unveil(&cipher.value, text)) {
            Some(Ok(plain)) => plain.expose().clone_into(value),
            Some(Err(cause)) => {
                report.refuse(cipher.at, format!("the property `{}` {cause}", shorten(name)))
            }
            None => {}
        }
    }
}
