//! The web console's server, the older stores, and what only a JVM needs.

use super::*;

const JETTY: &str = "<beans>
  <bean id='port' class='org.apache.activemq.web.WebConsolePort' init-method='start'>
    <property name='host' value='::1'/><property name='port' value='8200'/>
  </bean>
  <bean id='logins' class='org.eclipse.jetty.security.HashLoginService'/>
  <bean id='web' class='org.eclipse.jetty.server.Server'><property name='bean' ref='logins'/></bean>
  <bean class='org.springframework.beans.factory.config.MethodInvokingFactoryBean'>
    <property name='targetObject' ref='web'/>
    <property name='arguments'><list>
      <bean class='org.eclipse.jetty.server.ServerConnector'>
        <constructor-arg ref='web'/>
        <property name='host' value=\"#{systemProperties['jetty.host']}\"/>
        <property name='port' value=\"#{systemProperties['jetty.port']}\"/>
      </bean>
    </list></property>
  </bean></beans>";

const SERVER_BEAN: &str = "<bean id='web' class='org.apache.activemq.spring.jetty.JettyServerBean'>\
    <property name='jettyConfDirectory' value='${activemq.conf}'/></bean>";
const OWN_SERVER: &str = "notice … the admin port has its own console";
const PROPERTIES: &str = "conf/jetty-spring.properties";

pub(super) fn beside_broker(beans: &str) -> Case {
    xml(&format!("<beans>{}{beans}</beans>", String::from_utf8(broker("", "").content).unwrap()))
}

fn store(adapter: &str) -> Case {
    broker("", &format!("<persistenceAdapter>{adapter}</persistenceAdapter>"))
}

#[test]
fn jetty_xml_gives_the_admin_address() {
    let importing = || Case {
        neighbours: &[("conf/jetty.xml", JETTY)],
        ..beside_broker("<import resource='jetty.xml'/>")
    };
    check(importing(), &["admin [::1]:8200", OWN_SERVER]);
    check(
        Case { properties: &[("jetty.port", "9")], ..importing() },
        &["admin [::1]:9", OWN_SERVER],
    );
    check(Case { admin_flag: Some("off"), ..importing() }, &["admin off", OWN_SERVER]);

    let secure = "<constructor-arg><bean class='org.eclipse.jetty.util.ssl.SslContextFactory$Server'/>\
                  </constructor-arg>";
    let secure = JETTY.replace("<constructor-arg ref='web'/>", secure);
    check(beside_broker(&secure), &["refused … there is no key store"]);
    let factory = "<bean id='ssl' class='org.eclipse.jetty.util.ssl.SslContextFactory$Server'>\
                   <property name='keyStorePath' value='${activemq.conf}/web.ks'/></bean>";
    let connector = "<bean class='org.eclipse.jetty.server.ServerConnector'><constructor-arg ref='web'/>\
                     <constructor-arg ref='ssl'/><property name='port' value='8443'/></bean></list>";
    let unused = JETTY.replace("</beans>", &format!("{factory}</beans>"));
    check(beside_broker(&unused), &["refused … HTTPS is read only from"]);
    let second = beside_broker(&unused.replace("</list>", connector));
    check(second, &["refused … the key store ROOT/conf/web.ks cannot be read"]);
    let clashing = JETTY.replace("::1", "0.0.0.0").replace("8200", "61616");
    check(beside_broker(&clashing), &["refused … the admin port … same address"]);
}

#[test]
fn jetty_spring_properties_give_the_admin_address() {
    for (neighbours, expected) in [
        (&[(PROPERTIES, "jetty.http.port=8200")][..], &["admin 127.0.0.1:8200", OWN_SERVER][..]),
        (&[(PROPERTIES, "jetty.http.host=0.0.0.0")], &["admin 0.0.0.0:8080", OWN_SERVER]),
        (&[(PROPERTIES, "httpEnabled=false")], &["admin off"]),
        (&[(PROPERTIES, "\nhttpsEnabled=true")], &["refused … .properties:2:14: … no key store"]),
        (&[(PROPERTIES, "jetty.http.port=x")], &["refused … .properties:1:17: … whole number"]),
        (&[], &["refused … jetty-spring.properties … does not exist"]),
    ] {
        check(Case { neighbours, ..beside_broker(SERVER_BEAN) }, expected);
    }
}

#[test]
fn each_local_store_selects_the_journal() {
    for adapter in [
        "<amqPersistenceAdapter directory='s' maxFileLength='1mb'/>",
        "<kahaPersistenceAdapter directory='s' maxDataFileLength='1048576'/>",
        "<levelDB directory='file:s' logSize='1M' sync='true'/>",
    ] {
        check(store(adapter), &["journal s/ferrymq-journal", "segment 1048576."]);
    }
    check(store("<memoryPersistenceAdapter/>"), &["in memory"]);
    let locker =
        "<kahaDB><locker><shared-file-locker lockAcquireSleepInterval='5'/></locker></kahaDB>";
    check(store(locker), &["notice … every 50 ms"]);
}

#[test]
fn messages_in_an_older_store_are_not_left_behind() {
    for other_files in [&["s/0000000006400a1f.log"], &["s/kr-store/data"], &["s/index-kaha"]] {
        let case = Case { other_files, ..store("<levelDB directory='${activemq.base}/s'/>") };
        check(case, &["refused … holds an ActiveMQ store"]);
    }
}

#[test]
fn the_temporary_store_takes_its_directory_from_the_list_store() {
    let case = broker("", "<tempDataStore><pListStoreImpl directory='t'/></tempDataStore>");
    assert!(loaded(case).config.spool.unwrap().directory.starts_with("t"));
}

#[test]
fn parts_of_the_jvm_and_features_to_come_have_their_fates() {
    for (outer, inner, expected) in [
        ("managementContext", "<managementContext createConnector='false'/>", &[][..]),
        (
            "managementContext",
            "<managementContext createConnector='true'/>",
            &["warning … replaces JMX"],
        ),
        ("ioExceptionHandler", "<defaultIOExceptionHandler/>", &[]),
        (
            "ioExceptionHandler",
            "<defaultIOExceptionHandler ignoreAllErrors='true'/>",
            &["refused … lose messages"],
        ),
        ("plugins", "<bean class='com.example.Audit'/>", &["refused … `Audit` … own Java class"]),
        ("networkConnectors", "<!-- none -->", &[]),
        ("networkConnectors", "<networkConnector/>", &["refused … networks … still to be built"]),
        ("proxyConnectors", "<proxyConnector/>", &["refused … proxies are still to be built"]),
        ("persistenceAdapter", "<replicatedLevelDB/>", &["refused … replication"]),
    ] {
        check(broker("", &format!("<{outer}>{inner}</{outer}>")), expected);
    }
}
