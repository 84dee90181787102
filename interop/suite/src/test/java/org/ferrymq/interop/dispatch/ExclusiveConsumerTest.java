package org.ferrymq.interop.dispatch;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One exclusive consumer gets a whole queue, and the others stand by. */
class ExclusiveConsumerTest extends InteropTest {
    private static final String EXCLUSIVE = "consumer.exclusive=true";

    @Test
    void theFirstExclusiveConsumerGetsEverythingEvenWhenItIsFull() throws Exception {
        connect().consumer(queue);
        MessageConsumer first = connect().consumer(queueWith(EXCLUSIVE + "&consumer.prefetchSize=1"));
        connect().consumer(queueWith(EXCLUSIVE));

        sendAll(connect().session(), queue, numbered(10));

        assertEquals(numbered(10), receiveTexts(first, 10));
    }

    @ParameterizedTest(name = "closed cleanly: {0}")
    @ValueSource(booleans = {true, false})
    void theNextTakesOverInOrder(boolean cleanly) throws Exception {
        Client leaving = connect();
        MessageConsumer first = leaving.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queueWith(EXCLUSIVE));
        connect().consumer(queue);
        MessageConsumer standby = connect().consumer(queueWith(EXCLUSIVE));
        sendAll(connect().session(), queue, numbered(6));
        receive(first).acknowledge();
        receive(first);

        if (cleanly) {
            leaving.close();
        } else {
            breakSocket(leaving);
        }

        assertEquals(numbered(1, 6), receiveTexts(standby, 5));
        assertNothingMore(standby, queue);
    }

    @Test
    void ordinaryConsumersResumeWhenTheLastExclusiveOneLeaves() throws Exception {
        MessageConsumer exclusive = connect().consumer(queueWith(EXCLUSIVE));
        MessageConsumer ordinary = connect().consumer(queue);
        sendAll(connect().session(), queue, numbered(4));
        awaitPrefetched(exclusive, 4);

        exclusive.close();

        assertEquals(numbered(4), receiveTexts(ordinary, 4));
    }

    @Test
    void anExclusiveConsumerOfHigherPriorityTakesOver() throws Exception {
        connect().consumer(queueWith(EXCLUSIVE));
        MessageConsumer higher = connect().consumer(queueWith(EXCLUSIVE + "&consumer.priority=5"));

        sendAll(connect().session(), queue, numbered(4));

        assertEquals(numbered(4), receiveTexts(higher, 4));
    }

    @Test
    void aBrowserIsNotShutOut() throws Exception {
        connect().consumer(queueWith(EXCLUSIVE + "&consumer.prefetchSize=1"));
        sendAll(connect().session(), queue, numbered(3));

        assertEquals(numbered(3), browse(connect().session(), queue, null));
    }
}
