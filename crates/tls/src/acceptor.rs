//! A listener's side of the handshake.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustls::ServerConfig;
use rustls::server::NoServerSessionStorage;
use tokio_rustls::TlsAcceptor;

use crate::certificate::Certificate;
use crate::guests::Guests;
use crate::renewing::{Notes, Renewing};
use crate::stream::{Gulping, Socket, handshake_within};
use crate::trust::ClientJudge;
use crate::{ClientAuth, Secured, TlsError, TlsSettings, identity};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Acceptor(Arc<Shared>);

struct Shared {
    loaded: Renewing<Loaded>,
    guests: Guests,
}

struct Loaded {
    config: Arc<ServerConfig>,
    /// Only if it has revocation lists.
    judge: Option<Arc<ClientJudge>>,
}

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
        let loaded = Renewing::new(settings, owner, load)?.0;
        let shared = Arc::new(Shared { loaded, guests: Guests::default() });
        tokio::spawn(watch(Arc::downgrade(&shared)));
        Ok(Self(shared))
    }

    /// `None` is a client that left without a word, as a load balancer's probe does. An error
    /// completes "closed the connection from <peer>: ".
    pub async fn accept<T: Socket>(&self, socket: T) -> io::Result<Option<Accepted<T>>> {
        let Shared { loaded, guests } = &*self.0;
        let at_first = loaded.current();
        let handshake = async {
            let acceptor = TlsAcceptor::from(Arc::clone(&at_first.config));
            match acceptor.accept(Gulping::new(socket)).into_fallible().await {
                Ok(stream) => Ok(Some(stream)),
                Err((_, socket)) if !socket.has_heard => Ok(None),
                Err((cause, _)) => Err(cause),
            }
        };
        let stream = handshake_within(loaded.settings.handshake_limit, handshake).await?;
        Ok(stream.map(|mut stream| {
            let (socket, connection) = stream.get_mut();
            let chain = connection.peer_certificates();
            socket.guest = chain.filter(|_| at_first.judge.is_some()).map(|it| guests.admit(it));
            // The lists may have been replaced during the handshake.
            let now = Some(loaded.current()).filter(|it| !Arc::ptr_eq(it, &at_first));
            if let (Some(guest), Some(judge)) = (&socket.guest, now.and_then(|it| it.judge.clone()))
            {
                guest.review(&judge);
            }
            let own = chain.and_then(<[_]>::first);
            let subject = own.and_then(|it| Certificate::parse(it).ok()).map(|it| it.subject.text);
            Accepted { stream: Secured::new(stream), certificate_subject: subject.map(Arc::from) }
        }))
    }
}

fn load(settings: &TlsSettings, notes: &mut Notes) -> Result<Loaded, TlsError> {
    let (provider, versions) = settings.cryptography()?;
    let identity = identity::load(&settings.stores, notes)?.ok_or_else(|| {
        TlsError::new("TLS needs a key and its certificate, and there is no key store; name one")
    })?;
    let builder = ServerConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_protocol_versions(&versions).map_err(TlsError::new)?;
    let judge = match settings.client_auth {
        ClientAuth::Off => None,
        _ => Some(Arc::new(ClientJudge::load(settings, &provider, notes)?)),
    };
    let builder = match judge.clone() {
        None => builder.with_no_client_auth(),
        Some(judge) => builder.with_client_cert_verifier(judge),
    };
    let mut config = builder.with_cert_resolver(identity);
    // A resumed session would skip the checks of a certificate that has since expired.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Loaded { config: Arc::new(config), judge: judge.filter(|it| it.has_revocation_lists()) })
}

/// A change counts once two looks agree, since a key and its certificate are not written at once.
async fn watch(shared: Weak<Shared>) {
    let mut last_seen = None;
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let Some(shared) = shared.upgrade() else { return };
        let look = tokio::task::spawn_blocking(move || {
            let seen = shared.loaded.change();
            if seen.is_some() && seen == last_seen {
                shared.loaded.renew();
                shared.loaded.current().judge.iter().for_each(|judge| shared.guests.review(judge));
            }
            seen
        });
        last_seen = look.await.unwrap_or_default();
    }
}
