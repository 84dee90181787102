//! One broker's address, with the transport that its scheme picks.

use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use ferrymq_http::HttpSettings;
use ferrymq_openwire::WireSettings;
use ferrymq_tls::{Connector, TlsSettings};
use ferrymq_transport::{BoxStream, SocketSettings, secure_dialled};
use ferrymq_udp::UdpSettings;
use ferrymq_uri::{Options, Side, Target, Uri, UriError, scheme_of};

const SCHEMES: [&str; 13] = [
    "tcp",
    "nio",
    "auto",
    "auto+nio",
    "ssl",
    "nio+ssl",
    "auto+ssl",
    "auto+nio+ssl",
    "udp",
    "http",
    "https",
    "vm",
    "failover",
];

/// How `ferrymq` plugs `vm://` in. It is no part of the stable API.
#[doc(hidden)]
pub trait InProcess: Send + Sync + 'static {
    /// Reads a URI whose scheme is `vm`, without its `jms.*` options.
    fn prepare(&self, uri: &str) -> Result<(WireSettings, Arc<dyn Dial>), UriError>;
}

/// Opens streams to one broker. It is no part of the stable API.
#[doc(hidden)]
pub trait Dial: Send + Sync + 'static {
    /// Opens one.
    fn dial(&self) -> Pin<Box<dyn Future<Output = io::Result<BoxStream>> + Send + '_>>;
}

enum Transport {
    Tcp(Target, SocketSettings, Option<Connector>),
    Udp(Target, UdpSettings),
    Http(Target, HttpSettings, Option<Connector>),
    InProcess(Arc<dyn Dial>),
}

pub(crate) struct Endpoint {
    /// The URI without its options, which is safe to show.
    pub name: String,
    pub wire: WireSettings,
    pub is_preferred: bool,
    transport: Transport,
}

impl Endpoint {
    /// `defaults` are the `nested.*` options of a failover URI.
    pub fn read(
        uri: &str,
        defaults: &Options,
        in_process: Option<&dyn InProcess>,
    ) -> Result<Self, UriError> {
        let (transport, wire) = match scheme_of(uri)?.as_str() {
            "vm" => {
                let missing = "vm:// needs a broker in this process; make the factory with \
                               `ferrymq::connection_factory`";
                let (wire, dial) =
                    in_process.ok_or_else(|| UriError::new(missing))?.prepare(uri)?;
                (Transport::InProcess(dial), wire)
            }
            "failover" => return Err(UriError::new("failover: is nested; list its brokers once")),
            scheme if SCHEMES.contains(&scheme) => read_remote(Uri::parse(uri)?, defaults)?,
            scheme => return Err(UriError::unknown_scheme(scheme, &SCHEMES)),
        };
        Ok(Self { name: name_of(uri), wire, is_preferred: false, transport })
    }

    pub fn is_in_process(&self) -> bool {
        matches!(self.transport, Transport::InProcess(_))
    }

    pub async fn dial(&self) -> io::Result<BoxStream> {
        match &self.transport {
            Transport::Tcp(target, socket, tls) => {
                secure_dialled(ferrymq_transport::dial(target, socket).await?, tls.as_ref()).await
            }
            Transport::Udp(target, udp) => ferrymq_udp::dial(target, udp, &self.wire).await,
            Transport::Http(target, http, tls) => {
                ferrymq_http::dial(target, http, tls.as_ref(), &self.wire).await
            }
            Transport::InProcess(dial) => dial.dial().await,
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(super) fn name_of(uri: &str) -> String {
    match Uri::parse(uri) {
        Ok(Uri { scheme, location, .. }) if !location.contains(['@', '(']) => {
            format!("{scheme}://{location}")
        }
        _ => "vm:(…)".to_owned(),
    }
}

fn read_remote(uri: Uri, defaults: &Options) -> Result<(Transport, WireSettings), UriError> {
    let Uri { scheme, location, mut options } = uri;
    let target = location.parse::<Target>().map_err(|cause| UriError::new(cause.to_string()))?;
    if !scheme.starts_with("http") && !target.path.is_empty() {
        return Err(UriError::new("it has a path; write HOST:PORT, or HOST:PORT/LOCAL_HOST:PORT"));
    }
    options.add_defaults(defaults);
    super::refuse_jms_options(&mut options)?;
    let has_tls = scheme.ends_with("ssl") || scheme == "https";
    let tls = has_tls.then(|| TlsSettings::read(&mut options, Side::Dialling));
    let host = target.address.host.clone();
    let (mut transport, wire) = match scheme.as_str() {
        "udp" => {
            let (udp, wire) = UdpSettings::read(&mut options, Side::Dialling);
            (Transport::Udp(target, udp), wire)
        }
        "http" | "https" => {
            let (http, wire) = HttpSettings::read(&mut options, Side::Dialling);
            (Transport::Http(target, http, None), wire)
        }
        _ => {
            let socket = SocketSettings::read(&mut options, Side::Dialling);
            (Transport::Tcp(target, socket, None), WireSettings::read(&mut options))
        }
    };
    // First, since a misspelt option may be why a store does not open.
    super::check(options)?;
    if let (Some(tls), Transport::Tcp(.., to) | Transport::Http(.., to)) = (tls, &mut transport) {
        *to = Some(Connector::new(&tls, &host).map_err(|cause| UriError::new(cause.to_string()))?);
    }
    Ok((transport, wire))
}
