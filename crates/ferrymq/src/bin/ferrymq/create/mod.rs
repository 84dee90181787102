//! `ferrymq create`: lays out an instance.

mod access;
mod files;
mod scaffold;

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ferrymq_broker::BrokerSettings;
use ferrymq_uri::safe_text::escape;

use self::files::{MAX_PORT_OFFSET, Recipe};
use self::scaffold::Scaffold;
use crate::Outcome;
use crate::instance::control::say;

/// Other users may ask for the status, and see neither passwords nor messages.
const DIRECTORIES: [(&str, u32); 5] =
    [("bin", 0o755), ("etc", 0o750), ("data", 0o750), ("log", 0o750), ("tmp", 0o755)];

#[derive(clap::Args)]
pub struct Arguments {
    /// It is made if it is missing. Nothing in it is overwritten.
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: PathBuf,

    /// The dialect of its configuration.
    #[arg(long, value_enum, default_value_t = Format::Toml)]
    format: Format,

    /// The broker's name. [default: the directory's]
    #[arg(long, value_parser = name)]
    name: Option<String>,

    /// The address that clients connect to; 0.0.0.0 is all of this machine's.
    #[arg(long, default_value = "127.0.0.1", value_parser = host)]
    host: String,

    /// Is added to every port, so that several instances can share a machine.
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u16).range(0..=i64::from(MAX_PORT_OFFSET)))]
    port_offset: u16,

    #[command(flatten)]
    access: access::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// etc/ferrymq.toml
    Toml,
    /// etc/activemq.xml, as for ActiveMQ Classic
    Activemq,
    /// etc/broker.xml, as for ActiveMQ Artemis
    Artemis,
}

pub fn run(Arguments { directory, format, name, host, port_offset, access }: Arguments) -> Outcome {
    let access = &access.settle()?;
    let program = std::env::current_exe()?;
    let mut scaffold = Scaffold::default();
    let root = scaffold.root(&directory)?;
    let last_part = root.file_name().unwrap_or_default().to_string_lossy();
    let name = name.unwrap_or_else(|| files::plain(&last_part));
    let (root, program) = (as_text(&root)?, as_text(&program)?);
    let recipe = Recipe { root, program, format, name: &name, host: &host, port_offset, access };

    for (name, mode) in DIRECTORIES {
        scaffold.empty_directory(&Path::new(root).join(name), mode)?;
    }
    let files = recipe.files();
    for file in &files {
        scaffold.file(&Path::new(root).join(&file.path), &file.text, file.mode)?;
    }
    scaffold.keep();

    say(format_args!("created the instance '{}' in {root}", escape(&name)));
    files.iter().for_each(|file| say(format_args!("  {:<32} {}", file.path, file.purpose)));
    let launcher = files::for_shell(&format!("{root}/bin/ferrymq"));
    say(format_args!("start it with: {launcher} start"));
    if let Some(user) = access.user() {
        let user = files::for_shell(user);
        say(format_args!("its commands log in with: --user {user}, and FERRYMQ_PASSWORD"));
    }
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if access.is_open && !ip.map_or(host == "localhost", |ip| ip.is_loopback()) {
        crate::warn(format_args!("any client that can reach {host} is let in"));
    }
    Ok(())
}

fn as_text(path: &Path) -> Outcome<&str> {
    Ok(path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| {
        format!(
            "the path {} has a control character or is not UTF-8, so a systemd unit cannot name \
             it; choose another",
            escape(&path.display().to_string())
        )
    })?)
}

fn name(text: &str) -> Result<String, String> {
    let most = BrokerSettings::MAX_NAME_BYTES;
    let is_unprintable = |c: char| c.is_control() || ('\u{fffd}'..='\u{ffff}').contains(&c);
    Err(if text.is_empty() || text.len() > most {
        format!("write from 1 to {most} bytes")
    } else if text.trim() != text || text.contains(is_unprintable) {
        "remove its control characters, and the spaces around it".to_owned()
    } else if text.contains('/') || text == "." || text == ".." {
        "it becomes part of a path, so it cannot have a `/`, or be `.` or `..`".to_owned()
    } else if text.contains("${") || text.contains("#{") {
        "a configuration would take `${` or `#{` for a placeholder; remove it".to_owned()
    } else {
        return Ok(text.to_owned());
    })
}

/// As it is written in a URI.
fn host(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match text.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(ip)) => Ok(ip.to_string()),
        Ok(IpAddr::V6(ip)) => Ok(format!("[{ip}]")),
        Err(_) if text.len() <= 253 && text.split('.').all(is_label) => Ok(text.to_owned()),
        Err(_) => Err("write an IP address or a host name, without a scheme or a port"),
    }
}
