package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Session;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.artemis.api.core.client.FailoverEventType;
import org.apache.activemq.artemis.core.client.impl.ClientSessionFactoryInternal;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.Test;

/** Artemis's shared-store policies, with a client that is given only the primary's address. */
@JournalOnly
class SharedStoreTest extends JmsTest {
    private static final Duration TAKEOVER_LIMIT = Duration.ofSeconds(60);

    private record Member(String role, Connector own, Connector partner) implements BrokerConfig {
        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public List<Connector> connectors() {
            return List.of(own);
        }

        @Override
        public BrokerConfig forArtemis() {
            return this;
        }

        @Override
        public String render(Path dataDirectory) {
            return """
                <configuration xmlns="urn:activemq">
                  <core xmlns="urn:activemq:core">
                    <security-enabled>false</security-enabled>
                    <journal-type>NIO</journal-type>
                    <max-disk-usage>-1</max-disk-usage>
                    <journal-directory>%1$s/journal</journal-directory>
                    <bindings-directory>%1$s/bindings</bindings-directory>
                    <ha-policy><shared-store><%2$s/></shared-store></ha-policy>
                    <acceptors><acceptor name="core">%3$s</acceptor></acceptors>
                    <connectors>
                      <connector name="own">%3$s</connector>
                      <connector name="partner">%4$s</connector>
                    </connectors>
                    <cluster-connections>
                      <cluster-connection name="pair">
                        <connector-ref>own</connector-ref>
                        <static-connectors><connector-ref>partner</connector-ref></static-connectors>
                      </cluster-connection>
                    </cluster-connections>
                  </core>
                </configuration>
                """.formatted(dataDirectory, role, own.url(), partner.url());
        }
    }

    @Test
    void aClientFollowsAFailoverAndAFailBack() throws Exception {
        Connector first = PROVIDER.connector();
        Connector second = PROVIDER.connector();
        Broker primary = newBroker(new Member("primary", first, second));
        Broker backup = newBroker(new Member("backup", second, first)).sharingDataWith(primary);
        primary.start();
        backup.standBy();

        Client client = connectTo(primary.url(), "ha=true", "reconnectAttempts=-1", "retryInterval=100");
        var factory = (ClientSessionFactoryInternal) ((ActiveMQConnection) client.jmsConnection()).getSessionFactory();
        AtomicInteger moves = new AtomicInteger();
        factory.addFailoverListener(event -> moves.addAndGet(event == FailoverEventType.FAILOVER_COMPLETED ? 1 : 0));
        Await.until("the client knows the backup", TAKEOVER_LIMIT, () -> factory.getBackupConnector() != null);
        Session session = client.session();
        send(session, queue, "to the primary");

        primary.crash();
        Await.until("the client is on the backup", TAKEOVER_LIMIT, () -> moves.get() == 1);
        send(session, queue, "to the backup");

        primary.start();
        Await.until("the client is back", TAKEOVER_LIMIT, () -> moves.get() == 2 && !canConnectTo(backup.url()));
        assertEquals(List.of("to the primary", "to the backup"), receiveTexts(client.consumer(queue), 2));
    }
}
