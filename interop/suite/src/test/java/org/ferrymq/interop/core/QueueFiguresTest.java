package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** What a queue holds, has delivered and has scheduled, in messages and in bytes. */
class QueueFiguresTest extends ManagingTest {
    private static final int BODY_BYTES = 10_000;
    private static final List<String> ALL =
        List.of("MessageCount", "PersistentSize", "DurableMessageCount", "DurablePersistentSize");
    private static final List<String> DELIVERING =
        List.of("DeliveringCount", "DeliveringSize", "DurableDeliveringCount", "DurableDeliveringSize");
    private static final List<String> SCHEDULED =
        List.of("ScheduledCount", "ScheduledSize", "DurableScheduledCount", "DurableScheduledSize");

    @Test
    void theyFollowEachMessageAndAreRightAfterAKill() throws Exception {
        startBroker(new TomlConfig(""));
        openRequestor();
        ClientSession sending = session("blockOnNonDurableSend=true");
        ClientProducer producer = producer(sending);
        for (int number = 0; number < 6; number++) {
            send(sending, producer, number != 1, number < 4 ? 0 : 3_600_000);
        }
        awaitFigures(ALL, 6, 5);
        awaitFigures(SCHEDULED, 2, 2);

        ClientSession consuming = factory("consumerWindowSize=0").createSession(false, false, 0).start();
        ClientConsumer consumer = consuming.createConsumer(name());
        next(consumer).acknowledge();
        next(consumer);
        awaitFigures(DELIVERING, 2, 1);
        consuming.commit();
        awaitFigures(DELIVERING, 1, 0);
        awaitFigures(ALL, 5, 4);
        assertEquals(5, number(call(own, "countMessages")));

        broker().crash();
        broker().start();
        openRequestor();
        awaitFigures(ALL, 4, 4);
        awaitFigures(SCHEDULED, 2, 2);
        awaitFigures(DELIVERING, 0, 0);
    }

    @Test
    void aScheduledMessageCountsUntilItIsDue() throws Exception {
        useSharedBroker("figures", () -> new TomlConfig(""));
        openRequestor();
        ClientProducer producer = producer(session);
        send(session, producer, false, 3_600_000);
        send(session, producer, true, 300);
        awaitFigures(SCHEDULED, 1, 0);
        // Not the sizes: Artemis's DurablePersistentSize includes scheduled messages that are not durable.
        Await.until("both count", () -> number(attribute(own, "MessageCount")) == 2);
        assertEquals(1, number(attribute(own, "DurableMessageCount")));
    }

    private static void send(ClientSession from, ClientProducer producer, boolean durable, long delayMillis)
            throws Exception {
        ClientMessage message = from.createMessage(durable).writeBodyBufferBytes(new byte[BODY_BYTES]);
        if (delayMillis > 0) {
            message.putLongProperty("_AMQ_SCHED_DELIVERY", System.currentTimeMillis() + delayMillis);
        }
        producer.send(message);
    }

    /** Each broker has an overhead of its own, so sizes are compared in whole bodies. */
    private void awaitFigures(List<String> names, long count, long durableCount) throws Exception {
        Await.until(names + " show " + count + " and " + durableCount, () -> {
            List<Long> figures = new ArrayList<>();
            for (String each : names) {
                figures.add(number(attribute(own, each)) / (each.endsWith("Size") ? BODY_BYTES : 1));
            }
            return figures.equals(List.of(count, count, durableCount, durableCount));
        });
    }
}
