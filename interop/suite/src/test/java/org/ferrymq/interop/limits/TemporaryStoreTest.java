package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.DataFiles;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A backlog that the journal does not keep outgrows memory, holds nobody up, and comes back whole. */
class TemporaryStoreTest extends InteropTest {
    /** Together three times the broker's memory. */
    private static final int COUNT = 768;
    private static final int BODY_BYTES = 32 * 1024;
    private static final String SMALL_PREFETCH = "jms.prefetchPolicy.all=10";
    private static final IntUnaryOperator NON_PERSISTENT = number -> DeliveryMode.NON_PERSISTENT;
    private static final IntUnaryOperator MIXED =
        number -> number % 7 == 0 ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;

    @Test
    void aQueuesBacklogComesBackInOrder() throws Exception {
        useTheSharedBroker();

        sendBacklog(queue, NON_PERSISTENT);

        assertDrains(all(), connect().consumer(queue), queue);
    }

    /** In Classic, a persistent message overtakes. */
    @FerryMqOnly
    @Test
    void persistentMessagesKeepTheirPlacesInIt() throws Exception {
        useTheSharedBroker();

        sendBacklog(queue, MIXED);

        assertDrains(all(), connect().consumer(queue), queue);
    }

    /** Classic's selectors see only the start of a backlog. */
    @FerryMqOnly
    @Test
    void aSelectorReachesAllOfIt() throws Exception {
        useTheSharedBroker();
        sendBacklog(queue, MIXED);

        try (MessageConsumer selective = connect().session().createConsumer(queue, "number % 100 = 50")) {
            assertReceives(all().filter(number -> number % 100 == 50), selective);
        }

        assertDrains(all().filter(number -> number % 100 != 50), connect().consumer(queue), queue);
    }

    /** Classic orders by priority only what it has in memory. */
    @FerryMqOnly
    @ParameterizedTest(name = "a topic: {0}")
    @ValueSource(booleans = {false, true})
    void priorityOrdersAllOfIt(boolean isTopic) throws Exception {
        useTheSharedBroker();
        String name = "prioritized." + queue.getPhysicalName();
        Destination target = isTopic ? new ActiveMQTopic(name) : new ActiveMQQueue(name);
        MessageConsumer consumer = connect("jms.prefetchPolicy.all=0").consumer(target);

        sendBacklog(target, MIXED);

        Stream<Integer> byPriority = all().boxed().sorted(Comparator.comparing(number -> -priorityOf(number)));
        assertDrains(byPriority.mapToInt(number -> number), consumer, target);
    }

    @ParameterizedTest(name = "mixed with persistent messages: {0}")
    @ValueSource(booleans = {false, true})
    void frozenSubscribersGetWhatTheySelectInOrder(boolean isMixed) throws Exception {
        useTheSharedBroker();
        MessageConsumer frozen = connect(SMALL_PREFETCH).consumer(topic);
        MessageConsumer selective = connect(SMALL_PREFETCH).session().createConsumer(topic, "number % 2 = 1");

        sendBacklog(topic, isMixed ? MIXED : NON_PERSISTENT);

        assertReceives(all().filter(number -> number % 2 == 1), selective);
        assertDrains(all(), frozen, topic);
    }

    @Test
    void aStartEmptiesTheTemporaryStore() throws Exception {
        Broker broker = startBroker(littleMemory());
        long halfBytes = (long) COUNT * BODY_BYTES / 2;
        send(connect().session(), queue, "kept");
        sendBacklog(queue, NON_PERSISTENT);
        Await.until("the backlog is on disk", () -> DataFiles.sizeBytes(broker.dataDirectory()) > halfBytes);

        broker.crash();
        broker.start();

        assertQueueHolds(queue, List.of("kept"));
        assertTrue(DataFiles.sizeBytes(broker.dataDirectory()) < halfBytes / 2, "the backlog's files are still there");
    }

    private void useTheSharedBroker() throws Exception {
        useSharedBroker("temporary-store", TemporaryStoreTest::littleMemory);
    }

    private static XmlConfig littleMemory() {
        return new XmlConfig().quickCleanUp().systemUsage("", "8mb", "1gb", "1gb")
            .policy("queue", "prioritized.>", "prioritizedMessages='true'", "")
            .policy("topic", "prioritized.>", "prioritizedMessages='true'", "");
    }

    private static IntStream all() {
        return IntStream.range(0, COUNT);
    }

    private static int priorityOf(int number) {
        return number % 10;
    }

    /** Nobody consumes meanwhile, so a send that blocked would run into the test's time limit. */
    private void sendBacklog(Destination target, IntUnaryOperator deliveryMode) throws Exception {
        Session session = connect("jms.alwaysSyncSend=true").session();
        MessageProducer producer = session.createProducer(target);
        for (int number = 0; number < COUNT; number++) {
            Message message = session.createTextMessage(padded(number, BODY_BYTES));
            message.setIntProperty("number", number);
            producer.send(message, deliveryMode.applyAsInt(number), priorityOf(number), 0);
        }
    }

    private void assertDrains(IntStream numbers, MessageConsumer consumer, Destination source) throws Exception {
        assertReceives(numbers, consumer);
        assertNothingMore(consumer, source);
    }

    private static void assertReceives(IntStream numbers, MessageConsumer consumer) throws JMSException {
        for (int number : numbers.toArray()) {
            Message message = receive(consumer);
            assertEquals(number, message.getIntProperty("number"));
            assertTrue(padded(number, BODY_BYTES).equals(text(message)), () -> "the body of " + number + " changed");
        }
    }
}
