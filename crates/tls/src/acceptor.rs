//! A listener's side of the handshake.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustls::ServerConfig;
use rustls::server::NoServerSessionStorage;
use tokio_rustls::TlsAcceptor;

use crate::certificate::Certificate;
use crate::renewing::{Notes, Renewing};
use crate::stream::{Gulping, Socket, handshake_within};
use crate::trust::ClientJudge;
use crate::{ClientAuth, Secured, TlsError, TlsSettings, identity};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Acceptor(Arc<Renewing<ServerConfig>>);

pub struct Accepted<T: Socket> {
    pub stream: Secured<T>,
    /// Of the client's certificate, if it showed one. That has been verified.
    pub certificate_subject: Option<Arc<str>>,
}

impl Acceptor {
    /// Does all that [`start`](Self::start) does with the files, and gives the warnings.
    pub fn check(settings: &TlsSettings) -> Result<Vec<String>, TlsError> {
        Renewing::new(settings, String::new(), load).map(|(_, warnings)| warnings)
    }

    /// Reads the files, and watches them from the current runtime until it is dropped. `owner`
    /// is its name in the log.
    pub fn start(settings: &TlsSettings, owner: String) -> Result<Self, TlsError> {
        let shared = Arc::new(Renewing::new(settings, owner, load)?.0);
        tokio::spawn(watch(Arc::downgrade(&shared)));
        Ok(Self(shared))
    }

    /// `None` is a client that left without a word, as a load balancer's probe does. An error
    /// completes "closed the connection from <peer>: ".
    pub async fn accept<T: Socket>(&self, socket: T) -> io::Result<Option<Accepted<T>>> {
        let handshake = async {
            let acceptor = TlsAcceptor::from(self.0.current());
            match acceptor.accept(Gulping::new(socket)).into_fallible().await {
                Ok(stream) => Ok(Some(stream)),
                Err((_, socket)) if !socket.has_heard => Ok(None),
                Err((cause, _)) => Err(cause),
            }
        };
        let stream = handshake_within(self.0.settings.handshake_limit, handshake).await?;
        Ok(stream.map(|stream| {
            let own = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let subject = own.and_then(|it| Certificate::parse(it).ok()).map(|it| it.subject.text);
            Accepted { stream: Secured::new(stream), certificate_subject: subject.map(Arc::from) }
        }))
    }
}

fn load(settings: &TlsSettings, notes: &mut Notes) -> Result<ServerConfig, TlsError> {
    let (provider, versions) = settings.cryptography()?;
    let identity = identity::load(&settings.stores, notes)?.ok_or_else(|| {
        TlsError::new("TLS needs a key and its certificate, and there is no key store; name one")
    })?;
    let builder = ServerConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_protocol_versions(&versions).map_err(TlsError::new)?;
    let builder = match settings.client_auth {
        ClientAuth::Off => builder.with_no_client_auth(),
        _ => builder
            .with_client_cert_verifier(Arc::new(ClientJudge::load(settings, &provider, notes)?)),
    };
    let mut config = builder.with_cert_resolver(identity);
    // A resumed session would skip the checks of a certificate that has since expired.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}

/// A change counts once two looks agree, since a key and its certificate are not written at once.
async fn watch(shared: Weak<Renewing<ServerConfig>>) {
    let mut last_seen = None;
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let Some(shared) = shared.upgrade() else { return };
        let look = tokio::task::spawn_blocking(move || {
            let seen = shared.change();
            if seen.is_some() && seen == last_seen {
                shared.renew();
            }
            seen
        });
        last_seen = look.await.unwrap_or_default();
    }
}
