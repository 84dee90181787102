package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which destinations a queue consumer's wildcard or list stands for. */
class QueueMatchingTest extends InteropTest {
    private static final List<String> NAMES = List.of("A", "A.b", "A.b.c", "A.x.c", "Ab", "B.b");

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', value = {"A.* | A.b", "A.> | A A.b A.b.c A.x.c", "A.*.c | A.b.c A.x.c"})
    void aWildcardReadsTheMatchingQueuesThatExist(String pattern, String matches) throws Exception {
        sendEachItsName();

        assertTakesOnly(matches, connect().consumer(below(pattern)));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', value = {"A.* | A.b", "A.> | A A.b A.b.c A.x.c", "A.*.c | A.b.c A.x.c"})
    void aWildcardReadsTheMatchingQueuesThatComeLater(String pattern, String matches) throws Exception {
        MessageConsumer consumer = connect().consumer(below(pattern));

        sendEachItsName();

        assertTakesOnly(matches, consumer);
    }

    @Test
    void aListMayHoldWildcardsAndOverlap() throws Exception {
        sendEachItsName();
        String list = below("A.*").getQueueName() + "," + below("*.b").getQueueName();

        assertTakesOnly("A.b B.b", connect().consumer(new ActiveMQQueue(list)));
    }

    @Test
    void aQueueWildcardMatchesNoTopic() throws Exception {
        MessageConsumer consumer = connect().consumer(below(">"));

        send(connect().session(), new ActiveMQTopic(below("A").getQueueName()), "published");

        assertNothingMore(consumer, below("A"));
    }

    @Test
    void aWildcardConsumerCompetesWithTheQueuesOwn() throws Exception {
        MessageConsumer own = connect().consumer(below("A"));
        MessageConsumer wildcard = connect().consumer(below("*"));

        sendAll(connect().session(), below("A"), numbered(10));

        Set<String> received = new HashSet<>(receiveTexts(own, 5));
        received.addAll(receiveTexts(wildcard, 5));
        assertEquals(Set.copyOf(numbered(10)), received);
    }

    @Test
    void aBrowserOfAWildcardThatMatchesNothingEnds() throws Exception {
        assertEquals(List.of(), browse(connect().session(), below(">"), null));
    }

    @Test
    void aListThatAlsoNamesATopicReadsItsQueues() throws Exception {
        String list = queue.getQueueName() + ",topic://" + topic.getTopicName();
        MessageConsumer consumer = connect().consumer(new ActiveMQQueue(list));
        Session session = connect().session();

        send(session, topic, "published");
        send(session, queue, "queued");

        assertEquals("queued", receiveText(consumer));
        assertNothingMore(consumer, queue);
    }

    private Queue below(String name) {
        return new ActiveMQQueue(queue.getPhysicalName() + "." + name);
    }

    private void sendEachItsName() throws Exception {
        Session session = connect().session();
        for (String name : NAMES) {
            send(session, below(name), name);
        }
    }

    private void assertTakesOnly(String matches, MessageConsumer consumer) throws Exception {
        List<String> expected = List.of(matches.split(" "));
        assertEquals(expected, receiveTexts(consumer, expected.size()).stream().sorted().toList());
        assertNothingMore(consumer, below(expected.get(0)));
        Session session = connect().session();
        for (String name : NAMES) {
            if (!expected.contains(name)) {
                assertEquals(name, receiveText(session.createConsumer(below(name))));
            }
        }
    }
}
