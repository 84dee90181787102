//! The files beside a `broker.xml`, and the parts of it that name what FerryMQ has another way.

use ferrymq_broker::{LoggingSettings, PluginSettings};
use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::*;
use crate::AdminFlag;

const XML: &str = "<configuration xmlns='urn:activemq' xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'
 xsi:schemaLocation='a b'><core xmlns='urn:activemq:core'>
<name>old</name><security-enabled>false</security-enabled>
<acceptors><acceptor name='main'>tcp://${HOST:localhost}:1?protocols=AMQP&amp;connectionsAllowed=5</acceptor>
<acceptor name='spare'>tcp://localhost:2</acceptor></acceptors>
<addresses><address name='a'><anycast><queue name='q' ring-size='1'/></anycast></address></addresses>
<address-settings><address-setting match='a.#'><max-delivery-attempts>3</max-delivery-attempts>
<id-cache-size>7</id-cache-size></address-setting></address-settings>
</core></configuration>";

/// Loads the first of the files, which are in `etc` beside [`XML`] as `broker.xml`.
pub(super) fn instance(
    files: &[(&str, &str)],
    properties: &[(&str, &str)],
) -> Result<Loaded, String> {
    let root = tempfile::tempdir().unwrap();
    let (etc, shown) = (root.path().join("etc"), root.path().to_str().unwrap());
    for (name, text) in [("broker.xml", XML)].iter().chain(files) {
        fs::create_dir_all(etc.join(name).parent().unwrap()).unwrap();
        fs::write(etc.join(name), text.replace("ROOT", shown)).unwrap();
    }
    let properties = properties.iter().map(|(name, value)| ((*name).into(), (*value).into()));
    let overrides = Overrides { properties: properties.collect(), ..Overrides::default() };
    let loaded = load_in(&|_| None, UNKNOWN_MACHINE, Some(&etc.join(files[0].0)), &overrides);
    loaded.map_err(|error| error.to_string().replace(shown, "ROOT"))
}

fn with_properties(text: &str) -> Result<Loaded, String> {
    instance(&[("broker.xml", XML), ("broker.properties", text)], &[])
}

#[test]
fn properties_change_add_and_remove() {
    let Config { broker, listeners, .. } = with_properties(
        "name=new\nIDCacheSize=9\njournalMaxIO_AIO=1\n\
         acceptorConfigurations.main.params.port=3\n\
         acceptorConfigurations.main.params.connectionsAllowed=6\n\
         acceptorConfigurations.spare=-\n\
         acceptorConfigurations.more.params.host=::1\n\
         acceptorConfigurations.more.extraParams.protocols=STOMP\n\
         addressSettings.\"a.#\".maxDeliveryAttempts=4\n\
         addressSettings.\"a.b\".addressFullMessagePolicy=DROP\n\
         addressConfigurations.a.queueConfigs.q.filterString=n < 1\n\
         addressConfigurations.\"b.c\".queueConfigs.r.durable=false\n\
         addressConfigurations.\"b.c\".queueConfigs.r.routingType=ANYCAST\n\
         addressConfigurations.t.routingTypes=MULTICAST\n\
         divertConfigurations.d.address=a\ndivertConfigurations.d.forwardingAddress=t\n\
         securityRoles.\"#\".all.send=true\n",
    )
    .unwrap()
    .config;
    assert_eq!((&*broker.name, broker.routing.len()), ("new", 1));
    let addresses = Vec::from_iter(listeners.iter().map(|it| it.socket.address.to_string()));
    assert_eq!(addresses, ["localhost:3", "[::1]:61616"]);
    assert_eq!(listeners[0].socket.max_connections, 6);
    assert!(listeners[0].protocols.stomp.is_none() && listeners[1].protocols.amqp.is_none());
    let policy = |address| broker.resolver.as_ref().unwrap().0.policy_for(address);
    assert_eq!(
        (policy("a.b").max_delivery_attempts, policy("a.b").drops_when_full),
        (Some(4), true)
    );
    assert_eq!(
        (policy("a.b").duplicate_id_count, policy("z").duplicate_id_count),
        (Some(7), Some(9))
    );
    let [q, r] = &broker.queues[..] else { panic!("{:?}", broker.queues) };
    assert_eq!((q.filter.as_deref(), q.attributes.len()), (Some("n < 1"), 1));
    assert_eq!((&*r.address, r.routing), ("b.c", Anycast));
    let types = Vec::from_iter(broker.addresses.iter().map(|it| (it.is_anycast, it.is_multicast)));
    assert_eq!(types, [(true, false), (true, false), (false, true)]);
}

#[test]
fn a_bad_property_is_refused_at_its_own_line() {
    for (line, expected) in [
        (
            "jornalType=NIO",
            "2:1: the property `jornalType` is not known; did you mean `journalType`?",
        ),
        ("journalType = AIO", "2:15: `journal-type` is"),
        ("name=a\\u0000", "2:6: `name` is"),
        ("name=${NOBODY}", "2:6: <name> uses ${NOBODY}"),
        (
            "adressSettings.a.expiryDelay=1",
            "2:1: the property `adressSettings.a.expiryDelay` is not known; did you mean `addressSettings`?",
        ),
        ("addressSettings.a.b.expiryDelay=1", "with quotes around a name with dots"),
        ("acceptorConfigurations.main.params.tcpNoDelai=true", "did you mean `tcpNoDelay`?"),
        ("acceptorConfigurations.main.factoryClassName=a.Mine", "your own Java class"),
        ("bridgeConfigurations.b.queueName=q", "is not supported yet; bridges"),
        ("securityEnabled=true", "2:1: security is on"),
        ("=", "is not known"),
    ] {
        let error = with_properties(&format!("# first\n{line}\n")).unwrap_err();
        assert!(
            error.starts_with("ROOT/etc/broker.properties:2:") && error.contains(expected),
            "{error}"
        );
    }
    let broken = XML.replace(">3<", ">many<");
    let error = instance(&[("broker.xml", &broken), ("broker.properties", "name=a")], &[]);
    assert!(error.unwrap_err().starts_with("ROOT/etc/broker.xml:7:71: `max-delivery-attempts`"));
}

#[test]
fn named_files_replace_the_usual_one_and_system_properties_come_last() {
    let files = [
        ("broker.xml", XML),
        ("broker.properties", "name=usual"),
        ("more/2.properties", "key.surround=$$\nname=second\naddressSettings.$$a.#$$=-"),
        ("more/1.properties", "name=first"),
        ("more/empty.properties", ""),
    ];
    let name = |properties| instance(&files, properties).map(|it| it.config.broker.name);
    assert_eq!(name(&[("broker.properties", "etc/more/")]).unwrap(), "second");
    assert_eq!(name(&[("brokerconfig.name", "given")]).unwrap(), "given");
    let error = name(&[("broker.properties", "gone.properties")]).unwrap_err();
    assert!(error.starts_with("ROOT/gone.properties: the file does not exist"), "{error}");
    let error = name(&[("brokerconfig.persistenceEnabled", "maybe")]).unwrap_err();
    assert!(error.starts_with("-Dbrokerconfig.persistenceEnabled: "), "{error}");
}

#[test]
fn bootstrap_xml_names_the_broker_xml_and_the_admin_port() {
    let admin = |server: &str, web: &str, first: usize| {
        let text = format!(
            "<broker><jaas-security domain='a'/>\n<server configuration='{server}'/>{web}</broker>"
        );
        let mut files = [("bootstrap.xml", &*text), ("broker.xml", XML)];
        files.swap(0, first);
        let admin = instance(&files, &[])?.config.admin;
        Ok::<_, String>(admin.map_or(AdminFlag::Off, AdminFlag::Address))
    };
    let (server, at) = ("file:ROOT/%65tc//broker.xml", |text: &str| Ok(text.parse().unwrap()));
    let web = "<web path='web'><binding uri='http://localhost:9'><app war='console.war'/></binding></web>";
    for first in [0, 1] {
        assert_eq!(admin(server, web, first), at("localhost:9"));
        assert_eq!(
            admin("${artemis.instance.etc}/broker.xml", "<web bind='http://h:8/'/>", first),
            at("h:8")
        );
        assert_eq!(admin("etc/broker.xml", "", first), at("off"));
    }
    assert_eq!(admin("other.xml", web, 1), at("127.0.0.1:8161"));
    for (server, web, expected) in [
        ("other.xml", "", "needs ROOT/other.xml: the file does not exist"),
        ("etc/bootstrap.xml", "", "is not a broker.xml"),
        ("http://localhost/broker.xml", "", "is not a local file"),
        (server, "<web bind='https://h:8' keyStorePath='w.ks'/>", "w.ks cannot be read"),
        (server, "<web bind='http://localhost:2'/>", "the admin port on localhost:2 needs"),
        (server, "<web><app war='shop.war'/></web>", "Java code of your own"),
    ] {
        let error = admin(server, web, 0).unwrap_err();
        assert!(
            error.starts_with("ROOT/etc/bootstrap.xml:2:") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn the_jms_section_declares_its_names_as_they_are() {
    let jms = "<jms xmlns='urn:activemq:jms'><queue name='q'/><topic name='jms.topic.t'/>\
               <queue name='jms.queue.j'><selector string='n = 1'/><durable>false</durable></queue></jms>";
    let text = XML.replace("<core ", &format!("{jms}<core "));
    let broker = instance(&[("broker.xml", &text)], &[]).unwrap().config.broker;
    let [q, j] = &broker.queues[..] else { panic!("{:?}", broker.queues) };
    assert_eq!((&*q.address, &*j.address, &*j.name), ("a", "jms.queue.j", "jms.queue.j"));
    assert!(j.filter.is_some() && j.routing != Multicast && j.lifespan != q.lifespan);
    assert!(broker.addresses.iter().any(|it| it.name == "jms.topic.t" && it.is_multicast));
}

#[test]
fn stock_plugins_are_built_in_and_other_classes_are_refused() {
    let plugin = |class: &str, key: &str| {
        core(&format!(
            "<broker-plugins><broker-plugin class-name='{class}'>\
             <property key='{key}' value='true'/></broker-plugin></broker-plugins>"
        ))
    };
    let logging = "org.apache.activemq.artemis.core.server.plugin.impl.LoggingActiveMQServerPlugin";
    let expected = LoggingSettings { connections: false, producers: true, ..Default::default() };
    assert_eq!(
        settings(plugin(logging, "LOG_SENDING_EVENTS")).plugins,
        [PluginSettings::Logging(expected)]
    );
    check(plugin(logging, "LOG_AL_EVENTS"), &["refused … did you mean `LOG_ALL_EVENTS`?"]);
    check(plugin("com.shop.Audit", "a"), &["refused … Audit … your own Java class"]);
    let metrics = "<metrics><plugin class-name='a.ArtemisPrometheusMetricsPlugin'/></metrics>";
    check(core(metrics), &["warning … /metrics needs a login"]);
}
