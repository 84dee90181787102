//! Each case that loads has also been converted to TOML and read back.

use std::time::Duration;

use ferrymq_login::UserSource;
use ferrymq_login::ldap::{Layout, RightsSource, Users};

use super::security::{JAAS, plugins, security, with_login_config};
use super::*;

const CLASSIC: &str = "JAAS.LDAPLoginModule";
const ARTEMIS: &str = "org.apache.activemq.artemis.spi.core.security.jaas.LDAPLoginModule";
const USUAL: &str = r#"initialContextFactory=com.sun.jndi.ldap.LdapCtxFactory authentication=simple
    connectionURL="ldap://a.invalid:1389/o=x ldap://b.invalid" connectionUsername="cn=broker"
    userBase="ou=people" userSearchMatching="(uid={0})" roleSearchMatching="(member={0})""#;

fn module(class: &str, options: &str) -> Case {
    with_login_config(JAAS, &format!("d {{ {class} required {USUAL} {options}; }};"))
}

fn users(class: &str, options: &str) -> Users {
    match security(module(class, options)).login.modules.remove(0).source {
        UserSource::Ldap(users) => *users,
        other => panic!("{other:?}"),
    }
}

fn map(map: &str) -> Case {
    plugins(&format!(
        "<simpleAuthenticationPlugin/><authorizationPlugin><map>{map}</map></authorizationPlugin>"
    ))
}

fn source(case: Case) -> RightsSource {
    *security(case).login.ldap_rights.unwrap()
}

#[test]
fn the_same_options_mean_what_each_broker_makes_of_them() {
    let options = "connectionPassword=p connectionProtocol=s userRoleName=memberOf";
    let [classic, artemis] = [CLASSIC, ARTEMIS].map(|it| users(it, options));
    assert_eq!((classic.role.filter.is_some(), classic.lends_roles), (false, false));
    assert_eq!((artemis.role.filter.is_some(), artemis.lends_roles), (true, true));
    assert_eq!((classic.server.urls.len(), classic.server.urls[0].is_secure), (2, false));

    let options =
        format!(r#"{options} roleName=cn expandRoles=true expandRolesMatching="(member={{0}})""#);
    assert_eq!(users(CLASSIC, &options).user_role_part, None);
    let artemis = users(ARTEMIS, &format!(r#"{options} readTimeout="70" authenticateUser=false"#));
    assert_eq!((artemis.user_role_part.as_deref(), artemis.only_lends), (Some("cn"), true));
    assert_eq!(artemis.server.read_timeout, Duration::from_millis(70));
}

#[test]
fn a_connection_password_is_decrypted() {
    let password = |class, options| users(class, options).server.bind_password.unwrap();
    assert_eq!(
        password(ARTEMIS, r#"connectionPassword="ENC(-41e444c3ed07d6dd)""#),
        "secret".into()
    );
    let options = r#"encryptionPassword=activemq
        connectionPassword="ENC(AcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=)""#;
    assert_eq!(
        password("JAAS.EncryptableLDAPLoginModule", options),
        "a longer secret value".into()
    );
}

#[test]
fn what_is_not_understood_stops_the_start() {
    for (class, options, expected) in [
        (CLASSIC, "readTimeout=a", "the option `readTimeout` is not known"),
        (CLASSIC, "expandRoles=true", "expandRoles needs expandRolesMatching"),
        (CLASSIC, r#"expandRolesMatching="(member={0}""#, "is no LDAP filter"),
        (CLASSIC, "roleBase=roles", "is no DN"),
        (ARTEMIS, "referral=follow", "is not supported yet"),
        (ARTEMIS, "trustAll=true", "pose as the LDAP server"),
        (ARTEMIS, "connectionProtocol=ssl truststorePath=none", "ROOT/conf/none"),
    ] {
        let options = format!("connectionPassword=p {options}");
        check(module(class, &options), &[&format!("refused … {expected}")]);
    }
    check(module(CLASSIC, r#"connectionPassword="""#), &["refused … lacks connectionUsername or"]);
    check(toml("[[login]]\ntype = 'ldap'"), &["refused … add [login.server]"]);
    let rights = "[[login]]\ntype = 'guest'\n[rights.ldap]\nserver.url = 'ldap://a.invalid'\n";
    let text = format!("{rights}queue_base = 'o=q'\nadmins_manage = true");
    check(toml(&text), &["refused … is for another layout"]);
}

#[test]
fn both_of_classics_maps_are_read() {
    let cached =
        source(map("<cachedLDAPAuthorizationMap connectionPassword='p' refreshInterval='5000'
           legacyGroupMapping='false' userObjectClass='account' queueSearchBase='ou=q,o=x'
           writePermissionGroupSearchFilter='(cn=send)'/>"));
    assert_eq!((cached.layout, cached.looks_up_members), (Layout::Patterns, true));
    assert_eq!(
        (cached.filters[1].text(), cached.server.refresh_period.as_secs()),
        ("(cn=send)", 5)
    );

    let plain = source(map("<bean class='org.apache.activemq.security.LDAPAuthorizationMap'>
           <property name='connectionPassword' value='p'/>
           <property name='useAdvisorySearchBase' value='false'/>
           <property name='queueSearchMatchingFormat' value='cn={0},o=x'/></bean>"));
    assert_eq!((plain.layout, plain.advisory_base), (Layout::Names, None));
    let unlike = "<lDAPAuthorizationMap connectionPassword='p' readAttribute='member'/>";
    check(map(unlike), &["refused … use one for all"]);
}

#[test]
fn only_artemiss_own_plugin_is_read() {
    let instance = |class: &str| {
        Case {
        neighbours: &[
            ("etc/bootstrap.xml", "<broker><jaas-security domain='d'/></broker>"),
            ("etc/login.config", "d { org.apache.activemq.jaas.GuestLoginModule required; };"),
        ],
        ..file(
            "etc/broker.xml",
            format!(
                "<configuration><core><security-settings><security-setting-plugin class-name='{class}'>
                   <setting name='connectionUsername' value='cn=broker'/>
                   <setting name='connectionPassword' value='ENC(-41e444c3ed07d6dd)'/>
                   <setting name='readPermissionValue' value='get'/>
                   <setting name='mapAdminToManage' value='true'/>
                 </security-setting-plugin></security-settings>
                 <acceptors><acceptor name='a'>tcp://localhost:1</acceptor></acceptors>
                 </core></configuration>"
            ),
        )
    }
    };
    let it = source(instance(
        "org.apache.activemq.artemis.core.server.impl.LegacyLDAPSecuritySettingPlugin",
    ));
    assert_eq!((&*it.permission_names[0], it.admins_manage), ("get", true));
    assert_eq!(it.server.bind_password, Some("secret".into()));
    check(instance("com.example.Own"), &["refused … your own Java class"]);
}
