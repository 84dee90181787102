//! The web console's server, in `jetty.xml` or `jetty-spring.xml`. Its address is the admin port's.

use std::path::{Path, PathBuf};

use ferrymq_tls::TlsSettings;
use ferrymq_transport::ListenerSettings;
use ferrymq_uri::Address;
use roxmltree::Node;

use super::{configurers, jetty_https, jetty_security};
use crate::AdminFlag;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::{Child, Reader, start_of};

pub(super) const NO_HTTPS: &str = "HTTPS is read only from an SslContextFactory that a ServerConnector is \
    made with; write it so, or remove it and give --admin an https:// URI";

const OWN_SERVER: &str = "of Jetty's settings only the address, TLS, the logins and the address \
    filter are applied: the admin port has its own console and limits";

struct Port {
    host: String,
    number: u16,
    is_on: bool,
    /// The place of the last setting that moved it.
    at: usize,
    conf: Option<Placed<PathBuf>>,
    own_files: Option<PathBuf>,
    https: Option<Placed<bool>>,
    tls: Option<Box<TlsSettings>>,
}

const ADDRESS: &Rules<Apply<Port>> = &[("host", Applied(host)), ("port", Applied(number))];

const CONNECTOR: &Rules<Child<Port>> = &[(
    "sslContextFactory",
    Applied(Child::Once(|reader, factory, to| {
        reader.leaf(factory, jetty_https::KEYS, to.tls.get_or_insert_default());
    })),
)];

const SERVER_BEAN: &Rules<Apply<Port>> = &[
    ("jettyConfDirectory", Applied(|to, s, _| s.path().map(|path| to.conf = s.placed(path)))),
    ("httpEnabled", Applied(http)),
    ("httpsEnabled", Applied(https)),
    ("jettyXmlDirectory", Applied(|to, s, _| s.path().map(|path| to.own_files = Some(path)))),
    ("webAppsContext", NotNeeded("the admin port has its own console")),
];

impl Port {
    fn new(host: &str, number: u16, element: Node) -> Self {
        let (host, at) = (host.to_owned(), start_of(element));
        Self { host, number, is_on: true, at, conf: None, own_files: None, https: None, tls: None }
    }

    fn apply(self, draft: &mut Draft, report: &mut Report) {
        if let Some(earlier) = draft.admin_at {
            let is_plain = !matches!(&draft.admin, AdminFlag::Address(it) if it.tls.is_some());
            let warning = "this connector is not opened: the admin port has only the first address, \
                           or the first with TLS";
            match is_plain && self.tls.is_some() {
                true => report.warn(earlier, warning),
                false => return report.warn(self.at, warning),
            }
        }
        draft.admin_at = Some(self.at);
        draft.admin = match self.is_on {
            true => AdminFlag::Address(ListenerSettings {
                tls: self.tls,
                ..ListenerSettings::new(&self.host, self.number)
            }),
            false => AdminFlag::Off,
        };
    }
}

/// It opens nothing: it gives the connector two system properties, unless they are set already.
pub(super) fn read_console_port(reader: &mut Reader, bean: Node, _: &mut Draft) {
    let mut port = Port::new("0.0.0.0", 8161, bean);
    reader.leaf(bean, ADDRESS, &mut port);
    reader.placeholders.define_unless_set("jetty.host", port.host);
    reader.placeholders.define_unless_set("jetty.port", port.number.to_string());
}

pub(super) fn read_connector(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    let mut port = Port::new("0.0.0.0", 0, bean);
    reader.attributes(bean, ADDRESS, &mut port);
    reader.children(bean, CONNECTOR, &mut port);
    port.apply(draft, reader.report);
}

pub(super) fn read_server(reader: &mut Reader, bean: Node, _: &mut Draft) {
    reader.report.notice(start_of(bean), OWN_SERVER);
}

/// With no host Jetty listens everywhere, but its stock files admit only loopback.
pub(super) fn read_server_bean(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    let mut port = Port::new("127.0.0.1", 8080, bean);
    reader.leaf(bean, SERVER_BEAN, &mut port);
    let conf = port.conf.take().unwrap_or(Placed { value: "conf".into(), at: port.at });
    let own_files = port.own_files.take().unwrap_or_else(|| conf.value.join("jetty"));
    jetty_security::read_file(reader, &own_files.join("jetty-security.xml"), &mut draft.operators);
    let file = conf.value.join("jetty-spring.properties");
    let properties = configurers::read_file(&file, conf.at, reader.report);
    for property in &properties {
        let apply: Apply<Port> = match &*property.name {
            "jetty.http.host" => host,
            "jetty.http.port" => number,
            "httpEnabled" => http,
            "httpsEnabled" => https,
            "jettyExtraXmlFiles" if !property.value.trim().is_empty() => {
                let warning = "`jettyExtraXmlFiles` has no effect: only jetty-security.xml is read";
                reader.report.warn(property.at, warning);
                continue;
            }
            _ => continue,
        };
        property.setting().apply(apply, &mut port, reader.report);
    }
    if let Some(Placed { value: true, at }) = port.https {
        // Jetty's plain port then only redirects to this one.
        let base = conf.value.parent().unwrap_or(Path::new(""));
        let tls = Some(Box::new(jetty_https::read(&properties, base, reader.report)));
        port = Port { at, tls, ..Port::new("127.0.0.1", 8443, bean) };
        for (name, apply) in [("jetty.ssl.host", host as Apply<Port>), ("jetty.ssl.port", number)] {
            let last = properties.iter().rfind(|it| it.name == name);
            last.iter().for_each(|it| it.setting().apply(apply, &mut port, reader.report));
        }
    }
    if port.is_on {
        read_server(reader, bean, draft);
    }
    port.apply(draft, reader.report);
}

fn host(to: &mut Port, host: &Setting, _: &mut Report) -> Outcome {
    let name = host.line_of_text()?.trim_matches(['[', ']']);
    let spelt = Address { host: name.to_owned(), port: 0 }.to_string();
    let address = spelt.parse::<Address>();
    to.host = address.map_err(|_| host.invalid("is no host; write a name or an IP address"))?.host;
    Ok(())
}

fn number(to: &mut Port, number: &Setting, _: &mut Report) -> Outcome {
    (to.number, to.at) = (number.integer(0..=u16::MAX)?, number.at);
    Ok(())
}

fn http(to: &mut Port, switch: &Setting, _: &mut Report) -> Outcome {
    switch.boolean().map(|on| to.is_on = on)
}

fn https(to: &mut Port, switch: &Setting, _: &mut Report) -> Outcome {
    switch.switch().map(|on| to.https = on)
}
