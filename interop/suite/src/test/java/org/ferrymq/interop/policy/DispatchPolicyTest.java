package org.ferrymq.interop.policy;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Policies that decide which of a queue's consumers gets a message, and from when. */
class DispatchPolicyTest extends PolicyTest {
    @Test
    void strictOrderDispatchFillsOneConsumerBeforeTheNext() throws Exception {
        apply(Policy.STRICT_ORDER);
        MessageConsumer first = connect().consumer(queueWith("consumer.prefetchSize=4"));
        MessageConsumer second = connect().consumer(queue);

        sendAll(connect().session(), queue, numbered(7));

        assertEquals(numbered(4, 7), receiveTexts(second, 3));
        assertEquals(numbered(4), receiveTexts(first, 4));
    }

    @Test
    void allConsumersCanBeExclusiveWithoutAsking() throws Exception {
        apply(Policy.ALL_EXCLUSIVE);
        MessageConsumer first = connect().consumer(queueWith("consumer.prefetchSize=1"));
        MessageConsumer second = connect().consumer(queue);
        connect().consumer(queue);
        sendAll(connect().session(), queue, numbered(8));
        assertEquals(numbered(4), receiveTexts(first, 4));

        first.close();

        assertEquals(numbered(4, 8), receiveTexts(second, 4));
    }

    @Test
    void consumerPriorityCanBeIgnored() throws Exception {
        apply(Policy.NO_CONSUMER_PRIORITY);
        MessageConsumer high = connect().consumer(queueWith("consumer.priority=5"));
        MessageConsumer low = connect().consumer(queue);

        sendAll(connect().session(), queue, numbered(6));

        awaitPrefetched(low, 3);
        awaitPrefetched(high, 3);
    }

    @Test
    void dispatchWaitsForEnoughConsumersSoThatGroupsAreShared() throws Exception {
        apply(Policy.AWAIT_TWO_CONSUMERS);
        Session session = connect().session();
        for (String group : List.of("a", "b", "a", "b")) {
            sendWith(session, queue, group, "JMSXGroupID", group);
        }

        MessageConsumer first = connect().consumer(queue);
        MessageConsumer second = connect().consumer(queue);

        assertEquals(Set.of(List.of("a", "a"), List.of("b", "b")),
            Set.of(receiveTexts(first, 2), receiveTexts(second, 2)));
    }

    @ParameterizedTest
    @EnumSource(names = {"AWAIT_TWO_BRIEFLY", "AWAIT_TIME"})
    void aLoneConsumerIsServedOnceTheTimeHasPassed(Policy policy) throws Exception {
        apply(policy);
        Client client = connect();
        send(client.session(), queue, "held back");
        long start = System.nanoTime();

        assertEquals("held back", receiveText(client.consumer(queue)));

        long waitedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        assertTrue(waitedMillis >= 450, "delivered after " + waitedMillis + " ms");
    }
}
