package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.JMSException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.ActiveMQExceptionType;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.client.ClientSessionFactory;
import org.apache.activemq.artemis.api.core.client.ServerLocator;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** The base of the tests that use the Core API. */
abstract class CoreTest extends JmsTest {
    protected static final long PATIENCE = Await.PATIENCE.toMillis();

    private final List<ServerLocator> locators = new CopyOnWriteArrayList<>();

    @AfterEach
    void closeLocators() {
        locators.forEach(ServerLocator::close);
    }

    /** The name of this test's own address. */
    protected String name() throws JMSException {
        return queue.getQueueName();
    }

    /** A new connection, with URL options such as "consumerWindowSize=0". */
    protected ClientSessionFactory factory(String... options) throws Exception {
        ServerLocator locator = ActiveMQClient.createServerLocator(broker().url() + "?" + String.join("&", options));
        locators.add(locator);
        return locator.createSessionFactory();
    }

    /** A started session on a new connection, which commits each send and acknowledgement at once. */
    protected ClientSession session(String... options) throws Exception {
        return factory(options).createSession(true, true, 0).start();
    }

    /** Creates this test's durable anycast queue, and returns a producer for it. */
    protected ClientProducer producer(ClientSession session) throws Exception {
        session.createQueue(QueueConfiguration.of(name()).setRoutingType(RoutingType.ANYCAST));
        return session.createProducer(name());
    }

    /** A durable message that JMS reads as a text. */
    protected static ClientMessage message(ClientSession session, String content) {
        ClientMessage message = session.createMessage(ClientMessage.TEXT_TYPE, true);
        message.getBodyBuffer().writeNullableSimpleString(SimpleString.of(content));
        return message;
    }

    protected static ClientMessage next(ClientConsumer consumer) throws ActiveMQException {
        ClientMessage message = consumer.receive(PATIENCE);
        assertNotNull(message, "no message arrived");
        return message;
    }

    /** Receives and acknowledges all that the broker has now. */
    protected static List<String> drain(ClientConsumer consumer) throws ActiveMQException {
        List<String> texts = new ArrayList<>();
        for (ClientMessage each = consumer.receiveImmediate(); each != null; each = consumer.receiveImmediate()) {
            texts.add(each.acknowledge().getBodyBuffer().readNullableSimpleString().toString());
        }
        return texts;
    }

    protected static void assertRefused(ActiveMQExceptionType expected, Executable request) {
        assertEquals(expected, assertThrows(ActiveMQException.class, request).getType());
    }
}
