//! Spring's spellings of one broker.

use super::*;

const PLAIN: &str = "<broker brokerName='a'>
    <persistenceAdapter><kahaDB directory='store'/></persistenceAdapter>
    <destinations><queue physicalName='q'/></destinations>
    <destinationPolicy><policyMap><policyEntries>
      <policyEntry queue='>' queuePrefetch='3'/>
    </policyEntries></policyMap></destinationPolicy>
    <plugins><statisticsBrokerPlugin/></plugins>
    <transportConnectors><transportConnector uri='tcp://a:1'/></transportConnectors></broker>";

const REFERENCES: &str = "<beans xmlns:u='http://www.springframework.org/schema/util'>
    <bean id='path' class='java.lang.String'><constructor-arg value='store'/></bean>
    <broker brokerName='a' persistenceAdapter='#disk' plugins='#all' transportConnectorURIs='#null'>
      <destinations><ref bean='q'/></destinations>
      <destinationPolicy><policyMap><ref local='entry'/></policyMap></destinationPolicy>
      <transportConnectors><transportConnector><uri>tcp://a:1</uri></transportConnector>
      </transportConnectors>
    </broker>
    <beans><kahaDB id='kaha' directory='#path'/><alias name='kaha' alias='disk'/></beans>
    <queue id='q' physicalName='q'/>
    <policyEntry id='entry' destination='#any' queuePrefetch='3'/><queue id='any' physicalName='>'/>
    <u:list id='all'><statisticsBrokerPlugin/></u:list></beans>";

const GENERIC: &str = "<beans xmlns:p='http://www.springframework.org/schema/p'>
    <bean id='base' abstract='true' class='org.apache.activemq.broker.region.policy.PolicyEntry'
          p:queuePrefetch='3' p:queue='other'/>
    <bean id='disk' class='org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter'>
      <property name='directory'><value>store</value></property>
    </bean>
    <bean class='org.apache.activemq.broker.BrokerService' init-method='start'
          p:persistenceAdapter-ref='disk'>
      <property name='brokerName' value='a'/><property name='sslContext'><null/></property>
      <property name='destinations'><list>
        <bean class='org.apache.activemq.command.ActiveMQQueue'><constructor-arg value='q'/></bean>
      </list></property>
      <property name='destinationPolicy'>
        <bean class='org.apache.activemq.broker.region.policy.PolicyMap'>
          <property name='policyEntries'><list><bean parent='base' p:queue='>'/></list></property>
        </bean>
      </property>
      <property name='plugins'>
        <bean class='org.apache.activemq.plugin.StatisticsBrokerPlugin'/>
      </property>
      <property name='transportConnectorURIs'><list><value>tcp://a:1</value></list></property>
    </bean></beans>";

/// `before` is on line 1, and the broker's children start on line 2.
fn beans(before: &str, children: &str) -> Case {
    let broker = String::from_utf8(broker("", children).content).unwrap();
    xml(&format!("<beans>{before}{broker}</beans>"))
}

#[test]
fn references_and_generic_beans_give_the_same_broker() {
    let plain = loaded(xml(PLAIN)).config;
    assert_eq!((plain.broker.policies.len(), plain.broker.plugins.len()), (1, 1));
    for spelling in [REFERENCES, GENERIC] {
        let Loaded { config, notices, .. } = loaded(xml(spelling));
        assert_eq!((config, notices), (plain.clone(), vec![]), "{spelling}");
    }
}

#[test]
fn a_problem_in_a_bean_has_the_place_where_it_is_written() {
    check(xml(&GENERIC.replace("value='a'", "value=''")), &["refused … :9:42: … is empty"]);
    let typo = REFERENCES.replace("queuePrefetch", "quuePrefetch");
    check(xml(&typo), &["refused … :11:48: … did you mean `queuePrefetch`?"]);
    let two = REFERENCES.replace("#disk", "#kaka").replace("'3'", "'x'");
    check(xml(&two), &["refused … :3: … did you mean `kaha`?", "refused … :11: … whole number"]);
}

#[test]
fn a_profile_chooses_among_nested_beans() {
    let stores = "<beans profile='default'><kahaDB id='disk' directory='usual'/></beans>\
                  <beans profile='test, !live'><kahaDB id='disk' directory='other'/></beans>";
    let case = beans(stores, "<persistenceAdapter><ref bean='disk'/></persistenceAdapter>");
    let case = Case { environment: &[("SPRING_PROFILES_ACTIVE", "test")], ..case };
    check(case, &["journal other/", "notice … leaves out its `profile`"]);
}

#[test]
fn beans_beside_the_broker_have_their_fates() {
    for (bean, expected) in [
        (
            "<bean class='io.fabric8.insight.log.log4j.Log4jLogQuery' init-method='start'/>",
            "notice … the bean `Log4jLogQuery` in <beans> is not needed",
        ),
        ("<queue id='unused' physicalName='q'/>", "notice … nothing refers to it"),
        ("<bean class='com.example.Audit'/>", "refused … the bean `Audit` … your own Java class"),
        ("<camelContext/>", "refused … your own Java class"),
        (
            "<bean class='com.zaxxer.hikari.HikariDataSource'/>",
            "notice … where a persistence adapter",
        ),
        ("<plugins/>", "refused … move it, or remove it"),
        ("stray", "refused … :1:8: <beans> takes no text"),
    ] {
        check(beans(bean, ""), &[expected]);
    }
    let database =
        "<persistenceAdapter><jdbcPersistenceAdapter dataSource='#ds'/></persistenceAdapter>";
    check(beans("<bean id='ds' class='a.Pool'/>", database), &["refused … `Pool` … PostgreSQL"]);
}

#[test]
fn references_are_bounded() {
    let uses = "<destinations><ref bean='l0'/></destinations>";
    let chain = |count: usize, each: usize| {
        let list = |n| {
            format!("<list id='l{n}'>{}</list>", format!("<ref bean='l{}'/>", n + 1).repeat(each))
        };
        let long = "q".repeat(10_000);
        String::from_iter((0..count).map(list))
            + &format!("<queue id='l{count}' physicalName='{long}'/>")
    };
    let cycle = "<list id='l0'><ref bean='l1'/></list><list id='l1'><ref bean='l0'/></list>";
    let own_parent =
        "<bean id='l0' parent='l0' class='org.apache.activemq.command.ActiveMQQueue'/>";
    for (before, expected) in [
        (cycle, "in a cycle, l0 → l1 → l0"),
        (own_parent, "in a cycle"),
        (&chain(100, 1), "more than 64 deep"),
        (&chain(20, 4), "larger than 16 MiB"),
    ] {
        check(beans(before, uses), &[&format!("refused … {expected}")]);
    }
}

const OLDER: &str =
    "bean class='org.springframework.beans.factory.config.PropertyPlaceholderConfigurer'";
const FILES: &[(&str, &str)] = &[
    ("conf/a.properties", "one=a\ntwo=a\nboth=file\nnested=${two}-${x:y}"),
    ("conf/b.properties", "two = b"),
    ("conf/bad.properties", "#\npath=C:\\users"),
    ("conf/empty.properties", ""),
];

fn configured(configurers: &str, value: &str) -> Case {
    let store = format!("<persistenceAdapter><kahaDB directory=\"{value}\"/></persistenceAdapter>");
    let environment = &[("both", "variable"), ("SITE_NAME", "lyon")];
    Case { neighbours: FILES, environment, ..beans(configurers, &store) }
}

#[test]
fn configurers_have_springs_precedence() {
    let older = |inner: &str| {
        format!(
            "<{OLDER}><property name='locations'><list><value>file:${{activemq.conf}}/a.properties\
             </value><value>classpath:b.properties</value></list></property>{inner}</bean>"
        )
    };
    let newer = |more: &str| {
        format!("<property-placeholder location='a.properties, empty.properties' {more}/>")
    };
    let inline = "<property name='properties'><props><prop key='one'>inline</prop>\
                  <prop key='own'>o</prop></props></property>";
    let overriding =
        "<property name='systemPropertiesModeName' value='SYSTEM_PROPERTIES_MODE_OVERRIDE'/>";
    let bean = "<properties id='p' location='b.properties'><prop key='own'>o</prop></properties>";
    let first = "<property-placeholder location='b.properties' order='1'/>";
    for (configurers, value, expected) in [
        (older(""), "${one}-${nested}-${both}", "a-b-y-file"),
        (older(overriding), "${both}", "variable"),
        (older(inline), "${one}-${own}", "a-o"),
        (
            older(&format!("{inline}<property name='localOverride' value='true'/>")),
            "${one}",
            "inline",
        ),
        (older("<property name='properties'><value>m=1\nn=2</value></property>"), "${m}${n}", "12"),
        (newer(""), "${both}-${site.name}", "variable-lyon"),
        (newer("local-override='true'"), "${both}", "file"),
        (newer("") + first, "${two}-${one}-${one:default}", "b-a-default"),
        (newer("properties-ref='p'") + bean, "${own}-#{p['two']}", "o-b"),
    ] {
        check(configured(&configurers, value), &[&format!("journal {expected}/ferrymq-journal")]);
    }
}

#[test]
fn a_properties_file_that_cannot_be_used_is_named() {
    for (location, expected) in [
        ("gone.properties", "activemq.xml:1: … ROOT/conf/gone.properties … does not exist"),
        ("bad.properties", "ROOT/conf/bad.properties:2:8: `\\u` lacks"),
        ("https://example.com/a.properties", "never fetched"),
    ] {
        let configurer = format!("<property-placeholder location='{location}'/>");
        check(configured(&configurer, "a"), &[&format!("refused … {expected}")]);
    }
}
