package org.ferrymq.interop.dispatch;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A consumer gets only what those of higher priority cannot take. */
class ConsumerPriorityTest extends InteropTest {
    @Test
    void aLowerConsumerGetsOnlyTheOverflow() throws Exception {
        MessageConsumer low = connect().consumer(queue);
        MessageConsumer high = connect().consumer(queueWith("consumer.priority=5&consumer.prefetchSize=4"));

        sendAll(connect().session(), queue, numbered(7));

        assertEquals(numbered(4, 7), receiveTexts(low, 3));
        assertEquals(numbered(4), receiveTexts(high, 4));
    }

    @Test
    void aLowerConsumerGetsWhatTheHigherDoesNotSelect() throws Exception {
        MessageConsumer low = connect().consumer(queue);
        MessageConsumer high = connect().session().createConsumer(queueWith("consumer.priority=5"), "urgent");
        Session session = connect().session();

        sendWith(session, queue, "urgent", "urgent", true);
        send(session, queue, "ordinary");

        assertEquals("urgent", receiveText(high));
        assertEquals("ordinary", receiveText(low));
    }

    @Test
    void aLowerConsumerTakesOverWhenTheHigherLeaves() throws Exception {
        MessageConsumer high = connect().consumer(queueWith("consumer.priority=5"));
        MessageConsumer low = connect().consumer(queue);
        sendAll(connect().session(), queue, numbered(4));
        awaitPrefetched(high, 4);

        high.close();

        assertEquals(numbered(4), receiveTexts(low, 4));
    }
}
