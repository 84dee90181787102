//! The `LDAPLoginModule` of each ActiveMQ.

use std::path::Path;

use ferrymq_login::ldap::Users;
use ferrymq_login::{Cipher, UserSource};
use ferrymq_uri::Secret;

use super::{Jndi, Row, dn, filter, millis, text_if_any};
use crate::diagnostics::Report;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{JAVA_CODE, Rules};
use crate::secrets::{Masking, Veil, read_codec};
use crate::security::jaas::read_options;
use crate::security::login_config::Module;
use crate::setting::{Apply, Outcome, Setting};
use crate::tls::{check_type, set_alias, set_path, set_secret};
use crate::xml::reader::Reader;

const SOCKET_FACTORY: &str =
    "org.apache.activemq.artemis.spi.core.security.jaas.LDAPLoginSSLSocketFactory";

#[derive(Default)]
struct Own {
    users: Users,
    expands_roles: bool,
}

type Options = Jndi<Own>;

const SEARCHES: Row<Own> = (
    "userBase userSearchMatching userSearchSubtree roleBase roleName roleSearchMatching
     roleSearchSubtree userRoleName expandRoles expandRolesMatching",
    Applied(search),
);
const DEBUG: Row<Own> = ("debug", NotNeeded("the cause of each refused login is logged"));

const CLASSIC: &Rules<Apply<Options>> = &[Options::CONNECTION, SEARCHES, DEBUG];

const ENCRYPTABLE: &Rules<Apply<Options>> = &[
    Options::CONNECTION,
    SEARCHES,
    ("encryptionPassword encryptionAlgorithm", Applied(encryption)),
    ("passwordEnvName", Applied(encryption)),
    DEBUG,
];

const ARTEMIS: &Rules<Apply<Options>> = &[
    Options::CONNECTION,
    SEARCHES,
    ("authenticateUser", Applied(|to, s, _| s.boolean().map(|on| to.own.users.only_lends = !on))),
    ("passwordCodec", Applied(codec)),
    (
        "connectionTimeout com.sun.jndi.ldap.connect.timeout",
        Applied(|to, s, _| millis(s).map(|it| to.server.connect_timeout = it)),
    ),
    (
        "readTimeout com.sun.jndi.ldap.read.timeout",
        Applied(|to, s, _| millis(s).map(|it| to.server.read_timeout = it)),
    ),
    ("referral", Applied(referral)),
    ("java.naming.ldap.factory.socket", Applied(socket_factory)),
    ("keystorePath", Applied(|to, s, _| set_path(&mut to.server.stores.key_store, s))),
    (
        "keystorePassword",
        Applied(|to, s, _| set_secret(&mut to.server.stores.key_store_password, s)),
    ),
    ("keystoreAlias", Applied(|to, s, report| set_alias(&mut to.server.stores, s, report))),
    ("truststorePath", Applied(|to, s, _| set_path(&mut to.server.stores.trust_store, s))),
    (
        "truststorePassword",
        Applied(|to, s, _| set_secret(&mut to.server.stores.trust_store_password, s)),
    ),
    ("crlPath", Applied(|to, s, _| set_path(&mut to.server.stores.revocation_list, s))),
    ("keystoreType truststoreType", Applied(check_type)),
    ("trustAll", Applied(|_, s, _| s.require(false, "would let anyone pose as the LDAP server"))),
    (
        "keystoreProvider truststoreProvider",
        NotNeeded("it chooses among the JVM's implementations"),
    ),
    ("ignorePartialResultException", NotNeeded("references to other servers are always ignored")),
    ("noCacheExceptions", NotNeeded("no refusal is cached")),
    (
        "connectionPool com.sun.jndi.ldap.connect.pool",
        NotNeeded("each login has its own connection"),
    ),
    ("saslLoginConfigScope", NotYet("bind with connectionUsername and connectionPassword")),
    ("trustManagerFactoryPlugin", Refused(JAVA_CODE)),
    DEBUG,
];

pub(in crate::security) fn read(
    reader: &mut Reader,
    entry: &Module,
    is_of_artemis: bool,
    directory: &Path,
) -> Result<UserSource, String> {
    let algorithm = Cipher::USUAL_JASYPT_ALGORITHM.to_owned();
    let mut options = Options::default();
    if entry.class.value.ends_with("EncryptableLDAPLoginModule") {
        let cipher = Cipher::Jasypt { algorithm, key: None };
        options.veil = Some(Veil { cipher, key_variable: None });
        read_options(reader, entry, ENCRYPTABLE, &mut options);
    } else {
        options.masking = is_of_artemis.then(Masking::default);
        read_options(reader, entry, if is_of_artemis { ARTEMIS } else { CLASSIC }, &mut options);
    }
    let jvm = crate::classic::ssl::of_system(&reader.placeholders);
    let (server, Own { mut users, expands_roles }) =
        options.finish(&jvm, directory, reader.report)?;
    if !expands_roles {
        users.nested_role_filter = None;
    } else if users.nested_role_filter.is_none() {
        return Err("expandRoles needs expandRolesMatching; add that".to_owned());
    }
    if is_of_artemis {
        users.user_role_part = users.user_role_attribute.as_ref().and(users.role_attribute.clone());
        (users.takes_first_role_name, users.lends_roles) = (true, true);
    } else if users.user.filter.is_none() {
        // Classic would let anyone in.
        return Err("the module has no userSearchMatching; add one such as (uid={0})".to_owned());
    } else if users.role_attribute.is_none() {
        users.role.filter = None;
    }
    Ok(UserSource::Ldap(Box::new(Users { server, ..users })))
}

fn search(to: &mut Options, option: &Setting, _: &mut Report) -> Outcome {
    let users = &mut to.own.users;
    match option.name {
        "userBase" => users.user.base = dn(option)?,
        "userSearchMatching" => users.user.filter = filter(option, 1)?,
        "userSearchSubtree" => users.user.is_deep = option.boolean()?,
        "userRoleName" => users.user_role_attribute = text_if_any(option)?,
        "roleBase" => users.role.base = dn(option)?,
        "roleSearchMatching" => users.role.filter = filter(option, 2)?,
        "roleSearchSubtree" => users.role.is_deep = option.boolean()?,
        "roleName" => users.role_attribute = text_if_any(option)?,
        "expandRoles" => to.own.expands_roles = option.boolean()?,
        _ => users.nested_role_filter = filter(option, 1)?,
    }
    Ok(())
}

fn encryption(to: &mut Options, option: &Setting, _: &mut Report) -> Outcome {
    let Some(Veil { cipher: Cipher::Jasypt { algorithm, key }, key_variable }) = &mut to.veil
    else {
        return Ok(());
    };
    match option.name {
        "encryptionPassword" => set_secret(key, option)?,
        "encryptionAlgorithm" => super::set_text(algorithm, option)?,
        _ if key.is_some() => {}
        _ => {
            let name = option.line_of_text()?;
            let unset = |_| option.invalid("names a variable that is not set; set it to the key");
            *key = Some(Secret::new(std::env::var(name).map_err(unset)?));
            *key_variable = Some(name.to_owned());
        }
    }
    Ok(())
}

fn codec(to: &mut Options, description: &Setting, _: &mut Report) -> Outcome {
    read_codec(description.text)?;
    set_secret(&mut to.masking.get_or_insert_default().codec, description)
}

fn referral(_: &mut Options, way: &Setting, _: &mut Report) -> Outcome {
    match way.text.trim() {
        "ignore" => Ok(()),
        _ => Err(way.invalid("is not supported yet; write ignore, and name a server that has all")),
    }
}

/// As in JNDI, this factory makes every connection a secure one.
fn socket_factory(to: &mut Options, class: &Setting, _: &mut Report) -> Outcome {
    if class.text.trim() != SOCKET_FACTORY {
        return Err(class.invalid(format_args!("cannot run here; write {SOCKET_FACTORY}")));
    }
    for url in to.server.urls.iter_mut().filter(|it| !it.is_secure && !to.is_always_secure) {
        (url.is_secure, url.port) = (true, url.port.or(Some(389)));
    }
    Ok(())
}
