package org.ferrymq.interop.messages;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.activemq.ActiveMQMessageProducer;
import org.apache.activemq.AsyncCallback;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways in which a producer can hand a message over. */
class SendTest extends JmsTest {
    private static final String DEFAULTS = "";
    // Room for three messages, so that any ProducerAck which is missing or too small soon blocks the producer.
    private static final String SMALL_WINDOW = "jms.useAsyncSend=true&jms.producerWindowSize=4096";

    static Stream<Arguments> styles() {
        return inBothModes(DEFAULTS, PROVIDER.asyncSends(), PROVIDER.syncSends());
    }

    static Stream<Arguments> classicStyles() {
        return inBothModes("jms.sendTimeout=20000", SMALL_WINDOW);
    }

    private static Stream<Arguments> inBothModes(String... styles) {
        return Stream.of(styles)
            .flatMap(style -> Stream.of(
                arguments(style, DeliveryMode.PERSISTENT), arguments(style, DeliveryMode.NON_PERSISTENT)));
    }

    @ParameterizedTest(name = "{0}, delivery mode {1}")
    @MethodSource("styles")
    void everyMessageArrivesInOrder(String style, int deliveryMode) throws Exception {
        sendAll((style.isEmpty() ? connect() : connect(style)).session(), queue, deliveryMode, numbered(100));

        assertQueueHolds(queue, numbered(100));
    }

    @ParameterizedTest(name = "{0}, delivery mode {1}")
    @MethodSource("classicStyles")
    @ClassicClientOnly
    void aTimeOutOrAWindowKeepsTheOrder(String style, int deliveryMode) throws Exception {
        everyMessageArrivesInOrder(style, deliveryMode);
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    @ClassicClientOnly
    void everyCallbackHearsOfSuccess(int deliveryMode) throws Exception {
        Session session = connect().session();
        ActiveMQMessageProducer producer = (ActiveMQMessageProducer) session.createProducer(queue);
        producer.setDeliveryMode(deliveryMode);
        List<String> outcomes = new CopyOnWriteArrayList<>();

        for (String text : numbered(100)) {
            producer.send(session.createTextMessage(text), new AsyncCallback() {
                @Override
                public void onSuccess() {
                    outcomes.add(text);
                }

                @Override
                public void onException(JMSException failure) {
                    outcomes.add(failure.toString());
                }
            });
        }

        Await.until("every callback has run", () -> outcomes.size() == 100);
        assertEquals(Set.copyOf(numbered(100)), Set.copyOf(outcomes));
        assertQueueHolds(queue, numbered(100));
    }

    @Test
    @ClassicClientOnly
    void windowIsReturnedForPropertiesAsWellAsBodies() throws Exception {
        Session session = connect(SMALL_WINDOW).session();
        MessageProducer producer = session.createProducer(queue);

        for (String text : numbered(100)) {
            Message message = session.createTextMessage(text);
            message.setStringProperty("padding", padded(0, 500));
            producer.send(message);
        }

        assertQueueHolds(queue, numbered(100));
    }

    @Test
    @ClassicClientOnly
    void windowIsReturnedInsideATransaction() throws Exception {
        Session session = connect(SMALL_WINDOW).transactedSession();

        sendAll(session, queue, numbered(100));
        session.commit();

        assertQueueHolds(queue, numbered(100));
    }

    @Test
    @ClassicClientOnly
    void windowIsReturnedForMessagesThatNobodySubscribesTo() throws Exception {
        Client client = connect(SMALL_WINDOW);

        sendAll(client.session(), topic, DeliveryMode.NON_PERSISTENT, numbered(100));
        client.roundTrip();

        assertEquals(List.of(), client.errors());
    }

    @Test
    void anAnonymousProducerNamesTheDestinationOfEachMessage() throws Exception {
        MessageConsumer subscriber = connect().consumer(topic);
        Session session = connect().session();
        MessageProducer producer = session.createProducer(null);

        producer.send(queue("a"), session.createTextMessage("first for a"));
        producer.send(queue("b"), session.createTextMessage("for b"));
        producer.send(topic, session.createTextMessage("news"));
        producer.send(queue("a"), session.createTextMessage("second for a"));

        assertQueueHolds(queue("a"), List.of("first for a", "second for a"));
        assertQueueHolds(queue("b"), List.of("for b"));
        assertEquals("news", receiveText(subscriber));
    }
}
