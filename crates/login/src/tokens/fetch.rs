//! Gets a provider's keys over HTTP. Only the configuration says from where, and never a token.

use std::error::Error;
use std::net::IpAddr;
use std::pin::Pin;

use ferrymq_tls::{Connector, Socket, TlsSettings};
use ferrymq_uri::safe_text::{escape, quote};
use hyper::body::Body;
use hyper::{Request, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::ProviderSettings;
use super::keys::KeySet;

const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_HEADER_BYTES: usize = 64 << 10;

type Outcome<T> = Result<T, Box<dyn Error>>;

pub(crate) struct Url {
    uri: Uri,
    host: String,
    pub has_tls: bool,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, String> {
        let read = || {
            let uri: Uri = text.parse().ok()?;
            let has_tls = uri.scheme_str().filter(|it| ["http", "https"].contains(it))? == "https";
            let authority = uri.authority().filter(|it| !it.as_str().contains('@'))?;
            let has_port = authority.as_str() != authority.host();
            let host = authority.host().trim_matches(['[', ']']).to_owned();
            let is_valid = !host.is_empty() && has_port == uri.port_u16().is_some();
            is_valid.then_some(Self { uri, host, has_tls })
        };
        read().ok_or_else(|| format!("{} is no https:// URL without a user", escape(&quote(text))))
    }

    pub fn is_loopback(&self) -> bool {
        self.host.parse().map_or(self.host == "localhost", |ip: IpAddr| ip.is_loopback())
    }

    pub fn connector(&self, settings: &ProviderSettings) -> Result<Option<Connector>, String> {
        let mut tls = TlsSettings::default();
        tls.stores.trust_store.clone_from(&settings.trust_store);
        let connector = self.has_tls.then(|| Connector::new(&tls, &self.host));
        connector.transpose().map_err(|cause| cause.to_string())
    }

    /// The error names it, without its query.
    async fn get<T>(
        &self,
        settings: &ProviderSettings,
        read: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Result<T, String> {
        let answer = tokio::time::timeout(settings.timeout, self.dial(settings)).await;
        let limit = settings.timeout.as_millis();
        let read = match answer {
            Ok(Ok(body)) => read(&body).map_err(|cause| format!("its answer {cause}")),
            Ok(Err(cause)) => Err(cause.to_string()),
            Err(_) => Err(format!("it did not answer within {limit} ms")),
        };
        let shown = self.uri.to_string();
        let shown = shown.split('?').next().unwrap_or_default();
        read.map_err(|cause| escape(&format!("{shown}: {cause}")))
    }

    async fn dial(&self, settings: &ProviderSettings) -> Outcome<Vec<u8>> {
        let port = self.uri.port_u16().unwrap_or(if self.has_tls { 443 } else { 80 });
        let socket = TcpStream::connect((&*self.host, port)).await?;
        match self.connector(settings)? {
            Some(tls) => self.ask(tls.connect(socket).await?).await,
            None => self.ask(socket).await,
        }
    }

    async fn ask(&self, socket: impl Socket + Send + 'static) -> Outcome<Vec<u8>> {
        let mut builder = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) =
            builder.max_buf_size(MAX_HEADER_BYTES).handshake(TokioIo::new(socket)).await?;
        let mut task = JoinSet::new();
        task.spawn(connection);
        let request = Request::get(self.uri.path_and_query().map_or("/", |it| it.as_str()))
            .header(header::HOST, self.uri.authority().map_or("", |it| it.as_str()))
            .header(header::ACCEPT, "application/json, application/jwk-set+json")
            .header(header::USER_AGENT, "FerryMQ");
        let (head, mut body) =
            sender.send_request(request.body(String::new())?).await?.into_parts();
        if head.status != StatusCode::OK {
            return Err(format!("it answered {}; check the URL", head.status).into());
        }
        let mut bytes = Vec::new();
        while let Some(frame) = std::future::poll_fn(|it| Pin::new(&mut body).poll_frame(it)).await
        {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err("its answer has over 1 MiB, which is the limit".into());
            }
        }
        Ok(bytes)
    }
}

/// It blocks.
pub(crate) fn keys(issuer: &str, settings: &ProviderSettings) -> Result<KeySet, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| cause.to_string())?;
    let keys = runtime.block_on(async {
        let url = match &settings.url {
            Some(url) => Url::parse(url)?,
            None => discover(issuer, settings).await?,
        };
        url.get(settings, |body| KeySet::of_json(body, false)).await
    });
    // A look-up of the host's name cannot be called off.
    runtime.shutdown_background();
    keys
}

/// OpenID Connect Discovery 1.0, section 4.
async fn discover(issuer: &str, settings: &ProviderSettings) -> Result<Url, String> {
    let base = issuer.trim_end_matches('/');
    let own = Url::parse(&format!("{base}/.well-known/openid-configuration"))?;
    let read = |body: &[u8]| {
        let metadata: Value = serde_json::from_slice(body).map_err(|_| "is not JSON")?;
        let text = |name: &str| metadata[name].as_str().ok_or(format!("has no `{name}`"));
        if text("issuer")? != issuer {
            return Err(format!("is for the issuer {}; write that", quote(text("issuer")?)));
        }
        let url = Url::parse(text("jwks_uri")?).ok().filter(|it| it.has_tls || !own.has_tls);
        url.ok_or("has a `jwks_uri` that is no https:// URL".to_owned())
    };
    own.get(settings, read).await
}
