//! A client's side of the handshake.

use std::io;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;

use crate::renewing::{Notes, Renewing};
use crate::stream::{Gulping, Socket, handshake_within};
use crate::trust::ServerJudge;
use crate::{Secured, TlsError, TlsSettings, identity};

#[derive(Clone)]
pub struct Connector {
    shared: Arc<Renewing<ClientConfig>>,
    name: ServerName<'static>,
}

impl Connector {
    /// Reads the files, and logs its warnings.
    pub fn new(settings: &TlsSettings, host: &str) -> Result<Self, TlsError> {
        let name = settings.server_name.as_deref().unwrap_or(host);
        let name = ServerName::try_from(name.to_owned()).map_err(|_| {
            TlsError::new(
                "the host is no name that a certificate can have; correct it, or set sniHost",
            )
        })?;
        let (shared, warnings) = Renewing::new(settings, format!("the client of {host}"), load)?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(Self { shared: Arc::new(shared), name })
    }

    /// Reads the files again if they have changed.
    pub async fn connect<T: Socket>(&self, socket: T) -> io::Result<Secured<T>> {
        let shared = Arc::clone(&self.shared);
        tokio::task::spawn_blocking(move || shared.change().map(|_| shared.renew())).await?;
        let connector = TlsConnector::from(self.shared.current());
        let handshake = connector.connect(self.name.clone(), Gulping::new(socket));
        handshake_within(self.shared.settings.handshake_limit, handshake).await.map(Secured::new)
    }
}

fn load(settings: &TlsSettings, notes: &mut Notes) -> Result<ClientConfig, TlsError> {
    let (provider, versions) = settings.cryptography()?;
    let judge = Arc::new(ServerJudge::load(settings, &provider, notes)?);
    let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions);
    let builder =
        builder.map_err(TlsError::new)?.dangerous().with_custom_certificate_verifier(judge);
    let mut config = match identity::load(&settings.stores, notes)? {
        Some(identity) => builder.with_client_cert_resolver(identity),
        None => builder.with_no_client_auth(),
    };
    config.resumption = Resumption::disabled();
    Ok(config)
}
