package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;

/** An application that knows nothing but JMS and the connection factory. */
class HelloWorldTest extends JmsTest {
    @Test
    void anUnchangedApplicationSendsAndReceives() throws Exception {
        ConnectionFactory factory = PROVIDER.factory(broker().url());
        try (Connection connection = factory.createConnection("admin", "admin")) {
            connection.start();
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            Queue queue1 = session.createQueue("queue1");

            session.createProducer(queue1).send(session.createTextMessage("Hello, world"));

            assertEquals("Hello, world", receiveText(session.createConsumer(queue1)));
        }
    }
}
