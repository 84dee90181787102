//! The masks and ciphertexts were made by Artemis 2.57's and Jasypt 1.9.3's own classes.

use super::*;

const CODEC: &str = "org.apache.activemq.artemis.utils.DefaultSensitiveStringCodec";
/// Both are of `secret`.
const MASKED: &str = "-41e444c3ed07d6dd";
const MASKED_BY_OWN_KEY: &str = "708034ad3b751e1f";

/// No store exists, which keeps nothing from being converted.
fn converted(case: &Case) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let _ = load_case(case, directory.path());
    let environment = |name: &str| (name == "KEY").then(|| "activemq".into());
    let (machine, overrides) = (UNKNOWN_MACHINE, &Overrides::default());
    let loader = Loader { environment: &environment, machine, overrides };
    loader.examine(Some(&directory.path().join(case.file))).convert()
}

fn acceptor(settings: &str, options: &str) -> Case {
    core(&format!(
        "<acceptors><acceptor name='a'>tcp://a:1?sslEnabled=true;keyStorePath=k;{options}</acceptor>\
         </acceptors>{settings}"
    ))
}

#[test]
fn a_masked_password_of_an_acceptor_stays_masked() {
    let own_codec = format!("<password-codec>{CODEC};key=own key</password-codec>");
    let switch = |on: bool| format!("<mask-password>{on}</mask-password>");
    let (usual, own) = (format!("ENC({MASKED})"), format!("ENC({MASKED_BY_OWN_KEY})"));
    let table = "[secrets]\nencryption = \"mask\"\n";
    let with_key =
        format!("{table}key_variable = \"ARTEMIS_DEFAULT_SENSITIVE_STRING_CODEC_KEY\"\n");
    for (settings, given, written, ending) in [
        (String::new(), &*usual, &*usual, table),
        (switch(true), MASKED, &usual, table),
        (String::new(), &format!("{MASKED};activemq.usemaskedpassword=true"), &usual, table),
        (switch(true) + &own_codec, MASKED_BY_OWN_KEY, &own, &with_key),
        (switch(false), &usual, &usual, ""),
        ("<password-codec>com.example.Vault</password-codec>".into(), "plain", "plain", ""),
    ] {
        let text = converted(&acceptor(&settings, &format!("keyStorePassword={given}"))).unwrap();
        assert!(text.contains(&format!("keyStorePassword={written}")), "{text}");
        assert!(text.ends_with(ending) && text.contains(table) != ending.is_empty(), "{text}");
        assert!(!text.contains("own key"), "{text}");
    }
    for (settings, cause) in [
        (&*own_codec, "the password of the trust store cannot be decrypted"),
        ("<password-codec>com.example.Vault</password-codec>", "the codec is Java code"),
    ] {
        let refusal = converted(&acceptor(settings, &format!("trustStorePassword={usual}")));
        assert!(refusal.as_ref().is_err_and(|it| it.contains(cause)), "{refusal:?}");
    }
}

#[test]
fn the_web_binding_has_its_own_codec() {
    let neighbours = &[(
        "etc/bootstrap.xml",
        "<broker><server configuration='broker.xml'/><web><binding uri='https://a:2' keyStorePath='k'
           keyStorePassword='ENC(708034ad3b751e1f)' passwordCodec=
           'org.apache.activemq.artemis.utils.DefaultSensitiveStringCodec;key=own key'/></web></broker>",
    )];
    let text = converted(&Case { neighbours, ..core("") }).unwrap();
    assert!(
        text.contains(&format!("=ENC({MASKED_BY_OWN_KEY})")) && text.contains("[secrets]"),
        "{text}"
    );
}

#[test]
fn an_encrypted_property_stays_encrypted_and_its_key_is_not_written() {
    let text = converted(&Case {
        neighbours: &[("conf/enc", "pw=ENC(AcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=)")],
        ..xml("<beans><bean class='org.jasypt.spring4.properties.EncryptablePropertyPlaceholderConfigurer'>
            <constructor-arg><bean class='org.jasypt.encryption.pbe.StandardPBEStringEncryptor'>
              <property name='password' value='${KEY}'/></bean></constructor-arg>
            <property name='location' value='enc'/></bean>
            <broker><sslContext><sslContext keyStore='k' keyStorePassword='${pw}'/></sslContext>
            <plugins><simpleAuthenticationPlugin><users><authenticationUser username='a' password='${pw}'/>
            </users></simpleAuthenticationPlugin></plugins><transportConnectors>
            <transportConnector uri='ssl://a:1?trustStore=t&amp;trustStorePassword=${pw}'/>
            </transportConnectors></broker></beans>")
    })
    .unwrap();
    assert_eq!(text.matches("ENC(AcWa4").count(), 3, "{text}");
    assert!(!text.contains("longer") && !text.contains("\"activemq\""), "{text}");
    assert!(text.ends_with("key_variable = \"ACTIVEMQ_ENCRYPTION_PASSWORD\"\n"), "{text}");
}

#[test]
fn toml_reads_what_its_table_of_secrets_says() {
    let user = format!(
        "login = {{ type = 'users', user = {{ name = 'a', password = 'ENC({MASKED})' }} }}"
    );
    let with = |secrets: &str| toml(&format!("{user}\n[secrets]\n{secrets}"));
    let source =
        loaded(with("encryption = 'mask'")).config.security.unwrap().login.modules.remove(0).source;
    assert!(
        matches!(source, ferrymq_login::UserSource::Listed(it) if it[0].password == "secret".into())
    );
    let refusal =
        outcome(&with("encryption = 'mask'\nkey_variable = 'FERRYMQ_TEST_UNSET'")).unwrap_err();
    assert!(refusal.contains("names a variable that is not set"), "{refusal}");
}
