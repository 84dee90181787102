//! Who may use the admin port, in each dialect.

use ferrymq_login::UserSource;

use super::artemis_files::instance;
use super::classic_surroundings::beside_broker;
use super::*;
use crate::OperatorSettings;

const LOGIN_CONFIG: &str = "activemq {
    org.apache.activemq.jaas.PropertiesLoginModule sufficient
        org.apache.activemq.jaas.properties.user=\"users.properties\"
        org.apache.activemq.jaas.properties.group=\"users.properties\";
    org.apache.activemq.jaas.GuestLoginModule sufficient;
};";

fn mapping(paths: &str, roles: &str) -> String {
    format!(
        "<bean class='org.eclipse.jetty.security.ConstraintMapping'>\
         <property name='pathSpec' value='{paths}'/><property name='constraint'>\
         <bean class='org.eclipse.jetty.util.security.Constraint'>\
         <property name='roles' value='{roles}'/></bean></property></bean>"
    )
}

fn roles(it: &OperatorSettings) -> [String; 2] {
    [it.admin_roles.join(","), it.viewer_roles.join(",")]
}

#[test]
fn jettys_realm_and_constraints_give_admins_and_viewers() {
    const REALM: &str = "<bean class='org.eclipse.jetty.security.HashLoginService'>\
        <property name='config' value='${activemq.conf}/realm.properties'/></bean>";
    const USERS: &str =
        "a: OBF:1v2j1uum1xtv1zej1zer1xtn1uvk1v1v, boss\nb: plain ,staff, x\nc: MD5:00, boss";
    let with = |mappings: &[String]| Case {
        neighbours: &[("conf/realm.properties", USERS)],
        ..beside_broker(&format!("{REALM}{}", mappings.concat()))
    };
    let usual = [mapping("/api/*,/admin/*", "staff,boss"), mapping("*.action", "boss")];
    check(with(&usual), &["warning … realm.properties:3: `c` cannot log in"]);
    let operators = loaded(with(&usual)).config.operators;
    assert_eq!(
        (roles(&operators), &operators.password_file),
        (["boss".into(), "staff".into()], &None)
    );
    let source = &operators.modules[0].source;
    assert!(
        source.knows("a", "password") && source.knows("b", "plain") && !source.knows("c", "MD5:00")
    );

    // Its staff could not see the pages there either.
    let strict = loaded(with(&[mapping("/", "**"), mapping("/admin/*", "boss")])).config.operators;
    assert_eq!(roles(&strict), ["boss", ""]);
    check(beside_broker(REALM), &["warning … the console has no users"]);
    assert!(
        loaded(beside_broker(&format!("{REALM}{}", usual[0])))
            .config
            .operators
            .password_file
            .is_some()
    );
}

#[test]
fn jettys_address_filter_is_kept_or_refused() {
    let calling = |method: &str, range: &str| {
        beside_broker(&format!(
            "<bean id='f' class='org.eclipse.jetty.server.handler.InetAccessHandler'/>\
             <bean class='org.springframework.beans.factory.config.MethodInvokingFactoryBean'>\
             <property name='targetObject' ref='f'/><property name='targetMethod' value='{method}'/>\
             <property name='arguments'><list><value>::1</value><value>{range}</value></list></property></bean>"
        ))
    };
    for (method, expected) in [("include", [true, false]), ("exclude", [false, true])] {
        let operators = loaded(calling(method, "10.0.0.0/8")).config.operators;
        assert_eq!(
            ["10.1.1.1", "11.1.1.1"].map(|it| operators.admits(it.parse().unwrap())),
            expected
        );
    }
    check(calling("include", "10.0.0.0/8|/api"), &["refused … no IP address or range"]);
    check(calling("includeConnector", "a"), &["refused … includeConnector"]);
}

#[test]
fn jetty_security_xml_gives_the_domain_the_roles_and_the_hosts() {
    const SECURITY: &str = "<?xml version='1.0'?>\n<!DOCTYPE Configure PUBLIC 'a' 'b.dtd'>\n<Configure>
        <New><Set name='loginModuleName'>activemq</Set></New>
        <Call name='put'><Arg>/admin/*</Arg><Arg><Call name='from'><Arg><Item>a</Item><Item>b</Item></Arg></Call></Arg></Call>
        <Call name='put'><Arg>/api/*</Arg><Arg><Call name='from'><Arg><Item>a</Item></Arg></Call></Arg></Call>
        <Call name='include'><Arg><Array><Item>::1</Item></Array></Arg></Call></Configure>";
    let bean = "<bean class='org.apache.activemq.spring.jetty.JettyServerBean'>\
                <property name='jettyConfDirectory' value='${activemq.conf}'/></bean>";
    let neighbours = &[
        ("conf/jetty-spring.properties", "jetty.http.port=1"),
        ("conf/jetty/jetty-security.xml", SECURITY),
        ("conf/login.config", LOGIN_CONFIG),
        ("conf/users.properties", "a=a"),
    ];
    let operators = loaded(Case { neighbours, ..beside_broker(bean) }).config.operators;
    assert_eq!(roles(&operators), ["a", "b"]);
    assert!(
        matches!(&operators.modules[..], [it] if matches!(it.source, UserSource::Passwords { .. }))
    );
    assert!(!operators.admits([127, 0, 0, 1].into()));
}

#[test]
fn artemiss_profile_and_management_xml_give_admins_and_viewers() {
    const BOOTSTRAP: &str = "<broker><server configuration='etc/broker.xml'/><web>\
        <binding uri='http://localhost:9'><app url='console' war='console.war'/></binding></web></broker>";
    const MANAGEMENT: &str = "<management-context><authorisation><role-access>
        <match domain='org.apache.activemq.artemis'>
        <access method='get*' roles='amq,view,outsider'/><access method='*' roles='amq,queues'/></match>
        <match domain='org.apache.activemq.artemis' key='component=acceptors'>
        <access method='get*' roles='amq,view,outsider'/><access method='*' roles='amq'/></match>
        </role-access></authorisation></management-context>";
    let with = |profile: &str, management: &str| {
        let files = [
            ("bootstrap.xml", BOOTSTRAP),
            ("artemis.profile", profile),
            ("management.xml", management),
            ("login.config", LOGIN_CONFIG),
            ("users.properties", "a=a"),
        ];
        roles(&instance(&files, &[]).unwrap().config.operators)
    };
    assert_eq!(with("HAWTIO_ROLES='amq, view,queues'", MANAGEMENT), ["amq", "view"]);
    assert_eq!(with("HAWTIO_ROLES='*'", MANAGEMENT), ["amq", "view,outsider"]);
    assert_eq!(with("HAWTIO_ROLE=\"amq\"", "<management-context/>"), ["amq", ""]);
    let by_rights =
        "HAWTIO_ROLE=amq\n  JAVA_ARGS=\"-Xmx1G -Djavax.management.builder.initial=a.B\"";
    assert_eq!(with(by_rights, "<management-context/>"), ["", "amq"]);
    assert_eq!(with("", MANAGEMENT), ["", ""]);
}

#[test]
fn toml_that_would_let_nobody_in_is_refused() {
    const MODULE: &str =
        "[[login]]\ntype = 'users'\nfor_admin = true\n[[login.user]]\nname = 'a'\npassword = 'b'\n";
    check(toml("[admin]\nadmin_roles = ['a']"), &["refused … no login gives any"]);
    check(toml(MODULE), &["refused … no role may use the admin port"]);
    check(
        toml("[[login]]\ntype = 'guest'\nfor_admin = true"),
        &["refused … only passwords and tokens"],
    );
    check(
        toml("[[admin.user]]\nname = 'a'\npassword = ''\nrole = 'admin'"),
        &["refused … is empty"],
    );
    let user = "[[admin.user]]\nname = 'u'\npassword = 'p'\nrole = 'viewer'\n";
    let config =
        loaded(toml(&format!("[admin]\nviewer_roles = ['*']\ndeny = ['::1']\n{user}{MODULE}")))
            .config;
    assert_eq!((config.operators.login(None, None).modules.len(), config.security), (2, None));
}
