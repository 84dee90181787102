//! Puts together what a data source, its driver's properties and its URL say.

use ferrymq_store_sql::{Engine, SqlSettings, SqlTls};
use ferrymq_uri::Secret;
use ferrymq_uri::safe_text::may_hold_secret;

use super::options::{self, Connection};
use super::url::{self, Driver, SUPPORTED, Url};
use crate::diagnostics::{Report, shorten};
use crate::rules::{self, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};

#[derive(Default)]
pub(crate) struct Source {
    pub url: Option<Placed<Secret>>,
    pub driver: Option<Driver>,
    pub connection: Connection,
    /// A driver's own bean may have these in place of a URL.
    pub hosts: Option<Placed<String>>,
    pub port: Option<u16>,
    /// For the driver, which is known only later.
    properties: Vec<(String, Placed<Secret>)>,
    /// Whether the properties are those of a driver's own bean.
    pub has_own_bean: bool,
}

/// A URL as it was given, and the passwords in it.
pub(crate) struct SecretUrl {
    pub whole: Secret,
    pub passwords: Vec<Secret>,
}

/// Gives a property that is no XML attribute the fate that `rules` have for it, in any case.
pub(crate) fn apply<T>(
    rules: &Rules<Apply<T>>,
    given: &Setting,
    thing: &str,
    to: &mut T,
    report: &mut Report,
) {
    let known = rules::names(rules).find(|it| it.eq_ignore_ascii_case(given.name));
    if let Some(apply) = rules::decide(rules, known.unwrap_or(given.name), thing, given.at, report)
    {
        given.apply(apply, to, report);
    }
}

impl Source {
    pub fn set_url(&mut self, url: &Setting, report: &mut Report) -> Outcome {
        report.conceal(url.at);
        self.url = url.placed(url.text.trim().into());
        Ok(())
    }

    pub fn set_driver(&mut self, class: &Setting, _: &mut Report) -> Outcome {
        let driver = super::sources::driver_of(class.line_of_text()?);
        let unknown = || class.invalid(format_args!("is not supported; {SUPPORTED}"));
        self.driver = Some(driver.ok_or_else(unknown)?);
        Ok(())
    }

    pub fn add_property(&mut self, name: &str, value: &str, at: usize) {
        self.properties.push((name.trim().to_owned(), Placed { value: value.into(), at }));
    }

    /// `NAME=VALUE`, parted by `;` or by lines.
    pub fn add_properties(&mut self, list: &Setting, _: &mut Report) -> Outcome {
        for pair in list.text.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            self.add_property(name, value, list.at);
        }
        Ok(())
    }

    fn apply_properties(&mut self, driver: Driver, report: &mut Report) {
        let mut naming = Naming::default();
        for (name, Placed { value, at }) in std::mem::take(&mut self.properties) {
            let given = Setting { name: &name, text: value.expose(), at, spelling: "" };
            let thing = naming.describe(&given, driver, "among the driver's properties");
            match super::sources::LOCATION {
                own if self.has_own_bean && rules::row_of(own, &name).is_some() => {
                    apply(own, &given, &thing, self, report)
                }
                _ => apply(options::of(driver), &given, &thing, &mut self.connection, report),
            }
        }
    }

    /// Reads the URL, and settles which of it and the properties wins, as each driver does.
    fn locate(&mut self, at: usize, report: &mut Report) -> Result<Url, (usize, String)> {
        if let Some(driver) = self.driver.filter(|_| self.has_own_bean) {
            self.apply_properties(driver, report);
        }
        let Some(Placed { value: text, at }) = self.url.clone() else {
            let Some(driver) = self.driver.filter(|_| self.has_own_bean) else {
                return Err((at, "the database has no URL; give it one".to_owned()));
            };
            let port = self.port.unwrap_or(driver.engine().default_port());
            let (hosts, at) = self.hosts.as_ref().map_or(("", at), |it| (&it.value, it.at));
            let servers =
                url::servers(hosts, port).map_err(|it| (at, format!("the data source {it}")))?;
            let (database, options) = Default::default();
            return Ok(Url { driver, is_jdbc: true, servers, database, options });
        };
        let url = Url::parse(text.expose(), self.driver)
            .map_err(|cause| (at, format!("the database's URL {cause}")))?;
        let properties_win = url.driver == Driver::MySql;
        if !properties_win {
            self.apply_properties(url.driver, report);
        }
        let login = (self.connection.user.clone(), self.connection.password.clone());
        let mut naming = Naming::default();
        for (name, value) in &url.options {
            let given = Setting { name, text: value.expose(), at, spelling: "" };
            let thing = naming.describe(&given, url.driver, "in the database's URL");
            apply(options::of(url.driver), &given, &thing, &mut self.connection, report);
        }
        if properties_win {
            let Connection { user, password, .. } = &mut self.connection;
            (*user, *password) = (login.0.or(user.take()), login.1.or(password.take()));
            self.apply_properties(url.driver, report);
        }
        Ok(url)
    }

    pub(super) fn finish(
        mut self,
        at: usize,
        stated: Connection,
        report: &mut Report,
    ) -> Option<(SqlSettings, Option<SecretUrl>)> {
        // What it lacks may be what has been refused already.
        let is_excused = self.url.is_none() && report.has_refused();
        let located = self.locate(at, report);
        let url = located.map_err(|(at, it)| (!is_excused).then(|| report.refuse(at, it))).ok()?;
        let mode = stated.tls_mode.unwrap_or(self.connection.tls_mode_for(url.driver, url.is_jdbc));
        let (own, engine) = (self.connection, url.driver.engine());
        let mut refuse = |problem: &str| report.refuse(at, problem);
        let Some(user) = stated.user.or(own.user) else {
            refuse("the database has no user; name one beside its URL");
            return None;
        };
        let database = own.database.or(Some(url.database)).filter(|it| !it.is_empty());
        let Some(database) = database.or((engine == Engine::Postgres).then(|| user.clone())) else {
            refuse("no database is named; end the URL's host with /NAME");
            return None;
        };
        let schema = stated.schema.or(own.schema);
        if schema.is_some() && engine == Engine::MySql {
            refuse("in MySQL a schema is a database; name it in the URL, and remove the schema");
        }
        let usual = SqlSettings::new(engine, database);
        let password = stated.password.or(own.password).filter(|it| !it.expose().is_empty());
        let secrets = url.options.into_iter().filter(|(name, _)| may_hold_secret(name));
        let passwords = secrets.map(|(_, value)| value).collect();
        let settings = SqlSettings {
            servers: url.servers,
            schema,
            user,
            password,
            tls: SqlTls {
                mode,
                authority_file: stated.authority_file.or(own.authority_file),
                authority_password: stated.authority_password.or(own.authority_password),
                key_password: stated.key_password.or(own.key_password),
                certificate_file: stated.certificate_file.or(own.certificate_file),
                key_file: stated.key_file.or(own.key_file),
            },
            connect_timeout_ms: (stated.connect_timeout_ms.or(own.connect_timeout_ms))
                .unwrap_or(usual.connect_timeout_ms),
            answer_timeout_ms: (stated.answer_timeout_ms.or(own.answer_timeout_ms))
                .unwrap_or(usual.answer_timeout_ms),
            ..usual
        };
        Some((settings, self.url.map(|it| SecretUrl { whole: it.value, passwords })))
    }
}

/// An unknown name that follows a password may be the rest of it.
#[derive(Default)]
struct Naming {
    follows_secret: bool,
}

impl Naming {
    fn describe(&mut self, given: &Setting, driver: Driver, place: &str) -> String {
        let name = given.name;
        let is_known = rules::names(options::of(driver)).any(|it| it.eq_ignore_ascii_case(name));
        let is_hidden = !is_known && (self.follows_secret || name.contains('@'));
        self.follows_secret = is_hidden || may_hold_secret(name);
        match is_hidden {
            true => format!("an option {place}, which may be a piece of the password,"),
            false => format!("the option `{}` {place}", shorten(name)),
        }
    }
}
