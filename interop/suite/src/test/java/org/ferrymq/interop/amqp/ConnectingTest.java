package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSSecurityException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TransactionRolledBackException;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which Qpid JMS reaches a broker, and stays connected. */
class ConnectingTest extends AmqpTest {
    private static final String LOOPBACK = "://127.0.0.1:";

    @ParameterizedTest(name = "{0} on the listener {1}, {2}")
    @CsvSource({
        "amqp, amqp, amqp.saslMechanisms=ANONYMOUS",
        "amqp, amqp, amqp.saslMechanisms=PLAIN&jms.username=ferry&jms.password=secret",
        "amqp, plain-only, jms.username=ferry&jms.password=secret",
        "amqp, no-sasl, amqp.saslLayer=false",
        "amqp, no-sasl, amqp.saslLayer=true",
        "amqp, amqp, amqp.maxFrameSize=512",
        "amqp, artemis-limits, amqp.saslLayer=true",
        "amqp, auto, amqp.saslLayer=true",
        "amqpws, ws, amqp.saslLayer=true"})
    void messagesGoBothWays(String scheme, String listener, String options) throws Exception {
        Client client = connectTo(scheme + LOOPBACK + listener(listener).port(), options);
        List<String> texts = List.of("short", padded(1, 300_000), padded(2, 2 << 20));

        sendAll(client.session(), queue, texts);

        assertTrue(texts.equals(receiveTexts(client.consumer(queue), texts.size())), "a text has changed");
    }

    @Test
    void onlyTheConfiguredMechanismsAreOffered() throws Exception {
        String url = listener("plain-only").url();

        assertThrows(JMSSecurityException.class, () -> connectTo(url, "amqp.saslMechanisms=ANONYMOUS"));
    }

    @Test
    @NotOnArtemis
    void aListenerCanInsistOnSasl() throws Exception {
        String url = listener("sasl-only").url();

        assertFalse(canConnectTo(url, "amqp.saslLayer=false"));
        assertTrue(canConnectTo(url));
    }

    @Test
    void heartBeatsKeepAnIdleConnectionAliveOnBothSides() throws Exception {
        Client client = connectTo(listener("artemis-idle").url(), "amqp.idleTimeout=" + IDLE_MILLIS);
        MessageConsumer consumer = client.consumer(queue);

        assertNull(consumer.receive(2 * IDLE_MILLIS));

        assertNothingMore(consumer, queue);
        assertEquals(List.of(), client.errors());
    }

    @Test
    void aFailoverClientCarriesOnAfterACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Client client = connectTo("failover:(" + broker.url() + ")",
            "failover.maxReconnectDelay=100", "failover.warnAfterReconnectAttempts=0", PROVIDER.clientId("returning"));
        Session session = client.session();
        topic = topicNamed(address() + "-news");
        MessageProducer producer = session.createProducer(queue);
        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        Session transacted = client.transactedSession();
        producer.send(session.createTextMessage("before"));
        send(transacted, queue, "never committed");

        broker.crash();
        broker.start();

        producer.send(session.createTextMessage("after"));
        assertThrows(TransactionRolledBackException.class, transacted::commit);
        send(transacted, queue, "committed");
        transacted.commit();
        assertNothingMore(subscriber, topic);
        client.close();
        assertQueueHolds(queue, List.of("before", "after", "committed"));
    }
}
