package org.ferrymq.interop.destinations;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** Consumer options after a question mark are no part of the destination's name. */
class OptionsInTheNameTest extends InteropTest {
    @Test
    void aSelectorAndAPrefetchApplyToTheConsumer() throws Exception {
        Session session = connect().session();
        for (int number = 0; number < 4; number++) {
            sendWith(session, queue, "m" + number, "number", number);
        }

        MessageConsumer consumer = connect().consumer(queueWith("consumer.prefetchSize=2&consumer.selector=number>0"));

        awaitPrefetched(consumer, 2);
        assertQueueHolds(queue, List.of("m0", "m3"));
        assertEquals(List.of("m1", "m2"), receiveTexts(consumer, 2));
    }

    @Test
    void aSendIgnoresThem() throws Exception {
        send(connect().session(), queueWith("consumer.exclusive=true"), "plain");

        assertQueueHolds(queue, List.of("plain"));
    }
}
