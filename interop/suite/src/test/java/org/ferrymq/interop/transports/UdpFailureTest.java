package org.ferrymq.interop.transports;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.activemq.command.CommandTypes;
import org.apache.activemq.transport.RequestTimedOutIOException;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lost datagrams, silence, and ends that go away. Classic's connections stall, and fail after 30 s. */
@FerryMqOnly
class UdpFailureTest extends UdpTestBase {
    /** So that closing does not wait long for a broker that a test has cut off. */
    private static final String QUICK_CLOSE = "jms.closeTimeout=500";

    @Test
    void lossesInBothDirectionsAreMadeGood() throws Exception {
        List<String> texts = IntStream.range(0, 60).mapToObj(number -> padded(number, 250 * number)).toList();
        try (UdpRelay relay = relayTo("udp"); Client client = connectTo(relay.url(), "jms.prefetchPolicy.all=5")) {
            Random random = new Random(1);
            relay.drop(datagram -> random.nextInt(25) == 0);

            sendAll(client.session(), queue, texts);

            assertEquals(texts, receiveTexts(client.consumer(queue), texts.size()));
            assertTrue(relay.dropped() > 0);
        }
        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest(name = "from the client: {0}")
    @ValueSource(booleans = {true, false})
    void lostLastDatagramIsSentAgain(boolean isFromClient) throws Exception {
        try (UdpRelay relay = relayTo("udp"); Client client = connectTo(relay.url())) {
            MessageConsumer consumer = client.consumer(queue);
            Session session = client.session();
            MessageProducer producer = session.createProducer(queue);
            producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
            relay.dropOnce(datagram -> datagram.isFromClient() == isFromClient && datagram.contains("the end"));

            producer.send(session.createTextMessage("the end"));

            assertEquals("the end", receiveText(consumer));
            assertEquals(1, relay.dropped());
        }
    }

    @Test
    void sendThatIsLostForGoodFailsAndIsNotStored() throws Exception {
        try (UdpRelay relay = relayTo("impatient")) {
            Client client = connectTo(relay.url(), QUICK_CLOSE);
            relay.drop(datagram -> datagram.contains("doomed"));

            assertThrows(JMSException.class, () -> send(client.session(), queue, "doomed"));

            Await.until("the client learns why",
                () -> client.errors().stream().anyMatch(error -> error.getMessage().contains("is lost")));
        }
        assertQueueHolds(queue, List.of());
    }

    @Test
    void deadClientsMessagesGoToAnother() throws Exception {
        send(connect().session(), queue, "held");
        try (UdpRelay relay = relayTo("impatient")) {
            Session session = connectTo(relay.url(), QUICK_CLOSE).session(Session.CLIENT_ACKNOWLEDGE);
            assertEquals("held", receiveText(session.createConsumer(queue)));

            relay.drop(UdpRelay.Datagram::isFromClient);

            assertQueueHolds(queue, List.of("held"));
        }
    }

    @Test
    void idleConnectionOutlivesTheClientsHandshakeLimitOf30Seconds() throws Exception {
        try (UdpRelay relay = relayTo("udp"); Client client = connectTo(relay.url())) {
            AtomicInteger probes = new AtomicInteger();
            relay.drop(datagram -> datagram.type() == CommandTypes.FLUSH_COMMAND && probes.incrementAndGet() < 0);

            Await.until("the broker has probed for 32 s, once a second", Duration.ofSeconds(70),
                () -> probes.get() > 33 || !client.errors().isEmpty());

            assertEquals(List.of(), client.errors());
            send(client.session(), queue, "still here");
            assertEquals("still here", receiveText(client.consumer(queue)));
        }
    }

    @Test
    void clientHearsOfAFullOrStoppedBroker() throws Exception {
        Broker own = startBroker(new XmlConfig().connector("udp", "udp", "maximumConnections=1"));
        Client client = overUdp(QUICK_CLOSE);
        JMSException refusal = assertThrows(JMSException.class, () -> overUdp(QUICK_CLOSE));
        assertFalse(refusal.getCause() instanceof RequestTimedOutIOException);

        own.stop();

        client.awaitError();
    }

    @Test
    void confirmedSendSurvivesACrashThatFailsTheNextOne() throws Exception {
        Broker own = startBroker(new XmlConfig().connector("udp", "udp"));
        Session session = overUdp(QUICK_CLOSE).session();
        send(session, queue, "confirmed");

        own.crash();
        own.start();

        JMSException failure = assertThrows(JMSException.class, () -> send(session, queue, "too late"));
        assertFalse(failure.getCause() instanceof RequestTimedOutIOException);
        assertQueueHolds(queue, List.of("confirmed"));
    }

    private UdpRelay relayTo(String connector) throws Exception {
        return new UdpRelay(broker().connector(connector).port());
    }
}
