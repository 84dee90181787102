//! What stands beside the broker in Spring's `<beans>`. A bean's row has the name of its class.

use roxmltree::Node;

use super::{broker, configurers, jetty, jetty_security, rows};
use crate::database::sources::{DRIVER_CLASSES, POOL_CLASSES};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{self, ANY_OTHER, Rules};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_child, start_of};

const UNUSED_SOURCE: &str = "a data source is read where a persistence adapter refers to it";

/// They are read in this order, so every placeholder has its value before it is used.
const CHILDREN: &Rules<Child> = &[
    (
        "properties org.springframework.beans.factory.config.PropertiesFactoryBean",
        Applied(Repeated(configurers::read_bean_properties)),
    ),
    (
        "property-placeholder
         org.springframework.beans.factory.config.PropertyPlaceholderConfigurer
         org.springframework.context.support.PropertySourcesPlaceholderConfigurer
         org.jasypt.spring.properties.EncryptablePropertyPlaceholderConfigurer
         org.jasypt.spring31.properties.EncryptablePropertyPlaceholderConfigurer
         org.jasypt.spring4.properties.EncryptablePropertyPlaceholderConfigurer",
        Applied(Repeated(configurers::read)),
    ),
    ("broker", Applied(Once(broker::read))),
    ("org.apache.activemq.web.WebConsolePort", Applied(Once(jetty::read_console_port))),
    (
        "org.eclipse.jetty.server.ServerConnector org.eclipse.jetty.server.bio.SocketConnector
         org.eclipse.jetty.server.nio.SelectChannelConnector",
        Applied(Repeated(jetty::read_connector)),
    ),
    ("org.eclipse.jetty.security.HashLoginService", Applied(Repeated(jetty_security::read_realm))),
    (
        "org.eclipse.jetty.jaas.JAASLoginService org.eclipse.jetty.plus.jaas.JAASLoginService
         org.eclipse.jetty.security.jaas.JAASLoginService",
        Applied(Repeated(jetty_security::read_jaas)),
    ),
    ("org.eclipse.jetty.security.ConstraintMapping", Applied(Repeated(jetty_security::read_mapping))),
    ("org.eclipse.jetty.server.handler.InetAccessHandler", Applied(Repeated(jetty_security::read_filter))),
    ("org.eclipse.jetty.server.handler.IPAccessHandler", NotYet("use InetAccessHandler")),
    ("org.eclipse.jetty.server.Server", Applied(Repeated(jetty::read_server))),
    ("org.apache.activemq.spring.jetty.JettyServerBean", Applied(Once(jetty::read_server_bean))),
    (
        "org.eclipse.jetty.util.ssl.SslContextFactory org.eclipse.jetty.server.SslConnectionFactory
         org.eclipse.jetty.server.ssl.SslSelectChannelConnector
         org.eclipse.jetty.server.ssl.SslSocketConnector",
        NotYet(jetty::NO_HTTPS),
    ),
    (
        "io.fabric8.insight.log.log4j.Log4jLogQuery org.fusesource.insight.log.log4j.Log4jLogQuery",
        NotNeeded("it offers the JVM's log over JMX"),
    ),
    (
        "org.jolokia.jvmagent.spring.SpringJolokiaAgent org.jolokia.support.spring.SpringJolokiaAgent
         org.springframework.jmx.export.MBeanExporter
         org.springframework.jmx.support.MBeanServerFactoryBean
         org.springframework.jmx.support.ConnectorServerFactoryBean
         org.springframework.remoting.rmi.RmiRegistryFactoryBean mbean-export mbean-server",
        NotNeeded(rows::NO_JMX),
    ),
    ("description", NotNeeded("it is only documentation")),
    ("annotation-config", NotNeeded("it tunes how Spring makes its objects")),
    (
        "org.jasypt.encryption.pbe.StandardPBEStringEncryptor
         org.jasypt.encryption.pbe.config.EnvironmentStringPBEConfig",
        NotNeeded("it is read where a configurer refers to it"),
    ),
    (POOL_CLASSES, NotNeeded(UNUSED_SOURCE)),
    (DRIVER_CLASSES, NotNeeded(UNUSED_SOURCE)),
    (
        "org.apache.activemq.xbean.BrokerFactoryBean",
        Refused("it starts a broker from another file; give FerryMQ that file"),
    ),
    rows::java("bean camelContext component-scan"),
    (ANY_OTHER, Refused("only a broker and what it refers to are read; move it, or remove it")),
];

pub(super) fn has_row(class: &str) -> bool {
    class.contains('.') && rules::row_of(CHILDREN, class).is_some()
}

pub(super) fn read(reader: &mut Reader, beans: Node, draft: &mut Draft) {
    draft.operators.is_taken_over = true;
    reader.children_by_row(beans, CHILDREN, draft);
    if !has_child(beans, "broker") {
        reader.report.refuse(start_of(beans), "<beans> holds no <broker>; add one");
    }
}
