//! Whom this side believes. webpki checks chains; what is added here is what Java also accepts.

use std::sync::Arc;

use ferrymq_uri::safe_text::{escape, shorten};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore,
    SignatureScheme,
};

use crate::certificate::Certificate;
use crate::error::Flaw;
use crate::explain::refusal;
use crate::renewing::Notes;
use crate::revocation::Revocations;
use crate::{ClientAuth, Stores, TlsError, TlsSettings, stores};

#[derive(Debug)]
struct Trust {
    roots: Arc<RootCertStore>,
    /// What the trust store holds. There are none if the system's authorities are trusted.
    listed: Vec<Certificate>,
    revocations: Option<Revocations>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    fn load(from: &Stores, provider: &CryptoProvider, notes: &mut Notes) -> Result<Self, TlsError> {
        let algorithms = provider.signature_verification_algorithms;
        let (mut roots, mut listed) = (RootCertStore::empty(), Vec::new());
        if let Some(path) = &from.trust_store {
            let blame = |flaw| TlsError::in_file("trust store", path, flaw);
            let password = from.trust_store_password.as_ref();
            listed = stores::load(path, None, password, notes).map_err(blame)?.trusted;
            if listed.is_empty() {
                return Err(blame(Flaw::other("has no certificate; add those to be trusted")));
            }
        } else {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let load = |path| Revocations::load(path, &listed, &algorithms, notes);
        let revocations = from.revocation_list.as_deref().map(load).transpose()?;
        let is_revoked = |it| revocations.as_ref().is_some_and(|lists| lists.has(it));
        let standing = listed.iter().filter(|it| !is_revoked(it));
        roots.add_parsable_certificates(standing.map(|it| it.der.clone()));
        Ok(Self { roots: Arc::new(roots), listed, revocations, algorithms })
    }

    /// `check` follows the chain to an authority, and may look at more.
    fn judge(
        &self,
        own: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        check: impl FnOnce(&Certificate, bool) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let parse = |der| Certificate::parse(der).map_err(|_| CertificateError::BadEncoding);
        let certificate = parse(own)?;
        let verdict = || {
            // As in Java, one that is itself in the store needs no issuer, and no dates.
            let is_listed = self.listed.iter().any(|it| it.der == *own);
            check(&certificate, is_listed)?;
            let Some(lists) = &self.revocations else { return Ok(()) };
            let issuers = issuers.iter().map(|it| parse(it)).collect::<Result<Vec<_>, _>>()?;
            if issuers.iter().chain([&certificate]).any(|it| lists.has(it)) {
                return Err(CertificateError::Revoked.into());
            }
            if is_listed { Ok(()) } else { Ok(lists.require_cover(&certificate)?) }
        };
        verdict().map_err(|cause| refusal(&certificate, cause))
    }
}

/// The proof that the peer has the key of its certificate, which nothing turns off.
macro_rules! verify_signatures {
    () => {
        verify_signatures!(verify_tls12_signature);
        verify_signatures!(verify_tls13_signature);

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.trust.algorithms.supported_schemes()
        }
    };
    ($version:ident) => {
        fn $version(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            crypto::$version(message, certificate, signature, &self.trust.algorithms).map_err(
                |cause| match Certificate::parse(certificate) {
                    Ok(certificate) => refusal(&certificate, cause),
                    Err(_) => cause,
                },
            )
        }
    };
}

#[derive(Debug)]
pub struct ClientJudge {
    trust: Trust,
    chains: Arc<dyn ClientCertVerifier>,
    /// A Java client shows only a certificate whose chain names one of these as an issuer.
    hints: Vec<DistinguishedName>,
    is_mandatory: bool,
}

impl ClientJudge {
    /// More names than this overflow the request that carries them, so none is sent.
    const MAX_HINT_BYTES: usize = 24 << 10;

    pub fn load(
        settings: &TlsSettings,
        provider: &Arc<CryptoProvider>,
        notes: &mut Notes,
    ) -> Result<Self, TlsError> {
        let Some(path) = &settings.stores.trust_store else {
            return Err(TlsError::new(
                "client certificates are asked for, and there is no trust store; name one",
            ));
        };
        let trust = Trust::load(&settings.stores, provider, notes)?;
        let chains =
            WebPkiClientVerifier::builder_with_provider(trust.roots.clone(), provider.clone());
        let chains = chains.build().map_err(|_| {
            let flaw = Flaw::other("has only revoked or unusable certificates; add one to trust");
            TlsError::in_file("trust store", path, flaw)
        })?;
        let mut hints = chains.root_hint_subjects().to_vec();
        if hints.iter().map(|it| it.as_ref().len() + 2).sum::<usize>() > Self::MAX_HINT_BYTES {
            hints.clear();
        }
        Ok(Self { trust, chains, hints, is_mandatory: settings.client_auth == ClientAuth::Needed })
    }

    pub fn has_revocation_lists(&self) -> bool {
        self.trust.revocations.is_some()
    }

    /// Why a chain that has been accepted is revoked now, if it is.
    pub fn revocation_of(&self, chain: &[CertificateDer<'_>]) -> Option<String> {
        let lists = self.trust.revocations.as_ref()?;
        let chain = Vec::from_iter(chain.iter().filter_map(|it| Certificate::parse(it).ok()));
        let has_issued = |it: &&Certificate| chain.iter().any(|own| own.issuer.is(&it.subject));
        // An authority may be in the store twice, with its revoked certificate and a new one.
        let is_replaced = |it: &Certificate| {
            self.trust.listed.iter().any(|new| new.subject.is(&it.subject) && !lists.has(new))
        };
        let authorities = self.trust.listed.iter().filter(has_issued).filter(|it| !is_replaced(it));
        chain.iter().chain(authorities).find(|it| lists.has(it))?;
        let subject = escape(&shorten(&chain.first()?.subject.text));
        Some(format!("its certificate `{subject}` has been revoked; issue a new one"))
    }
}

impl ClientCertVerifier for ClientJudge {
    fn client_auth_mandatory(&self) -> bool {
        self.is_mandatory
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.hints
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.trust.judge(own, issuers, |_, is_listed| match is_listed {
            true => Ok(()),
            false => self.chains.verify_client_cert(own, issuers, now).map(drop),
        })?;
        Ok(ClientCertVerified::assertion())
    }

    verify_signatures!();
}

#[derive(Debug)]
pub struct ServerJudge {
    trust: Trust,
    trusts_all: bool,
    verifies_host: bool,
}

impl ServerJudge {
    pub fn load(
        settings: &TlsSettings,
        provider: &CryptoProvider,
        notes: &mut Notes,
    ) -> Result<Self, TlsError> {
        let trust = Trust::load(&settings.stores, provider, notes)?;
        Ok(Self { trust, trusts_all: settings.trusts_all, verifies_host: settings.verifies_host })
    }

    /// Java falls back on the common name, and keytool writes no other unless told to. Public
    /// authorities do not vouch for it.
    fn has_common_name(&self, certificate: &Certificate, host: &ServerName<'_>) -> bool {
        let (ServerName::DnsName(host), Some(name)) = (host, &certificate.subject.common_name)
        else {
            return false;
        };
        let is_match = match (name.strip_prefix("*."), host.as_ref().split_once('.')) {
            (Some(domain), Some((_, own))) => domain.eq_ignore_ascii_case(own),
            _ => name.eq_ignore_ascii_case(host.as_ref()),
        };
        is_match && !certificate.has_dns_names && !self.trust.listed.is_empty()
    }
}

impl ServerCertVerifier for ServerJudge {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Trust { roots, algorithms, .. } = &self.trust;
        self.trust.judge(own, issuers, |certificate, is_listed| {
            let own = ParsedCertificate::try_from(own)?;
            if !is_listed && !self.trusts_all {
                verify_server_cert_signed_by_trust_anchor(
                    &own,
                    roots,
                    issuers,
                    now,
                    algorithms.all,
                )?;
            }
            if self.verifies_host && !self.has_common_name(certificate, host) {
                verify_server_name(&own, host)?;
            }
            Ok(())
        })?;
        Ok(ServerCertVerified::assertion())
    }

    verify_signatures!();
}
