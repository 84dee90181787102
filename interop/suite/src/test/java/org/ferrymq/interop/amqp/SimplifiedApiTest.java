package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.CompletionListener;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.Message;
import jakarta.jms.TemporaryQueue;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** JMS 2.0's JMSContext, whose producers are all anonymous, and its asynchronous sends. */
class SimplifiedApiTest extends AmqpTest {
    @Test
    void oneProducerReachesEveryKindOfDestination() throws Exception {
        topic = topicNamed(address() + "-news");
        try (JMSContext context = PROVIDER.factory(broker().url()).createContext()) {
            for (Destination target
                    : List.of(topic, queue, context.createTemporaryQueue(), context.createTemporaryTopic())) {
                JMSConsumer consumer = context.createConsumer(target);

                context.createProducer().send(target, "for " + target);

                assertEquals("for " + target, consumer.receiveBody(String.class, Await.PATIENCE.toMillis()));
            }
        }
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void completionsComeInOrder(int deliveryMode) throws Exception {
        Completions completions = new Completions();
        try (JMSContext context = PROVIDER.factory(broker().url()).createContext()) {
            JMSProducer producer = context.createProducer().setDeliveryMode(deliveryMode).setAsync(completions);

            numbered(1500).forEach(text -> producer.send(queue, text));

            Await.until("every send is complete", () -> completions.outcomes.size() == 1500);
        }
        assertEquals(numbered(1500), completions.outcomes);
        assertQueueHolds(queue, numbered(1500));
    }

    @Test
    @NotOnArtemis
    void aRefusedSendFailsAloneAndReachesTheListener() throws Exception {
        TemporaryQueue deleted = connect().session().createTemporaryQueue();
        deleted.delete();
        Destination gone = passedOn(deleted);
        Completions completions = new Completions();
        try (JMSContext context = PROVIDER.factory(broker().url()).createContext()) {
            JMSProducer producer = context.createProducer().setAsync(completions);

            producer.send(queue, "before").send(gone, "lost").send(queue, "after");

            Await.until("every send is complete", () -> completions.outcomes.size() == 3);
        }
        assertEquals(List.of("before", "failed", "after"), completions.outcomes);
    }

    private static final class Completions implements CompletionListener {
        private final List<String> outcomes = new CopyOnWriteArrayList<>();

        @Override
        public void onCompletion(Message message) {
            outcomes.add(assertDoesNotThrow(() -> text(message)));
        }

        @Override
        public void onException(Message message, Exception failure) {
            outcomes.add("failed");
        }
    }
}
