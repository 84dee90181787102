//! Who may log in to the admin port, and the password that is generated if nobody else could.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use ferrymq_admin::Operators;
use ferrymq_config::{Config, OperatorSettings};
use ferrymq_login::{Logins, User, random_password};
use tracing::{info, warn};

const VARIABLE: &str = OperatorSettings::PASSWORD_VARIABLE;
const OWNER: &str = OperatorSettings::OWNER;

pub(crate) fn of(config: &Config) -> Operators {
    let (settings, clients) = (config.operators.clone(), config.security.clone());
    let with = |roles: &[String], own: &str| [roles, &[own.to_owned()]].concat();
    let hosts = settings.clone();
    Operators {
        admits: Box::new(move |host| hosts.admits(host)),
        admin_roles: with(&settings.admin_roles, OperatorSettings::ADMIN),
        viewer_roles: with(&settings.viewer_roles, OperatorSettings::VIEWER),
        start: Box::new(move || {
            let password = match (given_password(), &settings.password_file) {
                (None, Some(file)) => Some(read_password(file)?),
                (given, _) => given,
            };
            let owner = password.map(|password| User {
                name: OWNER.to_owned(),
                password: password.as_str().into(),
                roles: vec![OperatorSettings::ADMIN.to_owned()],
            });
            let logins = Logins::start(&settings.login(owner, clients.as_ref()));
            Ok(Arc::new(logins.map_err(|it| it.to_string())?))
        }),
    }
}

/// Says how to log in. Messages matter more than the console, so no failure stops the broker.
pub(crate) fn prepare(Config { operators, security, .. }: &Config) {
    let fix = format!("set {VARIABLE}, or add an [[admin.user]]");
    match &operators.password_file {
        _ if given_password().is_some() => {}
        Some(file) => match generate_password(file) {
            Ok(()) => info!("log in as {OWNER}, with the password in {}", file.display()),
            Err(cause) => warn!(
                "nobody can log in to the admin port, because {} cannot be written: {cause}; {fix}",
                file.display()
            ),
        },
        None if operators.login(None, security.as_ref()).modules.is_empty() => {
            info!("nobody can log in to the admin port; {fix}");
        }
        None => {}
    }
}

/// ActiveMQ's files come with such users.
pub(crate) fn warn_of_stock_passwords(
    Config { operators, security, .. }: &Config,
    port: SocketAddr,
) {
    if port.ip().to_canonical().is_loopback() {
        return;
    }
    let modules = operators.login(None, security.as_ref()).modules;
    for user in ["admin", "user", "artemis"] {
        if modules.iter().any(|it| it.source.knows(user, user)) {
            warn!(
                "anyone who can reach {port} can log in as {user}, whose password is its name; change it"
            );
        }
    }
}

fn given_password() -> Option<String> {
    std::env::var(VARIABLE).ok().filter(|it| !it.is_empty())
}

fn read_password(file: &Path) -> Result<String, String> {
    let problem = |cause: &dyn std::fmt::Display| {
        format!("{} {cause}; delete it and restart, or set {VARIABLE}", file.display())
    };
    let text = fs::read_to_string(file).map_err(|it| problem(&format!("cannot be read: {it}")))?;
    let password = text.trim_start_matches('\u{feff}').trim();
    if password.is_empty() { Err(problem(&"is empty")) } else { Ok(password.to_owned()) }
}

/// One that is there stays, unless a crash has left it empty.
fn generate_password(file: &Path) -> io::Result<()> {
    match fs::metadata(file) {
        Ok(found) if found.len() > 0 => return Ok(()),
        Ok(_) => fs::remove_file(file)?,
        Err(_) => file.parent().map_or(Ok(()), fs::create_dir_all)?,
    }
    let line = format!("{}\n", random_password()?);
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(file) {
        // A standby on the same directory has been first.
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        opened => opened?.write_all(line.as_bytes()),
    }
}
