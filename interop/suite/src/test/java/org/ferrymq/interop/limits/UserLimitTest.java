package org.ferrymq.interop.limits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.api.Test;

/** Artemis's resource-limit-settings. */
@NotOnClassic
class UserLimitTest extends JmsTest {
    private record Limited(List<Connector> connectors) implements BrokerConfig {
        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public Map<String, String> neighbours() {
            return Map.of(
                "bootstrap.xml", "<broker><jaas-security domain='activemq'/></broker>",
                "login.config", """
                    activemq { org.apache.activemq.artemis.spi.core.security.jaas.PropertiesLoginModule required
                      org.apache.activemq.jaas.properties.user="u" org.apache.activemq.jaas.properties.role="r"; };""",
                "u", "few=pw\nmaker=pw\nlone=pw\n",
                "r", "all=few,maker,lone\n");
        }

        @Override
        public BrokerConfig forArtemis() {
            return this;
        }

        @Override
        public String render(Path dataDirectory) {
            StringBuilder rights = new StringBuilder();
            for (String type : List.of("send", "consume", "createAddress", "deleteAddress", "createNonDurableQueue",
                "deleteNonDurableQueue")) {
                rights.append("<permission roles='all' type='").append(type).append("'/>");
            }
            return """
                <configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
                  <acceptors><acceptor name="a">tcp://127.0.0.1:%d?supportAdvisory=false</acceptor></acceptors>
                  <security-settings><security-setting match="#">%s</security-setting></security-settings>
                  <resource-limit-settings>
                    <resource-limit-setting match="few"><max-connections>3</max-connections></resource-limit-setting>
                    <resource-limit-setting match="lone"><max-connections>1</max-connections></resource-limit-setting>
                    <resource-limit-setting match="maker"><max-queues>1</max-queues></resource-limit-setting>
                  </resource-limit-settings>
                  <persistence-enabled>false</persistence-enabled>
                  <jmx-management-enabled>false</jmx-management-enabled>
                </core></configuration>""".formatted(connectors.get(0).port(), rights);
        }
    }

    private Broker limited() throws Exception {
        return useSharedBroker("user-limits", () -> new Limited(List.of(PROVIDER.connector())));
    }

    private Connection connectAs(String user) throws Exception {
        return PROVIDER.factory(limited().url()).createConnection(user, "pw");
    }

    private static Session session(Connection connection) throws JMSException {
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    @Test
    void aUserHasOnlySoManySessions() throws Exception {
        try (Connection connection = connectAs("few")) {
            session(connection).createProducer(null);
            assertThrows(JMSException.class, () -> {
                for (int count = 0; count < 3; count++) {
                    session(connection).createProducer(null);
                }
            });
        }
    }

    @Test
    void aConnectionOfStompIsOneSession() throws Exception {
        int port = limited().connector(PROVIDER.connector().name()).port();
        try (StompClient first = new StompClient(port); StompClient second = new StompClient(port)) {
            first.write("CONNECT", new byte[0], "login:lone\npasscode:pw");
            assertEquals("CONNECTED", first.read().command());
            second.write("CONNECT", new byte[0], "login:lone\npasscode:pw");
            assertEquals("ERROR", second.read().command());
        }
    }

    @Test
    void aUserHasOnlySoManyQueuesAtATime() throws Exception {
        try (Connection connection = connectAs("maker")) {
            Session session = session(connection);
            TemporaryQueue first = session.createTemporaryQueue();
            JMSException refusal = assertThrows(JMSException.class, session::createTemporaryQueue);
            if (connection.getClass().getName().contains("artemis")) {
                assertInstanceOf(JMSSecurityException.class, refusal);
            }
            first.delete();
            session.createTemporaryQueue();
        }
    }
}
