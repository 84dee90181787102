//! A database's URL, as JDBC or the database's own tools spell it. No error repeats a part of it
//! beyond the scheme, since a password with a stray character may have spread into any other.

use ferrymq_store_sql::{Engine, Server};
use ferrymq_uri::{Address, Secret};
use percent_encoding::percent_decode_str;

const MAX_SERVERS: usize = 16;
const MAX_OPTIONS: usize = 256;
/// Ways to use several servers. A store needs the one that takes writes, whichever is asked for.
const MODES: [&str; 6] =
    ["aurora", "failover", "load-balance", "loadbalance", "replication", "sequential"];

pub(super) const SUPPORTED: &str = "FerryMQ stores in PostgreSQL, MySQL or MariaDB";

/// The drivers for MySQL share their options' names, and not all their meanings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Driver {
    Postgres,
    MySql,
    MariaDb,
}

pub(super) struct Url {
    pub driver: Driver,
    pub is_jdbc: bool,
    pub servers: Vec<Server>,
    pub database: String,
    /// A user and a password in front of the host are among them.
    pub options: Vec<(String, Secret)>,
}

impl Driver {
    pub fn engine(self) -> Engine {
        match self {
            Self::Postgres => Engine::Postgres,
            Self::MySql | Self::MariaDb => Engine::MySql,
        }
    }
}

impl Url {
    /// `named` is the driver that would have read it. An error continues "the database's URL ".
    pub fn parse(text: &str, named: Option<Driver>) -> Result<Self, String> {
        let jdbc = text.get(..5).filter(|it| it.eq_ignore_ascii_case("jdbc:"));
        let (is_jdbc, text) = (jdbc.is_some(), &text[jdbc.map_or(0, str::len)..]);
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        let driver = driver_for(scheme, is_jdbc || rest.starts_with("//"), named)?;
        let after_mode = |mode: &&str| rest.strip_prefix(*mode)?.strip_prefix(':');
        let rest = MODES.iter().find_map(after_mode).unwrap_or(rest);
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = match location.strip_prefix("//") {
            Some(location) => location.split_once('/').unwrap_or((location, "")),
            None if is_jdbc && driver == Driver::Postgres => ("", location.trim_matches('/')),
            None => return Err("has no `//`; write SCHEME://HOST:PORT/DATABASE".to_owned()),
        };
        if database.contains(['@', '/', ';', '&']) {
            return Err("has a stray character after its host; put `?` before the options, and \
                        give a password as a setting of its own"
                .to_owned());
        }
        // Java reads a `+` as a space, and MariaDB's driver decodes nothing.
        let decode = |text: &str, is_option: bool| match (is_jdbc, driver) {
            (true, Driver::MariaDb) => Ok(text.to_owned()),
            (true, _) if is_option => decode(&text.replace('+', " ")),
            _ => decode(text),
        };
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let mut options = Vec::new();
        let login = login.splitn(2, ':').zip(["user", "password"]);
        for (value, name) in login.filter(|(value, _)| !value.is_empty()) {
            options.push((name.to_owned(), decode(value, false)?.into()));
        }
        for option in query.split('&').filter(|it| !it.trim().is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            options.push((name.trim().to_owned(), decode(value, true)?.into()));
        }
        if options.len() > MAX_OPTIONS {
            return Err(format!("has more than {MAX_OPTIONS} options; remove some"));
        }
        let servers = servers(hosts, driver.engine().default_port())?;
        Ok(Self { driver, is_jdbc, servers, database: decode(database, false)?, options })
    }
}

fn driver_for(scheme: &str, is_scheme: bool, named: Option<Driver>) -> Result<Driver, String> {
    let own = match &*scheme.to_ascii_lowercase() {
        "postgresql" | "postgres" => Driver::Postgres,
        "mysql" => Driver::MySql,
        "mariadb" => Driver::MariaDb,
        other if is_scheme && (1..=20).contains(&other.len()) => {
            return Err(format!("is for `{other}`, which is not supported; {SUPPORTED}"));
        }
        _ => return Err("has no scheme; start it with postgresql:// or mysql://".to_owned()),
    };
    match named {
        Some(named) if named.engine() != own.engine() => {
            Err("is for another database than the driver is; correct one of them".to_owned())
        }
        _ => Ok(named.unwrap_or(own)),
    }
}

fn decode(text: &str) -> Result<String, String> {
    let decoded = percent_decode_str(text).decode_utf8().map(String::from);
    decoded.map_err(|_| "has a `%` that is not UTF-8; write a plain one as %25".to_owned())
}

/// `HOST[:PORT],…`, where no host is this machine.
pub(super) fn servers(list: &str, default_port: u16) -> Result<Vec<Server>, String> {
    if list.split(',').count() > MAX_SERVERS {
        return Err(format!("names more than {MAX_SERVERS} servers; remove some"));
    }
    let server = |text: &str| {
        let text = text.trim();
        let host = if text.is_empty() || text.starts_with(':') { "localhost" } else { "" };
        let has_port = text.contains(':') && !text.ends_with(']');
        let port = if has_port { String::new() } else { format!(":{default_port}") };
        match format!("{host}{text}{port}").parse() {
            Ok(Address { host, port: port @ 1.. }) => Ok(Server { host, port }),
            _ => Err("has a server that is not HOST, HOST:PORT or [IPV6]:PORT; correct it, and \
                      give a password as a setting of its own"
                .to_owned()),
        }
    };
    list.split(',').map(server).collect()
}
