package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.LoopbackProxy;
import org.junit.jupiter.api.Test;

/** Keep-alives and time-outs, with a period that the client asks for. */
class InactivityTest extends InteropTest {
    private static final long PERIOD_MILLIS = 1500;
    private static final String SHORT_PERIOD =
        "wireFormat.maxInactivityDuration=" + PERIOD_MILLIS + "&wireFormat.maxInactivityDurationInitalDelay=100";

    @Test
    void keepAlivesHoldAnIdleConnectionOpen() throws Exception {
        try (LoopbackProxy proxy = new LoopbackProxy(broker().connector("openwire").port())) {
            Client client = connectTo(proxy.url(), SHORT_PERIOD);
            MessageConsumer consumer = client.consumer(queue);
            int readsBefore = proxy.readsFromBroker();
            long idleUntil = System.currentTimeMillis() + 3 * PERIOD_MILLIS;

            Await.until("three periods have passed, with keep-alives from the broker",
                () -> System.currentTimeMillis() > idleUntil && proxy.readsFromBroker() >= readsBefore + 3);

            assertEquals(List.of(), client.errors());
            send(client.session(), queue, "still here");
            assertEquals("still here", receiveText(consumer));
        }
    }

    @Test
    void aSilentClientIsDroppedAndItsMessagesReturn() throws Exception {
        try (LoopbackProxy proxy = new LoopbackProxy(broker().connector("openwire").port())) {
            MessageConsumer consumer = connectTo(proxy.url(), SHORT_PERIOD).consumer(queue);
            send(connect().session(), queue, "held");
            awaitPrefetched(consumer, 1);

            proxy.silenceClient();

            Await.until("the broker drops the silent client", proxy::isClosedByBroker);
            assertQueueHolds(queue, List.of("held"));
        }
    }
}
