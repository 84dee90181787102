//! Each case that loads has also been converted to TOML and read back.

use ferrymq_login::{Control, UserSource};

use super::*;
use crate::SecuritySettings;

pub(super) const JAAS: &str = "<jaasAuthenticationPlugin configuration='d'/>";

pub(super) fn plugins(plugins: &str) -> Case {
    broker("", &format!("<plugins>{plugins}</plugins>"))
}

pub(super) fn security(case: Case) -> SecuritySettings {
    loaded(case).config.security.unwrap()
}

/// Each as its kind, its pattern, and how many rights it grants.
fn rules(security: &SecuritySettings) -> Vec<String> {
    let rules = security.rights.iter().flat_map(|it| &it.rules);
    rules.map(|it| format!("{:?} {} {}", it.kind, it.pattern, it.grants.len())).collect()
}

pub(super) fn with_login_config(plugin: &str, text: &str) -> Case {
    let text = String::leak(text.replace("JAAS", "org.apache.activemq.jaas"));
    let neighbours =
        Vec::leak(vec![("conf/login.config", &*text), ("conf/u", "a=1"), ("conf/g", "r=a")]);
    Case { neighbours, ..plugins(plugin) }
}

#[test]
fn classics_plugins_give_users_and_rights() {
    let it = security(plugins(
        "<simpleAuthenticationPlugin anonymousAccessAllowed='true'><users>\
         <authenticationUser username='a' password='1' groups='x, y'/></users>\
         </simpleAuthenticationPlugin><authorizationPlugin><map><authorizationMap>\
         <authorizationEntries><authorizationEntry queue='a,b.>' read='x' write='y'/>\
         <authorizationEntry topic='>' admin='*'/></authorizationEntries>\
         <defaultEntry><authorizationEntry write='z'/></defaultEntry>\
         </authorizationMap></map></authorizationPlugin>",
    ));
    let sources = Vec::from_iter(it.login.modules.iter().map(|it| &it.source));
    assert!(matches!(sources[..], [UserSource::Listed(users), UserSource::Guest { .. }]
        if users[0].roles == ["x", "y"]));
    let expected = ["Queues a 3", "Queues b.> 3", "Topics > 6", "Addresses > 1", "Temporary  9"];
    assert_eq!(rules(&it), expected);
}

#[test]
fn a_login_config_gives_the_modules_of_the_named_domains() {
    let it = security(with_login_config(
        "<jaasDualAuthenticationPlugin configuration='d' sslConfiguration='tls'/>",
        r#"/* a; { */ other { com.example.Own required; }; // and
        d { JAAS.PropertiesLoginModule Sufficient reload=true decrypt="true"
              JAAS.properties.user="${activemq.conf}/u" JAAS.properties.group=g;
            JAAS.GuestLoginModule optional credentialsInvalidate=true; };
        tls { JAAS.TextFileCertificateLoginModule requisite
              JAAS.textfiledn.user="u" JAAS.textfiledn.group="g"; };"#,
    ));
    let modules = it.login.modules.iter().chain(&it.login.certificate_modules);
    let controls = Vec::from_iter(modules.map(|it| it.control));
    assert_eq!(controls, [Control::Sufficient, Control::Optional, Control::Requisite]);
    assert_eq!((it.login.certificate_modules.len(), it.rights), (1, None));
}

#[test]
fn the_dual_plugin_needs_a_tls_connector_to_ask_for_certificates() {
    let domains = "activemq-domain { JAAS.GuestLoginModule required; };
        activemq-ssl-domain { JAAS.GuestLoginModule required; };";
    let children = "<plugins><jaasDualAuthenticationPlugin/></plugins>\
        <transportConnectors><transportConnector uri='ssl://a:1'/></transportConnectors>";
    let neighbours = with_login_config("", domains).neighbours;
    let expected = ["refused … add needClientAuth=true", "refused … there is no key store"];
    check(Case { neighbours, ..broker("", children) }, &expected);
}

#[test]
fn braces_in_a_password_are_not_quoted() {
    let users = "<simpleAuthenticationPlugin><users>\
        <authenticationUser username='a' password='x#{hunter2}'/></users></simpleAuthenticationPlugin>";
    check(plugins(users), &["refused … uses a #{"]);
}

#[test]
fn what_cannot_be_enforced_stops_the_start() {
    let files = "JAAS.properties.user=none JAAS.properties.group=g";
    for (text, expected) in [
        ("d { com.example.Own required; };", "login.config:1:5 … `Own` is Java code"),
        ("d { JAAS.Krb5LoginModule required; };", "`Krb5LoginModule` is not supported yet"),
        ("d { JAAS.GuestLoginModule needed; };", "needed"),
        ("d { JAAS.GuestLoginModule required only=me; };", "the option `only` is not known"),
        ("d { JAAS.GuestLoginModule required };", "the module does not end"),
        ("d { JAAS.GuestLoginModule required a=\"b; };", "the text does not end"),
        ("d { };", "the domain has no module"),
        ("e { };", "has 0 domains `d`"),
        (
            &format!("d {{ JAAS.PropertiesLoginModule required {files}; }};"),
            "cannot read ROOT/conf/none",
        ),
    ] {
        check(with_login_config(JAAS, text), &[&format!("refused … {expected}")]);
    }
    check(plugins(JAAS), &["refused … logins need ROOT/conf/login.config"]);
    check(
        plugins("<authorizationPlugin><map><simpleAuthorizationMap/></map></authorizationPlugin>"),
        &["refused … nobody logs in", "refused … is not supported yet"],
    );
    check(toml("[[login]]\ntype = 'guest'\nreload = true"), &["refused … for another type"]);
    check(
        toml(
            "[[login]]\ntype = 'guest'\n[rights]\nfirst_rule_wins = true\nrule = [{ queue = 'a.#' }]",
        ),
        &["refused … has the other kind of wildcard"],
    );
}

#[test]
fn a_configurer_decrypts_its_properties() {
    let case = |environment| Case {
        neighbours: &[("conf/enc", "pw=ENC(AcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=)")],
        environment,
        ..xml("<beans>
            <bean id='e' class='org.jasypt.encryption.pbe.config.EnvironmentStringPBEConfig'>
              <property name='algorithm' value='PBEWithMD5AndDES'/>
              <property name='passwordEnvName' value='KEY'/></bean>
            <bean id='c' class='org.jasypt.encryption.pbe.StandardPBEStringEncryptor'>
              <property name='config' ref='e'/></bean>
            <bean class='org.jasypt.spring4.properties.EncryptablePropertyPlaceholderConfigurer'>
              <constructor-arg ref='c'/><property name='location' value='enc'/></bean>
            <broker><plugins><simpleAuthenticationPlugin><users>
              <authenticationUser username='a' password='${pw}'/>
            </users></simpleAuthenticationPlugin></plugins><transportConnectors>
              <transportConnector uri='tcp://localhost:1'/></transportConnectors></broker></beans>")
    };
    let source = security(case(&[("KEY", "activemq")])).login.modules.remove(0).source;
    assert!(
        matches!(source, UserSource::Listed(it) if it[0].password == "a longer secret value".into())
    );
    let refusal = outcome(&case(&[("KEY", "wrong")])).unwrap_err();
    assert!(refusal.contains("the property `pw` cannot be decrypted"), "{refusal}");
}

#[test]
fn an_artemis_instance_gives_its_login_and_its_most_specific_rule_first() {
    const LOGIN: &str = "activemq {
        org.apache.activemq.artemis.spi.core.security.jaas.GuestLoginModule sufficient; };";
    let instance = |neighbours| Case {
        neighbours,
        ..file(
            "etc/broker.xml",
            "<configuration><core><security-settings><role-mapping from='x' to='y'/>
               <security-setting match='#'><permission type='send' roles='x'/></security-setting>
               <security-setting match='a.#'/><security-setting match='a.b'/>
               <security-setting match='a.*'/></security-settings>
             <acceptors><acceptor name='a'>tcp://localhost:1</acceptor></acceptors>
             </core></configuration>",
        )
    };
    let it = security(instance(&[
        ("etc/bootstrap.xml", "<broker><jaas-security domain='activemq'/></broker>"),
        ("etc/login.config", LOGIN),
    ]));
    assert_eq!(
        rules(&it),
        ["Addresses a.b 0", "Addresses a.* 0", "Addresses a.# 0", "Addresses # 1"]
    );
    assert_eq!(it.rights.unwrap().rules[3].grants[&ferrymq_broker::Right::Send], ["x", "y"]);
    check(instance(&[("etc/login.config", LOGIN)]), &["refused … security is on"]);
    check(
        instance(&[("etc/bootstrap.xml", "<broker><security-manager class-name='Own'/></broker>")]),
        &["refused … <security-manager> is not supported yet"],
    );
}
