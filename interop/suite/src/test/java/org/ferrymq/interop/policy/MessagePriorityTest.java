package org.ferrymq.interop.policy;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The order in which the broker hands out messages of different priorities. */
class MessagePriorityTest extends JmsTest {
    /** Keeps the client from sorting its own buffer. */
    private static final String UNSORTED = PROVIDER.plainBuffer();

    @BeforeEach
    void useThePolicyBroker() throws Exception {
        useSharedBroker("policies", Policy::config);
    }

    @Test
    @NotOnArtemis
    void withoutThePolicyPriorityChangesNothing() throws Exception {
        sendMixed(queue, 30);

        assertEquals(numbered(30), receiveTexts(connect(UNSORTED).consumer(queue), 30));
    }

    @ParameterizedTest
    @EnumSource(names = {"PRIORITIZED", "PRIORITY_RECIPE"})
    void allTenPrioritiesAreKeptApart(Policy policy) throws Exception {
        apply(policy);

        List<String> expected = sendMixed(queue, 30);

        assertEquals(expected, receiveTexts(connect(UNSORTED).consumer(queue), 30));
    }

    @Test
    @ClassicClientOnly
    void withTheRecipeLaterMessagesOvertakeAllButTheOnePrefetched() throws Exception {
        apply(Policy.PRIORITY_RECIPE);
        MessageConsumer consumer = connect(UNSORTED).consumer(queue);
        send(connect().session(), queue, "prefetched");
        awaitPrefetched(consumer, 1);

        List<String> expected = sendMixed(queue, 30);

        assertEquals("prefetched", receiveText(consumer));
        assertEquals(expected, receiveTexts(consumer, 30));
    }

    @Test
    void aDurableSubscriptionsBacklogIsPrioritized() throws Exception {
        apply(Policy.PRIORITIZED);
        Client client = connectWithClientId(UNSORTED);
        client.durableSubscriber(topic, "news", null).close();
        client.roundTrip();

        List<String> expected = sendMixed(topic, 30);

        assertEquals(expected, receiveTexts(client.durableSubscriber(topic, "news", null), 30));
    }

    @Test
    void theOrderIsExactOnADeepBacklog() throws Exception {
        apply(Policy.PRIORITIZED);

        List<String> expected = sendMixed(queue, 20_000);

        assertEquals(expected, receiveTexts(connect(UNSORTED).consumer(queue), expected.size()));
    }

    /** Classic loses the exact order when it has to read the backlog from its store. */
    @Test
    @FerryMqOnly
    void theOrderIsExactAfterARestart() throws Exception {
        Broker broker = startBroker(Policy.config());
        apply(Policy.PRIORITIZED);
        List<String> expected = sendMixed(queue, 20_000);

        broker.restart();

        assertEquals(expected, receiveTexts(connect(UNSORTED).consumer(queue), expected.size()));
    }

    private void apply(Policy policy) throws JMSException {
        queue = queueNamed(policy + "." + queue.getQueueName());
        topic = topicNamed(policy + "." + topic.getTopicName());
    }

    /** Sends numbered messages of every priority, and returns their texts by priority and then by age. */
    private List<String> sendMixed(Destination target, int count) throws Exception {
        Session session = connect().transactedSession();
        MessageProducer producer = session.createProducer(target);
        for (int number = 0; number < count; number++) {
            producer.send(session.createTextMessage("m" + number), DeliveryMode.PERSISTENT, priorityOf(number), 0);
            if (number % 1000 == 0) {
                session.commit();
            }
        }
        session.commit();
        return IntStream.range(0, count).boxed()
            .sorted(Comparator.comparing(MessagePriorityTest::priorityOf).reversed())
            .map(number -> "m" + number)
            .toList();
    }

    private static int priorityOf(int number) {
        return (9 + number * 7) % 10;
    }
}
