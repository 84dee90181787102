package org.ferrymq.interop.addresses;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.util.List;
import java.util.Set;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

class QueueKindTest extends AddressTest {
    @Test
    void lastValuesAndRingsKeepOnlyTheNewestThroughACrash() throws Exception {
        startOwnBroker();
        sendKeyed("latest", "key", "a1", "b1", "a2");
        sendAll(connect().session(), queueNamed("ring"), numbered(5));
        broker().crash();
        broker().start();
        sendKeyed("latest", "key", "b2", "c1");
        sendAll(connect().session(), queueNamed("ring"), numbered(5, 6));
        Await.until("the older values have gone", () -> browse("latest").equals(List.of("a2", "b2", "c1")));
        Await.until("the ring has turned", () -> browse("ring").equals(numbered(3, 6)));
    }

    @Test
    void everyConsumerOfANonDestructiveQueueGetsEverything() throws Exception {
        sendAll(connect().session(), queueNamed("kept"), numbered(3));
        for (int round = 0; round < 2; round++) {
            try (Client client = connect()) {
                assertEquals(numbered(3), receiveTexts(client.consumer(queueNamed("kept")), 3));
            }
        }
    }

    @Test
    void anExclusiveQueueServesOneConsumerAndTakesNoMoreThanItsMaximum() throws Exception {
        MessageConsumer first = connect().consumer(queueNamed("exclusive"));
        connect().consumer(queueNamed("exclusive"));
        assertThrows(JMSException.class, () -> connect().consumer(queueNamed("exclusive")));
        sendAll(connect().session(), queueNamed("exclusive"), numbered(4));
        assertEquals(numbered(4), receiveTexts(first, 4));
    }

    @Test
    void aNewConsumerOfARebalancingQueueGetsSomeOfTheGroups() throws Exception {
        MessageConsumer first = connect().consumer(queueNamed("rebalancing"));
        sendKeyed("rebalancing", "JMSXGroupID", "a1", "b1");
        assertEquals(List.of("a1", "b1"), receiveTexts(first, 2));
        MessageConsumer second = connect().consumer(queueNamed("rebalancing"));
        sendKeyed("rebalancing", "JMSXGroupID", "a2", "b2");
        assertEquals(Set.of("a2", "b2"), Set.of(receiveText(first), receiveText(second)));
    }

    @Test
    void aPurgingQueueHoldsMessagesOnlyWhileItHasAConsumer() throws Exception {
        send(connect().session(), queueNamed("purging"), "too early");
        try (Client client = connect()) {
            MessageConsumer consumer = client.consumer(queueNamed("purging"));
            send(connect().session(), queueNamed("purging"), "in time", "left behind");
            assertEquals("in time", receiveText(consumer));
        }
        Await.until("the queue is empty", () -> browse("purging").isEmpty());
    }
}
