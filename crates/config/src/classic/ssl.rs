//! `<sslContext>`, and the system properties that the JVM takes its stores from without one.

use ferrymq_tls::Stores;
use ferrymq_uri::Secret;
use roxmltree::Node;

use super::rows;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::Apply;
use crate::tls::{check_type, set_path, set_secret};
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const CONTEXTS: &Rules<Child> = &[("sslContext", Applied(Once(read_context))), rows::own_class()];

const ATTRIBUTES: &Rules<Apply<Stores>> = &[
    ("keyStore", Applied(|to, s, _| set_path(&mut to.key_store, s))),
    ("keyStorePassword", Applied(|to, s, _| set_secret(&mut to.key_store_password, s))),
    ("keyStoreKeyPassword", Applied(|to, s, _| set_secret(&mut to.key_password, s))),
    ("trustStore", Applied(|to, s, _| set_path(&mut to.trust_store, s))),
    ("trustStorePassword", Applied(|to, s, _| set_secret(&mut to.trust_store_password, s))),
    ("crlPath", Applied(|to, s, _| set_path(&mut to.revocation_list, s))),
    ("keyStoreType trustStoreType", Applied(check_type)),
    (
        "keyStoreAlgorithm trustStoreAlgorithm secureRandomAlgorithm secureRandom provider protocol",
        NotNeeded("it chooses among the JVM's implementations"),
    ),
    spring_id(),
    rows::java("keyManagers trustManagers SSLContext sSLContext"),
];

pub(super) fn read(reader: &mut Reader, wrapper: Node, draft: &mut Draft) {
    reader.wrapper(wrapper, CONTEXTS, draft);
}

fn read_context(reader: &mut Reader, context: Node, draft: &mut Draft) {
    reader.attributes_and_values(context, ATTRIBUTES, &mut draft.tls.shared);
    draft.tls.at = Some(start_of(context));
}

pub(crate) fn of_system(placeholders: &Placeholders) -> Stores {
    let get = |name: &str| placeholders.system_property(&format!("javax.net.ssl.{name}"));
    Stores {
        key_store: get("keyStore").map(Into::into),
        key_store_password: get("keyStorePassword").map(Secret::new),
        key_password: get("keyPassword").map(Secret::new),
        trust_store: get("trustStore").map(Into::into),
        trust_store_password: get("trustStorePassword").map(Secret::new),
        ..Stores::default()
    }
}
