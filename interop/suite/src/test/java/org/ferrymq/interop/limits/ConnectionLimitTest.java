package org.ferrymq.interop.limits;

import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.file.Path;
import java.util.List;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;

/** The limits that a connector of Classic sets on each of its connections. */
@NotOnArtemis
@ClassicClientOnly
class ConnectionLimitTest extends JmsTest {
    private record Limited(XmlConfig usual) implements BrokerConfig {
        @Override
        public String fileName() {
            return usual.fileName();
        }

        @Override
        public List<Connector> connectors() {
            return usual.connectors();
        }

        @Override
        public BrokerConfig forArtemis() {
            return usual.forArtemis();
        }

        @Override
        public String render(Path dataDirectory) {
            return usual.render(dataDirectory).replace("<transportConnector ", "<transportConnector "
                + "maximumConsumersAllowedPerConnection='1' maximumProducersAllowedPerConnection='1' ");
        }
    }

    @Test
    void oneMoreIsRefusedUntilAnotherCloses() throws Exception {
        String url = startBroker(new Limited(new XmlConfig())).url() + "?jms.watchTopicAdvisories=false";
        try (Connection connection = PROVIDER.factory(url).createConnection()) {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageConsumer consumer = session.createConsumer(queue);
            MessageProducer producer = session.createProducer(queue);
            assertThrows(JMSException.class, () -> session.createConsumer(topic));
            assertThrows(JMSException.class, () -> session.createProducer(topic));
            consumer.close();
            producer.close();
            session.createConsumer(topic);
            session.createProducer(topic);
        }
    }
}
