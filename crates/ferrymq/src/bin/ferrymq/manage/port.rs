//! Finds a broker's admin port, and the password for it.

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};

use ferrymq_config::{Config, OperatorSettings};
use ferrymq_tls::{Connector, TlsSettings};
use ferrymq_uri::safe_text::escape;
use ferrymq_uri::{Address, Options, Side, Target};

use super::api::{Api, Login};
use crate::Outcome;
use crate::instance::{Instance, control};
use crate::source::Source;

const VARIABLE: &str = OperatorSettings::PASSWORD_VARIABLE;

#[derive(clap::Args)]
#[command(next_help_heading = "The broker")]
pub struct Port {
    /// Its admin port: HOST:PORT, or an http:// or https:// URL, which may have the TLS options of
    /// a client's. [default: the instance's or the configuration's, or else 127.0.0.1:8161]
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "FERRYMQ_ADMIN_URL",
        hide_env_values = true
    )]
    admin: Option<String>,

    /// Logs in as this user, with the password in FERRYMQ_ADMIN_PASSWORD. Without that it is the
    /// one that a broker on this machine has generated, or is asked for.
    #[arg(long, global = true, env = "FERRYMQ_ADMIN_USER", hide_env_values = true, default_value = OperatorSettings::OWNER)]
    user: String,

    /// The file that a broker on this machine runs with.
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The directory in which it has generated admin-password. [default: data]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,

    /// Prints JSON as the REST API gives it. A list is one object on each line.
    #[arg(long, global = true)]
    json: bool,

    #[arg(from_global)]
    instance: Option<PathBuf>,
}

struct Location {
    target: Target,
    tls: Option<TlsSettings>,
}

impl Port {
    pub fn open(self) -> Outcome<Api> {
        // Before an instance becomes the working directory.
        let named = self.admin.as_deref().filter(|it| !it.is_empty()).map(locate).transpose()?;
        let instance = self.instance.as_deref().filter(|_| named.is_none());
        let running = instance.map(|it| control::admin_port(&Instance::at(it)?)).transpose()?;
        let (own_url, own_file) = running.unzip();
        let examination = Source::of(self.config, self.data, self.instance).examine()?;
        let config = examination.config();
        let Location { target, tls } = match (named, own_url, &config) {
            (Some(named), ..) => named,
            (None, Some(url), _) => trusting_its_own(locate(&url)?, config.as_ref().ok().copied()),
            (None, None, Ok(config)) => trusting_its_own(configured(config)?, Some(config)),
            (None, None, Err(problems)) => {
                return Err(format!(
                    "cannot find the admin port; give --admin, or mend this: {problems}"
                )
                .into());
            }
        };
        let file = own_file.flatten().or_else(|| config.ok()?.operators.password_file.clone());
        let tls = tls.map(|it| Connector::new(&it, &target.address.host)).transpose()?;
        Ok(Api::new(target, tls, log_in(self.user, file.as_deref())?, self.json))
    }
}

fn locate(url: &str) -> Outcome<Location> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let refusal = |problem: &str| escape(&format!("the admin port's URL is not valid: {problem}"));
    let default_port = match scheme {
        _ if rest.contains('@') => {
            return Err(refusal(&format!("use --user and {VARIABLE} to log in")).into());
        }
        "http" => 80,
        "https" => 443,
        _ => return Err(refusal("write HOST:PORT, or start it with http:// or https://").into()),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let address = match authority.rsplit(']').next().is_some_and(|it| it.contains(':')) {
        true => authority.parse::<Address>(),
        false if url.contains("://") => format!("{authority}:{default_port}").parse(),
        false => format!("{authority}:8161").parse(),
    };
    let address = address.map_err(|cause| refusal(&cause.to_string()))?;
    let mut options = Options::parse(query);
    let mut tls = (scheme == "https").then(|| TlsSettings::read(&mut options, Side::Dialling));
    options.check().map_err(|cause| refusal(&cause.to_string()))?.iter().for_each(crate::warn);
    for path in tls.iter_mut().flat_map(|it| it.stores.paths_mut()) {
        *path = std::path::absolute(&path)?;
    }
    let path = path.trim_matches('/').to_owned();
    Ok(Location { target: Target { address, local: None, path }, tls })
}

fn configured(config: &Config) -> Outcome<Location> {
    let port = config.admin.as_ref().filter(|it| it.address.port != 0);
    let port =
        port.ok_or("the configuration gives the admin port no fixed address; give --admin")?;
    let host = match port.address.host.parse() {
        Ok(IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => Ipv4Addr::LOCALHOST.to_string(),
        Ok(IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => Ipv6Addr::LOCALHOST.to_string(),
        _ => port.address.host.clone(),
    };
    let scheme = if port.tls.is_some() { "https" } else { "http" };
    locate(&format!("{scheme}://{}", Address { host, ..port.address }))
}

/// The certificate is for a public name, and is known by being the one in the broker's own store.
fn trusting_its_own(location: Location, config: Option<&Config>) -> Location {
    let own = config.and_then(|it| it.admin.as_ref()?.tls.as_ref());
    let Some((own, _)) = own.zip(location.tls.as_ref()) else { return location };
    let mut tls = TlsSettings::read(&mut Options::parse("verifyHostName=false"), Side::Dialling);
    tls.stores.trust_store.clone_from(&own.stores.key_store);
    tls.stores.trust_store_password.clone_from(&own.stores.key_store_password);
    Location { tls: Some(tls), ..location }
}

fn log_in(user: String, file: Option<&Path>) -> Outcome<Login> {
    if let Some(password) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) {
        return Ok(Login { user, password, generated_in: None });
    }
    let mut lack = String::new();
    if let Some(file) = file.filter(|_| user == OperatorSettings::OWNER) {
        let shown = escape(&file.display().to_string());
        match std::fs::read_to_string(file) {
            Ok(text) => {
                let password = text.trim_start_matches('\u{feff}').trim().to_owned();
                return Ok(Login { user, password, generated_in: Some(shown) });
            }
            Err(cause) => lack = format!(", and {shown} cannot be read: {cause}"),
        }
    }
    if !std::io::stdin().is_terminal() {
        let user = escape(&user);
        return Err(format!(
            "there is no password for {user}: {VARIABLE} is not set{lack}; set that, or name the \
             broker's files with --instance, --config or --data"
        )
        .into());
    }
    let password = crate::user::ask_hidden(&format!("Password of {}", escape(&user)))?;
    Ok(Login { user, password, generated_in: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_named_as_in_a_browser_or_as_for_run() {
        let shown = |url| {
            let Location { target, tls } = locate(url).map_err(|it| it.to_string())?;
            Ok::<_, String>(format!("{} {} {}", target.address, target.path, tls.is_some()))
        };
        for (url, expected) in [
            ("broker", "broker:8161  false"),
            ("[::1]:9", "[::1]:9  false"),
            ("http://[::1]", "[::1]:80  false"),
            ("https://broker/mq/?verifyHostName=false", "broker:443 mq true"),
        ] {
            assert_eq!(shown(url).as_deref(), Ok(expected));
        }
        for url in ["tcp://broker:61616", "http://ann:hush@broker", "broker:port", "broker?a=1"] {
            assert!(!shown(url).unwrap_err().contains("hush"), "{url}");
        }
    }
}
