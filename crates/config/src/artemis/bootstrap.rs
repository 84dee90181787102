//! `bootstrap.xml`, which names the `broker.xml` and gives the web server's address.

use std::path::{Path, PathBuf};

use ferrymq_tls::{ClientAuth, TlsSettings};
use ferrymq_transport::ListenerSettings;
use ferrymq_uri::Uri;
use percent_encoding::percent_decode_str;
use roxmltree::Node;

use crate::AdminFlag;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{JAVA_CODE, Rules};
use crate::secrets::Masking;
use crate::security::operators::OperatorsDraft;
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::tls::{check_type, set_path, set_secret};
use crate::xml::includes::local_path;
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader};
use crate::xml::with_root;

#[derive(Default)]
pub(super) struct Bootstrap {
    pub server: Option<Placed<PathBuf>>,
    web: Option<Placed<ListenerSettings>>,
    masking: Masking,
    console_at: Option<usize>,
    operators: OperatorsDraft,
}

const BROKER: &Rules<Child<Bootstrap>> = &[
    ("server", Applied(Once(read_server))),
    ("web", Applied(Once(read_web))),
    // `security` reads them, if the broker.xml has security on.
    ("jaas-security security-manager basic-security", Applied(Once(|_, _, _| {}))),
    ("component", Refused(JAVA_CODE)),
];

const SERVER: &Rules<Apply<Bootstrap>> = &[("configuration", Applied(configuration))];

const LISTS: &str =
    "includedTLSProtocols excludedTLSProtocols includedCipherSuites excludedCipherSuites";

/// `<web>` and `<binding>` share the rows for TLS, which follow the address.
macro_rules! with_tls {
    ($($row:expr),* $(,)?) => {
        &[
            $($row,)*
            (
                "keyStorePath keyStorePassword trustStorePath trustStorePassword keyStoreType
                 trustStoreType clientAuth sniHostCheck sniRequired passwordCodec",
                Applied(secure),
            ),
            ("keyStoreProvider sslAutoReload", NotNeeded("stores are read as they are, and again when they change")),
            (LISTS, Applied(|to, s, report| match tls_of(to, s, report) {
                Some(_) => Err(format!("`{}` is not supported yet; remove it", s.name)),
                None => Ok(()),
            })),
        ]
    };
}

const WEB: &Rules<Apply<Bootstrap>> = with_tls![
    ("bind", Applied(bind)),
    (
        "path rootRedirectLocation webContentEnabled",
        NotNeeded("the admin port has its own console")
    ),
    (
        "customizer maxThreads minThreads idleThreadTimeout scanPeriod maxRequestHeaderSize
         maxResponseHeaderSize compressionEnabled compressionLevel",
        NotNeeded("it tunes Jetty"),
    ),
];
const WEB_CHILDREN: &Rules<Child<Bootstrap>> = &[
    ("binding", Applied(Repeated(read_binding))),
    ("app", Applied(Repeated(read_app))),
    ("request-log", NotYet("remove it if requests to the admin port may go unlogged")),
];

const BINDING: &Rules<Apply<Bootstrap>> =
    with_tls![("uri", Applied(bind)), ("name http2", NotNeeded("it tunes Jetty")),];
const APPS: &Rules<Child<Bootstrap>> = &[("app", Applied(Repeated(read_app)))];
const APP: &Rules<Apply<Bootstrap>> =
    &[("war", Applied(war)), ("name url", NotNeeded("the admin port has its own console"))];

impl Bootstrap {
    pub fn read(root: Node, reader: &mut Reader) -> Self {
        let mut bootstrap = Self::default();
        reader.wrapper(root, BROKER, &mut bootstrap);
        bootstrap.operators.is_taken_over = true;
        if let Some(at) = bootstrap.console_at {
            super::console::read_operators(reader, at, &mut bootstrap.operators);
        }
        bootstrap
    }

    /// One that names a file of another name is another broker's.
    pub fn beside(
        broker_xml: &Path,
        placeholders: Placeholders,
        report: &mut Report,
    ) -> Option<Self> {
        let source = report.open_if_present(&broker_xml.with_file_name("bootstrap.xml"))?;
        with_root(&source, report, |root, report| {
            let server = root.children().find(|it| it.tag_name().name() == "server")?;
            let named = server.attribute("configuration")?;
            let named = placeholders.expand(named).unwrap_or_else(|_| named.to_owned());
            let is_ours = Path::new(named.trim()).file_name() == broker_xml.file_name();
            is_ours.then(|| Self::read(root, &mut Reader { placeholders, report }))
        })?
    }

    /// Without a web server, Artemis opens no such port.
    pub fn apply(mut draft: Draft, Self { web, operators, .. }: Self) -> Draft {
        draft.operators = operators;
        draft.admin_at = web.as_ref().map(|web| web.at);
        draft.admin = web.map_or(AdminFlag::Off, |web| AdminFlag::Address(web.value));
        draft
    }
}

fn read_server(reader: &mut Reader, server: Node, bootstrap: &mut Bootstrap) {
    reader.require(server, &["configuration"], "file:/PATH/broker.xml");
    reader.leaf(server, SERVER, bootstrap);
}

fn read_web(reader: &mut Reader, web: Node, bootstrap: &mut Bootstrap) {
    reader.attributes(web, WEB, bootstrap);
    reader.children(web, WEB_CHILDREN, bootstrap);
    if let Some(Placed { value: ListenerSettings { tls: Some(tls), .. }, at }) = &mut bootstrap.web
    {
        bootstrap.masking.unveil_stores(&mut tls.stores, *at, reader.report);
    }
}

fn read_binding(reader: &mut Reader, binding: Node, bootstrap: &mut Bootstrap) {
    reader.require(binding, &["uri"], "http://localhost:8161");
    reader.attributes(binding, BINDING, bootstrap);
    reader.children(binding, APPS, bootstrap);
}

fn read_app(reader: &mut Reader, app: Node, bootstrap: &mut Bootstrap) {
    reader.leaf(app, APP, bootstrap);
}

fn configuration(bootstrap: &mut Bootstrap, url: &Setting, _: &mut Report) -> Outcome {
    let text = url.line_of_text()?;
    let path = match text.split_once(':') {
        Some(("file", rest)) => local_path(rest),
        Some((scheme, _)) if !scheme.contains('/') => None,
        _ => Some(text),
    };
    let path = path.ok_or_else(|| url.invalid("is not a local file; name a local copy"))?;
    bootstrap.server = url
        .placed(Path::new(&*percent_decode_str(path).decode_utf8_lossy()).components().collect());
    Ok(())
}

fn bind(bootstrap: &mut Bootstrap, uri: &Setting, _: &mut Report) -> Outcome {
    let invalid =
        |cause: &dyn ToString| format!("`{}` is not valid: {}", uri.name, cause.to_string());
    let Uri { scheme, location, .. } = Uri::parse(uri.text).map_err(|it| invalid(&it))?;
    match scheme.as_str() {
        "http" | "https" if bootstrap.web.is_none() => {}
        "http" | "https" => {
            return Err("a second address for the admin port is not supported yet; keep one".into());
        }
        _ => return Err(invalid(&"its scheme is not http; write http://HOST:PORT")),
    }
    let address = location.trim_end_matches('/').parse().map_err(|it| invalid(&it))?;
    let tls = (scheme == "https").then(Box::default);
    bootstrap.web = uri.placed(ListenerSettings { tls, ..ListenerSettings::on(address) });
    Ok(())
}

fn tls_of<'a>(
    bootstrap: &'a mut Bootstrap,
    setting: &Setting,
    report: &mut Report,
) -> Option<&'a mut TlsSettings> {
    let tls = bootstrap.web.as_mut().and_then(|web| web.value.tls.as_deref_mut());
    if tls.is_none() {
        setting.not_needed("it is only for TLS", report);
    }
    tls
}

fn secure(bootstrap: &mut Bootstrap, setting: &Setting, report: &mut Report) -> Outcome {
    let Some(tls) = tls_of(bootstrap, setting, report) else { return Ok(()) };
    match setting.name {
        "keyStorePath" => set_path(&mut tls.stores.key_store, setting),
        "keyStorePassword" => set_secret(&mut tls.stores.key_store_password, setting),
        "trustStorePath" => set_path(&mut tls.stores.trust_store, setting),
        "trustStorePassword" => set_secret(&mut tls.stores.trust_store_password, setting),
        "passwordCodec" => set_secret(&mut bootstrap.masking.codec, setting),
        "keyStoreType" | "trustStoreType" => check_type(tls, setting, report),
        "clientAuth" => setting.boolean().map(|on| {
            tls.client_auth = if on { ClientAuth::Needed } else { ClientAuth::Off };
        }),
        _ => setting.require(false, "is not supported yet"),
    }
}

fn war(bootstrap: &mut Bootstrap, file: &Setting, report: &mut Report) -> Outcome {
    let name = file.line_of_text()?;
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has_any(&["branding", "artemis-plugin"]) {
        file.not_needed("it is a part of Artemis's console", report);
    } else if has_any(&["metrics"]) {
        file.not_needed("the admin port always has /metrics", report);
    } else if has_any(&["console", "hawtio", "jolokia"]) {
        bootstrap.console_at = Some(file.at);
    } else {
        return Err(file.invalid("is Java code of your own; run it in a web server, and remove it"));
    }
    Ok(())
}
