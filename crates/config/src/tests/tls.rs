//! No store exists here, so each error shows which file a port would open. `interop/` has real ones.

use ferrymq_tls::{ClientAuth, TlsSettings};

use super::*;
use crate::AdminFlag;

fn connector(uri: &str, children: &str) -> Case {
    let list =
        format!("<transportConnectors><transportConnector uri='{uri}'/></transportConnectors>");
    broker("", &format!("{children}{list}"))
}

fn lacks(path: &str) -> String {
    format!("refused … the key store ROOT/{path} cannot be read")
}

#[test]
fn every_secure_scheme_needs_a_key_store() {
    let schemes = "ssl nio+ssl auto+ssl auto+nio+ssl amqp+ssl amqp+nio+ssl stomp+ssl stomp+nio+ssl \
                   mqtt+ssl mqtt+nio+ssl wss https";
    for scheme in schemes.split(' ') {
        check(connector(&format!("{scheme}://a:1"), ""), &["refused … there is no key store"]);
    }
    let contrary = connector("ssl://a:1?sslEnabled=false", "");
    check(contrary, &["refused … there is no key store", "refused … goes against the scheme"]);
    check(connector("stomp://a:1?needClientAuth=true", ""), &["refused … is not known"]);
}

#[test]
fn each_dialect_finds_its_stores() {
    let context =
        "<sslContext><sslContext keyStore='classpath:a.ks' keyStoreType='jks'/></sslContext>";
    check(connector("ssl://a:1", context), &[&lacks("conf/a.ks")]);
    check(connector("ssl://a:1?keyStorePath=own.ks", context), &[&lacks("conf/own.ks")]);
    check(broker("", context), &["notice … no port uses TLS"]);

    let environment = &[("ACTIVEMQ_SSL_OPTS", "-Djavax.net.ssl.keyStore=jvm.ks")];
    check(Case { environment, ..connector("ssl://a:1", "") }, &[&lacks("conf/jvm.ks")]);
    check(Case { environment, ..connector("ssl://a:1", context) }, &[&lacks("conf/a.ks")]);

    let acceptor = "<acceptors><acceptor name='a'>tcp://a:1?sslEnabled=true;keyStorePath=b.p12\
                    </acceptor></acceptors>";
    check(core(acceptor), &[&lacks("etc/b.p12")]);

    let both = "listener = [{uri = 'ssl://a:1'}, {uri = 'wss://a:2'}]\ntls.key_store = 'c.pem'";
    check(toml(both), &[&lacks("c.pem")]);
    check(toml("admin.address = 'https://a:1'\ntls.key_store = 'd.pem'"), &[&lacks("d.pem")]);
}

#[test]
fn passwords_are_converted_and_never_shown() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("ferrymq.toml");
    let text = "admin.address = 'https://a:2?keyStorePath=b&keyPassword=hunter2&wantClientAuth=true'\n\
                listener.uri = 'ssl://a:1?trustStore=t&trustStorePassword=hunter2'\n\
                tls = {key_store = 'a', key_store_password = 'hunter2'}";
    fs::write(&file, text).unwrap();
    let examination = crate::examine(Some(&file), &Overrides::default());
    assert_eq!(examination.convert().unwrap().matches("hunter2").count(), 3);
    assert!(!examination.show().unwrap().contains("hunter2"));
    assert!(!examination.conclude().unwrap_err().to_string().contains("hunter2"));
}

#[test]
fn the_admin_address_may_be_an_https_uri() {
    let tls_of = |text: &str| match text.parse() {
        Ok(AdminFlag::Address(socket)) => Ok(socket.tls.map(|it| it.client_auth)),
        other => Err(format!("{other:?}")),
    };
    assert_eq!(tls_of("http://a:1"), Ok(None));
    assert_eq!(tls_of("https://a:1/?needClientAuth=true"), Ok(Some(ClientAuth::Needed)));
    assert!(tls_of("http://a:1?needClientAuth=true").is_err() && tls_of("ssl://a:1").is_err());
}

#[test]
fn jettys_obscured_passwords_are_read() {
    let text = "jetty.sslContext.keyStorePassword=OBF:1v2j1uum1xtv1zej1zer1xtn1uvk1v1v";
    let report = &mut crate::diagnostics::Report::default();
    let properties = crate::properties::parse(text, 0, report);
    let TlsSettings { stores, .. } =
        crate::classic::jetty_https::read(&properties, Path::new(""), report);
    assert_eq!(stores.key_store_password, Some("password".into()));
}
