//! `ferrymq user`: changes the files of a configuration's first login with passwords.

use std::io::{IsTerminal, Write};
use std::process::{Command as Process, Stdio};

use ferrymq_login::{Roll, UserFiles, UserSource};
use ferrymq_uri::safe_text::escape;

use crate::Outcome;
use crate::source::Source;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Adds a user, whose password is asked for, or is the first line of the standard input.
    Add {
        /// The name to log in with.
        name: String,
        /// One of the user's roles. Give it again for each.
        #[arg(long, value_name = "ROLE", value_delimiter = ',')]
        role: Vec<String>,
        #[command(flatten)]
        source: Source,
    },
    /// Gives a user a new password, in the same way.
    Passwd(Named),
    /// Removes a user, whose connections then close.
    Remove(Named),
    /// Lists the users and their roles.
    List(Source),
}

#[derive(clap::Args)]
pub struct Named {
    /// The user's name.
    name: String,
    #[command(flatten)]
    source: Source,
}

pub fn run(command: Command) -> Outcome {
    let (files, name, roles, is_new, has_password) = match command {
        Command::List(source) => {
            for (user, roles) in Roll(&files_of(source)?).users()? {
                writeln!(std::io::stdout(), "{}\t{}", escape(&user), escape(&roles.join(",")))?;
            }
            return Ok(());
        }
        Command::Add { name, role, source } => (files_of(source)?, name, Some(role), true, true),
        Command::Passwd(it) => (files_of(it.source)?, it.name, None, false, true),
        Command::Remove(it) => (files_of(it.source)?, it.name, Some(Vec::new()), false, false),
    };
    let (roll, shown) = (Roll(&files), escape(&name));
    match (roll.users()?.contains_key(&name), is_new) {
        (true, true) => return Err(format!("the user '{shown}' exists; use `passwd`").into()),
        (false, false) => return Err(format!("there is no user '{shown}'; see `list`").into()),
        _ => {}
    }
    let password = has_password.then(read_password).transpose()?;
    roles.iter().try_for_each(|roles| roll.set_roles(&name, roles))?;
    roll.set_password(&name, password.as_deref())?;
    let when = if files.reloads { "within seconds" } else { "at its next reload or start" };
    Ok(writeln!(std::io::stdout(), "changed {}; a broker sees it {when}", files.users.display())?)
}

/// The files need not exist yet, which would keep a broker from starting.
fn files_of(source: Source) -> Outcome<UserFiles> {
    let examination = source.examine()?;
    let modules = examination.login().into_iter().flat_map(|it| &it.modules);
    let mut files = modules.filter_map(|module| match &module.source {
        UserSource::Passwords { files, .. } => Some(files.clone()),
        _ => None,
    });
    let problem = "the configuration has no login with a file of passwords; add [[login]] with \
                   type = \"passwords\", users_file and roles_file, or run `ferrymq check`";
    Ok(files.next().ok_or(problem)?)
}

fn read_line() -> Outcome<String> {
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default())
}

/// On a terminal.
pub fn ask_hidden(prompt: &str) -> Outcome<String> {
    let echo = |word| Process::new("stty").arg(word).stdin(Stdio::inherit()).status();
    echo("-echo").map_err(|_| "cannot hide what is typed; install stty")?;
    let _ = write!(std::io::stderr(), "{prompt}: ");
    let typed = read_line();
    let _ = writeln!(std::io::stderr());
    echo("echo")?;
    typed
}

pub fn read_password() -> Outcome<String> {
    let password = if std::io::stdin().is_terminal() {
        let (first, second) = (ask_hidden("Password")?, ask_hidden("Again")?);
        (first == second).then_some(first).ok_or("the two passwords differ; try again")?
    } else {
        read_line()?
    };
    if password.is_empty() { Err("the password is empty; choose one".into()) } else { Ok(password) }
}
