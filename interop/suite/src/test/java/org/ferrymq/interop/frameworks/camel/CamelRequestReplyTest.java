package org.ferrymq.interop.frameworks.camel;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import jakarta.jms.Destination;
import jakarta.jms.TemporaryQueue;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.camel.ProducerTemplate;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** InOut exchanges, several at a time, whose replies Camel matches by correlation id. */
class CamelRequestReplyTest extends CamelTest {
    private static final int REQUESTS = 8;

    private final Set<Destination> replyAddresses = ConcurrentHashMap.newKeySet();

    @Test
    void repliesComeBackOnATemporaryQueue() throws Exception {
        assertEachRequestGetsItsReply(endpoint(queue));

        assertEquals(1, replyAddresses.size());
        assertInstanceOf(TemporaryQueue.class, replyAddresses.iterator().next());
    }

    /** Camel takes a named reply queue to be shared, and selects the correlation ids that it waits for. */
    @Test
    void repliesAreSelectedFromAFixedQueue() throws Exception {
        send(connect().session(), queue("replies"), "for another application");

        assertEachRequestGetsItsReply(endpoint(queue) + "?replyTo=" + queue("replies").getPhysicalName());

        assertEquals(Set.of(queue("replies")), replyAddresses);
        assertQueueHolds(queue("replies"), List.of("for another application"));
    }

    private void assertEachRequestGetsItsReply(String target) throws Exception {
        ProducerTemplate template = startRoutes(routes -> routes.from(endpoint(queue))
            .process(exchange -> replyAddresses.add(exchange.getIn().getHeader("JMSReplyTo", Destination.class)))
            .transform().simple("re: ${body}"));
        List<String> requests = numbered(REQUESTS);

        List<? extends Future<String>> replies = requests.stream()
            .map(text -> template.asyncRequestBody(target, text, String.class))
            .toList();

        for (int index = 0; index < REQUESTS; index++) {
            String reply = replies.get(index).get(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS);
            assertEquals("re: " + requests.get(index), reply);
        }
    }
}
