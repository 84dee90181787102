//! What the dialects share about LDAP.

pub(crate) mod login;
pub(crate) mod rights;

use std::path::Path;
use std::time::Duration;

use ferrymq_login::Cipher;
use ferrymq_login::ldap::{Dn, Filter, Server, Url};
use ferrymq_tls::{Stores, locate};
use ferrymq_uri::Secret;

use crate::diagnostics::Report;
use crate::rules::Fate::{self, Applied};
use crate::secrets::{Masking, Veil};
use crate::setting::{Apply, Outcome, Setting};
use crate::store_directory::normalize;
use crate::tls::set_secret;

const MAX_URLS: usize = 16;
const FACTORY: &str = "com.sun.jndi.ldap.LdapCtxFactory";

/// The server as ActiveMQ's classes describe it to JNDI, and what is read from it.
#[derive(Default)]
struct Jndi<T> {
    server: Server,
    is_anonymous: bool,
    is_always_secure: bool,
    /// For passwords in `ENC(…)`: Artemis's way, and Classic's.
    masking: Option<Masking>,
    veil: Option<Veil>,
    own: T,
}

type Row<T> = (&'static str, Fate<Apply<Jndi<T>>>);

impl<T> Jndi<T> {
    /// The options that all of those classes have.
    const CONNECTION: Row<T> = (
        "initialContextFactory connectionURL connectionUsername connectionPassword
         connectionProtocol authentication",
        Applied(Self::connection),
    );

    fn connection(&mut self, option: &Setting, _: &mut Report) -> Outcome {
        let text = option.text.trim();
        match option.name {
            "connectionURL" => return add_urls(&mut self.server, option),
            "connectionPassword" => return set_secret(&mut self.server.bind_password, option),
            "connectionUsername" => self.server.bind_dn = text_if_any(option)?,
            "connectionProtocol" => self.is_always_secure = text == "ssl",
            "authentication" => {
                self.is_anonymous = option.one_of([("simple", false), ("none", true)])?;
            }
            _ if text == FACTORY => {}
            _ => return Err(option.invalid(format_args!("cannot run here; write {FACTORY}"))),
        }
        Ok(())
    }

    /// A store that it does not name is that of the `jvm`.
    fn finish(
        mut self,
        jvm: &Stores,
        directory: &Path,
        report: &mut Report,
    ) -> Result<(Server, T), String> {
        let server = &mut self.server;
        server.urls.iter_mut().for_each(|url| url.is_secure |= self.is_always_secure);
        if server.urls.is_empty() {
            return Err("it names no LDAP server; add connectionURL".to_owned());
        } else if self.is_anonymous {
            (server.bind_dn, server.bind_password) = (None, None);
        } else if !has_credentials(server) {
            let fix = "add both, or set authentication to none";
            return Err(format!("it lacks connectionUsername or connectionPassword; {fix}"));
        }
        let Stores { key_store_password, trust_store_password, .. } = &mut server.stores;
        let secrets = [&mut server.bind_password, key_store_password, trust_store_password];
        for secret in secrets.into_iter().flatten() {
            let plain = match (&self.masking, &self.veil) {
                (Some(masking), _) => masking.unveil(&mut report.secrets, secret.expose()),
                (_, Some(veil)) => {
                    Cipher::wrapped(secret.expose()).map(|it| report.secrets.unveil(veil, it))
                }
                _ => None,
            };
            if let Some(plain) = plain {
                *secret = plain.map_err(|cause| format!("a password for LDAP {cause}"))?;
            }
        }
        if server.urls.iter().any(|it| it.is_secure) {
            server.stores.fall_back_on(jvm);
        }
        for path in server.stores.paths_mut() {
            *path = normalize(&locate(&path.to_string_lossy(), directory));
        }
        Ok((self.server, self.own))
    }
}

/// With an empty password, a bind would be anonymous.
pub(crate) fn has_credentials(server: &Server) -> bool {
    let password = server.bind_password.as_ref().map(Secret::expose);
    server.bind_dn.is_some() && password.is_some_and(|it| !it.is_empty())
}

/// As in JNDI, spaces separate several.
pub(crate) fn add_urls(server: &mut Server, list: &Setting) -> Outcome {
    for text in list.line_of_text()?.split_whitespace() {
        server.urls.push(Url::parse(text).map_err(|problem| list.invalid(problem))?);
    }
    match server.urls.len() > MAX_URLS {
        true => Err(list.invalid(format_args!("makes over {MAX_URLS} servers; remove some"))),
        false => Ok(()),
    }
}

pub(crate) fn millis(number: &Setting) -> Result<Duration, String> {
    number.integer(1..=i32::MAX as u64).map(Duration::from_millis)
}

pub(crate) fn dn(name: &Setting) -> Result<Dn, String> {
    let problem = "is no DN; write one such as ou=people,dc=example,dc=com";
    Dn::parse(name.text_or_nothing()?).ok_or_else(|| name.invalid(problem))
}

/// An empty one is none.
pub(crate) fn filter(text: &Setting, argument_count: usize) -> Result<Option<Filter>, String> {
    let filter = text_if_any(text)?.map(|it| Filter::parse(&it, argument_count));
    filter.transpose().map_err(|problem| text.invalid(problem))
}

pub(crate) fn set_filter(target: &mut Filter, text: &Setting) -> Outcome {
    let filter = Filter::parse(text.line_of_text()?, 0);
    filter.map(|it| *target = it).map_err(|problem| text.invalid(problem))
}

pub(crate) fn set_text(target: &mut String, text: &Setting) -> Outcome {
    text.line_of_text().map(|it| it.clone_into(target))
}

pub(crate) fn text_if_any(text: &Setting) -> Result<Option<String>, String> {
    Ok(Some(text.text_or_nothing()?.to_owned()).filter(|it| !it.is_empty()))
}
