//! Who may use a new instance, and the settings that say so in each dialect.

use std::io::{IsTerminal, Write};

use ferrymq_login::hash_password;
use ferrymq_uri::properties::escape;

use super::Format;
use super::files::NewFile;
use crate::Outcome;
use crate::user::read_password;

const MAX_NAME_BYTES: usize = 255;
const MAX_PASSWORD_BYTES: usize = 4096;
const PERMISSIONS: &str = "send consume browse manage createAddress deleteAddress createDurableQueue \
                           deleteDurableQueue createNonDurableQueue deleteNonDurableQueue";

#[derive(clap::Args)]
pub struct Flags {
    /// The first user. On a terminal it is asked for, unless there is --allow-anonymous.
    #[arg(long, value_name = "NAME", value_parser = user)]
    user: Option<String>,

    /// The user's password, which other processes can see here. Without this flag it is asked for,
    /// or is the first line of the standard input.
    #[arg(long, requires = "user")]
    password: Option<String>,

    /// The user's role, which gets every right.
    #[arg(long, default_value = "amq", value_parser = role, requires = "user")]
    role: String,

    /// Lets in a client that gives no password, with every right.
    #[arg(long)]
    allow_anonymous: bool,

    /// Lets in only users, which is the default.
    #[arg(long, conflicts_with = "allow_anonymous")]
    require_login: bool,
}

pub struct Access {
    /// The name and the hash. Without one there is no login at all.
    user: Option<(String, String)>,
    role: String,
    pub is_open: bool,
}

impl Flags {
    pub fn settle(self) -> Outcome<Access> {
        let name = match self.user {
            None if !self.allow_anonymous => Some(ask_for_user()?),
            given => given,
        };
        let with_hash = |name| -> Outcome<_> {
            let password = self.password.map_or_else(read_password, Ok)?;
            if !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) {
                return Err("the password is empty or has over 4 KiB; choose another".into());
            }
            Ok((name, hash_password(&password)?))
        };
        let user = name.map(with_hash).transpose()?;
        Ok(Access { user, role: self.role, is_open: self.allow_anonymous })
    }
}

impl Access {
    pub fn user(&self) -> Option<&str> {
        self.user.as_ref().map(|(name, _)| name.as_str())
    }

    /// For the templates. The role needs no escaping in any of them.
    pub fn values(&self, format: Format) -> [(&'static str, String); 2] {
        let (mut security, mut manager) = (String::new(), "");
        match (format, &self.user) {
            (Format::Toml, None) => security += "# There are no users, so any client is let in.\n",
            (Format::Toml, Some(_)) => {
                security += include_str!("templates/login.toml");
                security += if self.is_open { include_str!("templates/guest.toml") } else { "" };
            }
            (Format::Activemq, None) => {
                security += "    <!-- There are no users, so any client is let in. -->\n";
            }
            (Format::Activemq, Some(_)) => security += include_str!("templates/plugins.xml"),
            (Format::Artemis, None) => {
                security += "    <security-enabled>false</security-enabled>\n"
            }
            (Format::Artemis, Some(_)) => {
                let line = |it| format!("        <permission type=\"{it}\" roles=\"@ROLE@\"/>\n");
                let lines = String::from_iter(PERMISSIONS.split(' ').map(line));
                security +=
                    &include_str!("templates/settings.xml").replace("@PERMISSIONS@\n", &lines);
                manager = "  <jaas-security domain=\"activemq\"/>\n";
            }
        }
        [("SECURITY", security.replace("@ROLE@", &self.role)), ("MANAGER", manager.to_owned())]
    }

    pub fn files(&self, format: Format) -> Vec<NewFile> {
        let (Some((name, hash)), role) = (&self.user, &self.role) else { return Vec::new() };
        let file =
            |path: &str, purpose, text, mode| NewFile { path: path.into(), purpose, text, mode };
        let name = escape(name);
        let mut files = vec![
            file("etc/users.properties", "its users", format!("{name} = {hash}\n"), 0o600),
            file("etc/roles.properties", "their roles", format!("{role} = {name}\n"), 0o600),
        ];
        let (package, roles) = match format {
            Format::Toml => return files,
            Format::Activemq => ("org.apache.activemq.jaas", "group"),
            Format::Artemis => ("org.apache.activemq.artemis.spi.core.security.jaas", "role"),
        };
        let mut modules = format!(
            "  {package}.PropertiesLoginModule sufficient\n    reload=true\n    \
             org.apache.activemq.jaas.properties.user=\"users.properties\"\n    \
             org.apache.activemq.jaas.properties.{roles}=\"roles.properties\";\n"
        );
        if self.is_open {
            modules += &format!(
                "  {package}.GuestLoginModule sufficient\n    credentialsInvalidate=true\n    \
                 org.apache.activemq.jaas.guest.{roles}=\"{role}\";\n"
            );
        }
        let text = format!("activemq {{\n{modules}}};\n");
        files.push(file("etc/login.config", "how clients log in", text, 0o644));
        files
    }
}

fn ask_for_user() -> Outcome<String> {
    if !std::io::stdin().is_terminal() {
        return Err("the instance has no user; give --user NAME, or --allow-anonymous if any \
                    client may do anything"
            .into());
    }
    write!(std::io::stderr(), "Name of the first user: ")?;
    let typed = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(user(typed.trim()).map_err(|fix| format!("that is no name for a user; {fix}"))?)
}

fn user(text: &str) -> Result<String, String> {
    let is_odd = text.trim() != text || text.contains(|c: char| c == ',' || c.is_control());
    if is_odd || !(1..=MAX_NAME_BYTES).contains(&text.len()) {
        return Err(format!(
            "write 1 to {MAX_NAME_BYTES} bytes, with no comma, control character or space at an end"
        ));
    }
    Ok(text.to_owned())
}

fn role(text: &str) -> Result<String, &'static str> {
    let is_plain = super::files::plain(text) == text;
    is_plain.then(|| text.to_owned()).ok_or("write 1 to 64 ASCII letters, digits, `.`, `_` or `-`")
}
