//! Why a handshake failed, in an operator's words. Each text has the peer as its "it".

use std::io;
use std::sync::Arc;

use ferrymq_uri::safe_text::{escape, shorten};
use rustls::{AlertDescription as Alert, CertificateError as Bad, Error, OtherError};

use crate::certificate::Certificate;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

/// Names the certificate, which the error of rustls does not.
pub fn refusal(certificate: &Certificate, cause: Error) -> Error {
    let Error::InvalidCertificate(cause) = cause else { return cause };
    let issuer = shorten(&certificate.issuer.text);
    let untrusted =
        format!("is from `{issuer}`, which is not trusted; add that to the trust store");
    let why = match (&cause, certificate.lapse()) {
        _ if certificate.is_version_1 => {
            "is of X.509 version 1, which is not supported; issue it again with an extension".into()
        }
        (Bad::Revoked, _) => "is revoked; issue a new one".into(),
        (Bad::UnknownRevocationStatus, _) => {
            format!("is from `{issuer}`, of which there is no revocation list; add its list")
        }
        (Bad::ExpiredRevocationList, _) => {
            format!("is from `{issuer}`, whose revocation list has run out; renew the list")
        }
        (Bad::NotValidForNameContext { expected, .. }, _) => format!(
            "is not for the host `{}`; connect by a name that it has, or issue it for this one",
            expected.to_str()
        ),
        (_, Some(lapse)) => format!("{lapse}; renew it"),
        (Bad::UnknownIssuer | Bad::BadSignature, _) => untrusted,
        (Bad::Other(_), _) if certificate.subject.is(&certificate.issuer) => untrusted,
        (cause, _) => format!("is not acceptable: {cause}; issue it again"),
    };
    let text = format!("its certificate `{}` {why}", shorten(&certificate.subject.text));
    Bad::Other(OtherError(Arc::new(Refusal(text)))).into()
}

pub fn explain(failure: io::Error) -> io::Error {
    let Some(cause) = failure.get_ref().and_then(|it| it.downcast_ref::<Error>()) else {
        return failure;
    };
    let text = match cause {
        Error::InvalidCertificate(Bad::Other(OtherError(cause))) if cause.is::<Refusal>() => {
            cause.to_string()
        }
        Error::NoCertificatesPresented => "it showed no certificate, and this port needs one; \
             give the client a key store with a certificate that the trust store covers"
            .into(),
        Error::PeerIncompatible(why) => format!(
            "it shares no TLS version or cipher suite with this side ({why:?}); enable TLS 1.2 or \
             1.3, with ECDHE and AES-GCM"
        ),
        Error::AlertReceived(Alert::CertificateRequired) => {
            "it needs a client certificate; set keyStorePath".into()
        }
        Error::AlertReceived(
            alert @ (Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate),
        ) => format!(
            "it refused this side's certificate ({alert:?}); check its trust store, and the \
             certificate's names and dates"
        ),
        Error::AlertReceived(alert) => format!("it broke off TLS ({alert:?}); see its log"),
        other => format!("TLS failed: {other}"),
    };
    io::Error::new(failure.kind(), escape(&text))
}
