package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** A broker.xml that gives Artemis the wildcards, the dead-letter queue and the lasting destinations of Classic. */
record ArtemisConfig(List<Connector> connectors, boolean persistent, String addressSettings) implements BrokerConfig {
    @Override
    public String fileName() {
        return "broker.xml";
    }

    @Override
    public String render(Path dataDirectory) {
        String acceptors = connectors.stream().map(ArtemisConfig::acceptor).collect(Collectors.joining("\n      "));
        return """
            <configuration xmlns="urn:activemq">
              <core xmlns="urn:activemq:core">
                <name>%s</name>
                <persistence-enabled>%s</persistence-enabled>
                <security-enabled>false</security-enabled>
                <jmx-management-enabled>false</jmx-management-enabled>
                <bindings-directory>%3$s/bindings</bindings-directory>
                <journal-directory>%3$s/journal</journal-directory>
                <large-messages-directory>%3$s/large-messages</large-messages-directory>
                <paging-directory>%3$s/paging</paging-directory>
                <journal-type>NIO</journal-type>
                <journal-buffer-timeout>100000</journal-buffer-timeout>
                <max-disk-usage>-1</max-disk-usage>
                <wildcard-addresses><any-words>&gt;</any-words></wildcard-addresses>
                <acceptors>
                  %4$s
                </acceptors>
                <address-settings>
                  <address-setting match="&gt;">
                    <dead-letter-address>ActiveMQ.DLQ</dead-letter-address>
                    <expiry-address>ActiveMQ.DLQ</expiry-address>
                    <max-delivery-attempts>-1</max-delivery-attempts>
                    <auto-delete-queues>false</auto-delete-queues>
                    <auto-delete-addresses>false</auto-delete-addresses>
                    <default-address-routing-type>ANYCAST</default-address-routing-type>
                    <default-queue-routing-type>ANYCAST</default-queue-routing-type>
                  </address-setting>
                  %5$s
                </address-settings>
                <addresses>
                  <address name="ActiveMQ.DLQ"><anycast><queue name="ActiveMQ.DLQ"/></anycast></address>
                </addresses>
              </core>
            </configuration>
            """.formatted(XmlConfig.BROKER_NAME, persistent, dataDirectory, acceptors, addressSettings);
    }

    // An acceptor detects every protocol, and WebSocket too, whose frames it limits to less than AMQP's.
    static String acceptor(Connector connector) {
        return "<acceptor name='%s'>tcp://127.0.0.1:%d?webSocketMaxFramePayloadLength=1048576;%s</acceptor>"
            .formatted(connector.name(), connector.port(), connector.options().replace('&', ';'));
    }
}
