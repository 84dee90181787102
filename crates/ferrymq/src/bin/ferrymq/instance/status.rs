//! What a running broker says about itself in `tmp/ferrymq.status`, for the other commands.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ferrymq::Broker;
use ferrymq_config::Carrier;
use ferrymq_uri::safe_text::escape;
use serde_json::{Value, json};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    Starting,
    Standby,
    /// A broker is also taken to run if its disk was too full for it to say so.
    #[default]
    Running,
    Stopping,
}

#[derive(Clone, Default)]
pub struct Status {
    pub state: State,
    /// Why it is a standby.
    pub reason: Option<String>,
    /// A line for each port.
    pub ports: Vec<String>,
    /// Where a client on this machine reaches it by OpenWire.
    pub url: Option<String>,
    /// Likewise, its admin port.
    pub admin_url: Option<String>,
    /// Where it has generated the password for that.
    pub password_file: Option<PathBuf>,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Standby => "a standby",
            Self::Running => "running",
            Self::Stopping => "stopping",
        }
    }
}

impl Status {
    pub fn of_running(broker: &Broker) -> Self {
        let connectors = broker.connectors();
        let listeners = connectors.iter().map(|it| format!("{} ({})", it.url, escape(&it.name)));
        let config = broker.config();
        let is_secure = config.admin.as_ref().is_some_and(|it| it.tls.is_some());
        let web = if is_secure { "https" } else { "http" };
        let admin = broker.admin_address().map(|it| format!("{web}://{it} (the admin port)"));
        let mut ports = Vec::from_iter(config.listeners.iter().zip(&connectors));
        // A plain port needs no trust store.
        ports.sort_by_key(|(listener, _)| listener.socket.tls.is_some());
        let url = ports.into_iter().find_map(|(listener, it)| {
            let scheme = match listener.carrier {
                Carrier::Udp(_) => "udp",
                Carrier::Http(_) if listener.socket.tls.is_some() => "https",
                Carrier::Http(_) => "http",
                _ if listener.socket.tls.is_some() => "ssl",
                _ => "tcp",
            };
            let address = it.address.filter(|_| listener.protocols.has_openwire)?;
            Some(format!("{scheme}://{}", from_this_machine(address)))
        });
        let password_file = config.operators.password_file.as_ref();
        Self {
            state: State::Running,
            reason: None,
            ports: listeners.chain(admin).collect(),
            url,
            admin_url: broker
                .admin_address()
                .map(|it| format!("{web}://{}", from_this_machine(it))),
            password_file: password_file.and_then(|it| std::path::absolute(it).ok()),
        }
    }

    pub(super) fn read(path: &Path) -> Self {
        let object: Value =
            serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default();
        let mut states = [State::Starting, State::Standby, State::Stopping].into_iter();
        let text = |value: &Value| value.as_str().map(escape);
        Self {
            state: states.find(|it| object["state"] == it.word()).unwrap_or_default(),
            ports: object["ports"].as_array().into_iter().flatten().filter_map(text).collect(),
            reason: text(&object["reason"]),
            url: text(&object["url"]),
            admin_url: text(&object["admin_url"]),
            password_file: object["password_file"].as_str().map(PathBuf::from),
        }
    }

    /// A reader never sees half of it, nor an older one if this fails.
    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        let object = json!({
            "state": self.state.word(),
            "reason": self.reason,
            "ports": self.ports,
            "url": self.url,
            "admin_url": self.admin_url,
            "password_file": self.password_file.as_deref().and_then(Path::to_str),
        });
        let draft = path.with_added_extension("new");
        let written = fs::write(&draft, format!("{object}\n"));
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| {
            let _ = (fs::remove_file(&draft), fs::remove_file(path));
        })
    }
}

fn from_this_machine(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}
