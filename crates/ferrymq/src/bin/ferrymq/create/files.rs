//! The texts of a new instance's files. Each value is spelled so that its reader takes it for text.

use super::Format;
use super::access::Access;

const PORTS: [(&str, u16); 6] = [
    ("OPENWIRE", 61616),
    ("AMQP", 5672),
    ("STOMP", 61613),
    ("MQTT", 1883),
    ("WEBSOCKET", 61614),
    ("ADMIN", 8161),
];
pub const MAX_PORT_OFFSET: u16 = u16::MAX - 61616;
const MAX_PLAIN_NAME_CHARS: usize = 64;

pub struct Recipe<'a> {
    pub root: &'a str,
    pub program: &'a str,
    pub format: Format,
    pub name: &'a str,
    pub host: &'a str,
    pub port_offset: u16,
    pub access: &'a Access,
}

pub struct NewFile {
    /// Within the instance.
    pub path: String,
    pub purpose: &'static str,
    pub text: String,
    pub mode: u32,
}

impl Recipe<'_> {
    pub fn files(&self) -> Vec<NewFile> {
        let unit = format!("ferrymq-{}.service", plain(self.name));
        let root = in_double_quotes(self.root).replace('%', "%%");
        let mut values = vec![
            ("HOST", self.host.to_owned()),
            ("NAME_IN_TOML", in_double_quotes(self.name)),
            ("NAME_IN_XML", for_xml(self.name)),
            ("NAME_IN_UNIT", self.name.replace('%', "%%")),
            ("PROGRAM", in_single_quotes(self.program)),
            ("ROOT_IN_COMMAND", root.replace('$', "$$")),
            ("ROOT", root),
            ("UNIT", unit.clone()),
            ("USER", rustix::process::geteuid().as_raw().to_string()),
        ];
        values.extend(PORTS.map(|(key, port)| (key, (port + self.port_offset).to_string())));
        values.extend(self.access.values(self.format));
        let file = |path: &str, purpose, template, mode| NewFile {
            path: path.to_owned(),
            purpose,
            text: fill(template, &values),
            mode,
        };

        let (path, template) = match self.format {
            Format::Toml => ("etc/ferrymq.toml", include_str!("templates/ferrymq.toml")),
            Format::Activemq => ("etc/activemq.xml", include_str!("templates/activemq.xml")),
            Format::Artemis => ("etc/broker.xml", include_str!("templates/broker.xml")),
        };
        let (launcher, service) =
            (include_str!("templates/launcher.sh"), include_str!("templates/ferrymq.service"));
        let mut files = vec![
            file("bin/ferrymq", "runs the commands for this instance", launcher, 0o755),
            file(path, "its configuration", template, 0o644),
            file(&format!("etc/{unit}"), "a systemd unit", service, 0o644),
        ];
        if matches!(self.format, Format::Artemis) {
            let bootstrap = include_str!("templates/bootstrap.xml");
            files.push(file("etc/bootstrap.xml", "its admin port", bootstrap, 0o644));
        }
        files.extend(self.access.files(self.format));
        files
    }
}

/// Replaces each `@KEY@` in one pass, so that a value which looks like one stays as it is.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let value = |key: &str| values.iter().find(|(known, _)| *known == key).map(|it| &*it.1);
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('@') {
        let known = after.split_once('@').and_then(|(key, after)| Some((value(key)?, after)));
        let (text, after) = known.unwrap_or(("@", after));
        filled.extend([before, text]);
        rest = after;
    }
    filled + rest
}

/// A name that every dialect, and the name of a unit, can have as it is.
pub fn plain(name: &str) -> String {
    let replace = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' };
    let plain: String = name.chars().take(MAX_PLAIN_NAME_CHARS).map(replace).collect();
    if plain.is_empty() { "localhost".to_owned() } else { plain }
}

/// One word, with quotes only if it needs them.
pub fn for_shell(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", in_single_quotes(word)),
    }
}

fn in_single_quotes(text: &str) -> String {
    text.replace('\'', r"'\''")
}

/// For TOML and systemd alike, given that it has no control character.
fn in_double_quotes(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}

fn for_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
