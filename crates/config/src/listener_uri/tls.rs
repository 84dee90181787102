//! Whether a listener has TLS, which its scheme or Artemis's switch says.

use ferrymq_tls::TlsSettings;
use ferrymq_uri::{Options, Side};

pub(super) fn read(scheme: &str, options: &mut Options) -> Option<Box<TlsSettings>> {
    let mut has_tls = scheme.ends_with("ssl") || scheme == "wss" || scheme == "https";
    if has_tls {
        options.take("sslEnabled", |it| it.require(true, "goes against the scheme"));
    } else if scheme == "tcp" || scheme == "nio" {
        options.set_switch("sslEnabled", &mut has_tls);
    }
    has_tls.then(|| Box::new(TlsSettings::read(options, Side::Listening)))
}
