//! The stores that keytool makes are tested in `interop/`, which has a JDK.

use std::fs;

use ferrymq_uri::{Options, Side};
use rcgen::{DnType, KeyPair, date_time_ymd};

use super::{Authority, assert_has, request, settings};
use crate::certificate::Certificate;
use crate::der::{Reader, SEQUENCE, encode};
use crate::error::Flaw;
use crate::{Acceptor, TlsSettings, read_as_any_file, stores};

/// The error, or else the warnings.
fn check(authority: &Authority, query: &str) -> String {
    match Acceptor::check(&settings(authority, query, Side::Listening)) {
        Ok(warnings) => format!("fine{}", warnings.concat()),
        Err(error) => error.to_string(),
    }
}

/// Writes `key.pem` and `certificate.pem`.
fn split_broker_store(authority: &Authority) -> String {
    let both = fs::read_to_string(authority.path("broker.pem")).unwrap();
    let (key, certificate) = both.split_at(both.find("-----BEGIN CERT").unwrap());
    authority.write("key.pem", key);
    authority.write("certificate.pem", certificate);
    both
}

#[test]
fn a_key_may_be_in_a_file_of_its_own() {
    let authority = Authority::new("ca");
    split_broker_store(&authority);
    authority
        .write("pemcfg", "# Both\nsource.key=classpath:key.pem\nsource.cert = certificate.pem");
    for query in ["keyStorePath=@certificate.pem&privateKeyPath=@key.pem", "keyStorePath=@pemcfg"] {
        assert_eq!(check(&authority, query), "fine");
    }
}

#[test]
fn a_key_and_its_certificate_come_out_as_pem_however_they_are_kept() {
    let authority = Authority::new("ca");
    let both = split_broker_store(&authority);
    authority.write("key.pk8", &stores::pem::blocks(both.as_bytes()).unwrap()[0].1);
    let path = |file| std::path::PathBuf::from(authority.path(file));
    let certificate = path("certificate.pem");
    for (key, beside) in [("broker.pem", None), ("key.pk8", Some(&*certificate))] {
        let (chain, key) = crate::as_pem::identity(&path(key), beside, None).unwrap();
        assert_eq!(key.expose().to_owned() + &chain, both);
    }
    let alone = crate::as_pem::identity(&path("key.pem"), None, None).unwrap_err();
    assert_has(alone.to_string(), "has no certificate");
}

#[test]
fn a_bad_store_is_named_with_the_cause_and_the_fix() {
    let authority = Authority::new("ca");
    let both = split_broker_store(&authority);
    authority.write("other.pem", KeyPair::generate().unwrap().serialize_pem());
    authority.write("cut.pem", &both[..both.len() - 40]);
    authority.write("a.jceks", [0xce; 40]);
    authority.write("text", "hello");
    authority.write("huge", vec![0; (4 << 20) + 1]);
    authority.write("pemcfg", "source.key=gone.pem");
    authority.write("old.pem", "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n-----END ");
    let mut expired = request("old", &[]);
    expired.not_after = date_time_ymd(2001, 2, 3);
    authority.issue("expired.pem", expired);
    let impostor = Authority::new("ca");
    authority.write("forged.pem", fs::read(impostor.revoke(&[], 2999)).unwrap());
    authority.revoke(&[], 2001);
    let asking = "broker.pem&needClientAuth=true";
    let listing = format!("{asking}&trustStorePath=@ca.pem&crlPath=@");

    for (store, expected) in [
        ("gone", "gone cannot be read: No such file"),
        ("", "it is not a file"),
        ("huge", "is larger than 4 MiB"),
        ("text", "is not JKS, PKCS#12 or PEM"),
        ("cut.pem", "is damaged or cut short"),
        ("a.jceks", "a.jceks -srcstoretype JCEKS -destkeystore"),
        ("old.pem", "openssl pkcs8 -topk8"),
        ("pemcfg", "gone.pem, which cannot be read"),
        ("certificate.pem", "has no private key"),
        ("key.pem", "has a key and no certificate"),
        ("certificate.pem&privateKeyPath=@other.pem", "does not match the certificate `CN=broker`"),
        ("broker.pem&privateKeyPath=@other.pem", "has several private keys"),
        ("expired.pem", "`CN=old`, which expired at 2001-02-03T00:00:00Z; renew it"),
        (asking, "there is no trust store"),
        (&format!("{asking}&trustStorePath=@key.pem"), "key.pem has no certificate"),
        (&format!("{listing}ca.pem"), "holds no revocation list"),
        (&format!("{listing}forged.pem"), "has no valid signature of `CN=ca`"),
        (&format!("{listing}crl.pem"), "ran out at 2001-01-01"),
        (
            "broker.pem&enabledProtocols=TLSv1.2&enabledCipherSuites=TLS_AES_128_GCM_SHA256",
            "none of enabledCipherSuites is for a version",
        ),
    ] {
        let verdict = check(&authority, &format!("keyStorePath=@{store}"));
        assert_has(&verdict, expected);
        assert_eq!(verdict.starts_with("fine"), expected.contains(" at 2001"), "{verdict}");
    }
    assert_has(check(&authority, ""), "there is no key store");
}

#[test]
fn options_that_cannot_be_honoured_are_refused_or_noted() {
    for (query, expected) in [
        ("transport.enabledProtocols=TLSv1,TLSv1.2", r#"Ok(["`transport.enabledProtocols` names"#),
        ("enabledProtocols=TLSv1.1", "names none that is supported; list some of TLSv1.3, TLSv1.2"),
        ("enabledCipherSuites=TLS_RSA_WITH_AES_128_CBC_SHA", "list some of TLS_AES_256_GCM_SHA384"),
        ("keyStoreType=PKCS11", "write JKS, PKCS12"),
        ("verifyHost=true", "set it to false"),
        ("trustAll=true", "claim any name"),
        ("trustManagerFactoryPlugin=a.B", "is a Java class"),
        ("verifyHost=false&sslAutoReload=true&keyStoreType=jks&keyStorePassword=hunter2", "Ok([])"),
    ] {
        let mut options = Options::parse(query);
        let settings = TlsSettings::read(&mut options, Side::Listening);
        assert_has(format!("{:?}", options.check()), expected);
        assert!(!format!("{settings:?}").contains("hunter2"));
    }
}

#[test]
fn names_are_spelt_as_java_does() {
    let mut named = request("a \"b\" \\", &[]);
    for (kind, value) in [
        (DnType::OrganizationName, "Shop, Inc."),
        (DnType::OrganizationalUnitName, "two  spaces"),
        (DnType::LocalityName, "Köln"),
        (DnType::CustomDnType(vec![1, 2, 840, 113549, 1, 9, 1]), "a@b.example"),
        (DnType::CustomDnType(vec![2, 5, 4, 17]), "50667"),
    ] {
        named.distinguished_name.push(kind, value);
    }
    let certificate = named.self_signed(&KeyPair::generate().unwrap()).unwrap();
    assert_eq!(
        Certificate::parse(certificate.der()).unwrap().subject.text,
        r#"OID.2.5.4.17=50667, EMAILADDRESS=a@b.example, L=Köln, OU="two  spaces", O="Shop, Inc.", CN="a \"b\" \\""#
    );
}

#[test]
fn nesting_and_declared_counts_are_bounded() {
    let nested = [[0x30, 0x80].repeat(100_000), [0, 0].repeat(100_000)].concat();
    assert!(Reader(&nested).any().is_err());
    assert_eq!(Reader(b"\x24\x80\x04\x01a\x04\x01b\0\0").octets().unwrap(), &b"ab"[..]);

    let endless = [&b"\xfe\xed\xfe\xed\0\0\0\x02\xff\xff\xff\xff"[..], &[0; 20]].concat();
    assert_eq!(stores::parse(&endless, None).err(), Some(Flaw::Damaged));

    let triple_des = b"\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x01\x03";
    let scheme = [triple_des, &encode(SEQUENCE, b"\x04\x01s\x02\x04\x7f\xff\xff\xff")[..]].concat();
    let sealed = encode(SEQUENCE, &[&encode(SEQUENCE, &scheme)[..], b"\x04\x00"].concat());
    let flaw = stores::Key::Sealed(sealed).open(Some("a")).unwrap_err();
    assert_has(flaw.to_string(), "more than 5000000 times");
}

#[test]
fn a_cut_certificate_or_list_is_refused_and_a_changed_one_panics_nothing() {
    let authority = Authority::new("ca");
    for path in [authority.path("ca.pem"), authority.revoke(&["a"], 2999)] {
        let (_, whole) = stores::pem::blocks(&fs::read(path).unwrap()).unwrap().remove(0);
        for at in 0..whole.len() {
            assert!(stores::parse(&whole[..at], None).is_err());
            assert!(crate::revocation::parse(&whole[..at]).is_err());
            for byte in [0, 0x30, 0x80, 0x84, 0xff] {
                read_as_any_file(&[&whole[..at], &[byte], &whole[at + 1..]].concat());
            }
        }
    }
}
