package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.qpid.jms.message.JmsMessageSupport;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Pre-settled messages, and the outcomes that Qpid JMS lets an application choose. */
class SettlementTest extends AmqpTest {
    @ParameterizedTest
    @ValueSource(strings = {"presettleAll", "presettleProducers", "presettleTransactedProducers"})
    void preSettledSendsArriveFarBeyondTheFirstCredit(String policy) throws Exception {
        Client client = connect("jms.presettlePolicy." + policy + "=true");
        boolean transacted = policy.contains("Transacted");
        Session session = transacted ? client.transactedSession() : client.session();

        sendAll(session, queue, numbered(2500));
        if (transacted) {
            session.commit();
        }

        assertQueueHolds(queue, numbered(2500));
    }

    @Test
    void whatAPreSettledConsumerWasSentIsGone() throws Exception {
        fill(3);
        Client client = connect("jms.presettlePolicy.presettleConsumers=true");
        awaitPrefetched(client.consumer(queue), 3);

        breakSocket(client);

        assertQueueHolds(queue, List.of());
    }

    @Test
    void aPreSettledConsumerGetsFarMoreThanItsPrefetch() throws Exception {
        Client client = connect("jms.presettlePolicy.presettleConsumers=true", PROVIDER.prefetch(5));
        topic = topicNamed(address() + "-news");
        List<MessageConsumer> consumers = List.of(client.consumer(topic), client.consumer(queue));

        fill(50);
        sendAll(connect().session(), topic, numbered(50));

        for (MessageConsumer consumer : consumers) {
            assertEquals(numbered(50), receiveTexts(consumer, 50));
        }
    }

    @Test
    void acceptedConsumes() throws Exception {
        enqueue("order");

        settleFirstAs(JmsMessageSupport.ACCEPTED);

        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest(name = "outcome {0}")
    @CsvSource({JmsMessageSupport.RELEASED + ", 1", JmsMessageSupport.MODIFIED_FAILED + ", 2"})
    void onlyAFailureCountsAsADelivery(int outcome, int deliveries) throws Exception {
        enqueue("order");

        settleFirstAs(outcome);

        Message again = receive(connect().consumer(queue));
        assertEquals(deliveries, again.getIntProperty("JMSXDeliveryCount"));
        assertEquals(deliveries > 1, again.getJMSRedelivered());
    }

    @Test
    void rejectedMakesADeadLetter() throws Exception {
        assertMakesADeadLetter(JmsMessageSupport.REJECTED);
    }

    @Test
    @NotOnArtemis
    void undeliverableMakesADeadLetterUnderAnActiveMqXml() throws Exception {
        assertMakesADeadLetter(JmsMessageSupport.MODIFIED_FAILED_UNDELIVERABLE);
    }

    @Test
    void aListenerWithoutPrefetchGetsOneMessageAfterAnother() throws Exception {
        List<Message> heard = new CopyOnWriteArrayList<>();
        fill(10);

        connect(PROVIDER.prefetch(0)).consumer(queue).setMessageListener(heard::add);

        Await.until("every message is heard", () -> heard.size() == 10);
        assertEquals("m9", text(heard.get(9)));
    }

    @Test
    void aConsumerStillGetsMessagesAfterItsCreditWasDrained() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        for (String text : numbered(3)) {
            assertNull(consumer.receiveNoWait());

            enqueue(text);

            assertEquals(text, receiveText(consumer));
        }
    }

    private void assertMakesADeadLetter(int outcome) throws Exception {
        Message sent = enqueue("poison");

        settleFirstAs(outcome);

        assertEquals("poison", text(deadLetter(sent)));
        assertQueueHolds(queue, List.of());
    }

    private void settleFirstAs(int outcome) throws Exception {
        try (Client client = connect(PROVIDER.prefetch(0))) {
            Message message = receive(client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue));
            message.setIntProperty(JmsMessageSupport.JMS_AMQP_ACK_TYPE, outcome);
            message.acknowledge();
        }
    }
}
