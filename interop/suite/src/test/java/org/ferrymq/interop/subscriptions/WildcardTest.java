package org.ferrymq.interop.subscriptions;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One subscriber to many topics, by wildcard or by list. */
class WildcardTest extends InteropTest {
    private static final List<String> TOPICS = List.of("a", "a.b", "a.c", "a.b.c", "ab", "b.b");

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        a.>       | a a.b a.c a.b.c
        a.*       | a.b a.c
        *.b       | a.b b.b
        a.*.c     | a.b.c
        *         | a ab
        >         | a a.b a.c a.b.c ab b.b
        a.b,b.b   | a.b b.b
        a.*,ab    | a.b a.c ab
        a.*,*.b   | a.b a.c b.b
        """)
    void aSubscriberGetsOneCopyFromEachMatchingTopicOldOrNew(String names, String matches) throws Exception {
        Session session = connect().session();
        send(session, topicNamed("a.b"), "creates one of the topics beforehand");
        MessageConsumer subscriber = connect().consumer(topicNamed(names));

        for (String name : TOPICS) {
            send(session, topicNamed(name), name);
        }

        for (String name : matches.split(" ")) {
            Message message = receive(subscriber);
            assertEquals(name, text(message));
            assertEquals(topicNamed(name), message.getJMSDestination());
        }
        assertNothingMore(subscriber, topicNamed(matches.split(" ")[0]));
    }

    @Test
    void aTopicWildcardMatchesNoQueue() throws Exception {
        MessageConsumer subscriber = connect().consumer(topicNamed(">"));

        send(connect().session(), new ActiveMQQueue(topicNamed("a").getTopicName()), "for the queue");

        assertNothingMore(subscriber, topicNamed("a"));
    }

    /** Puts this test's name in front of each name in the list. */
    private Topic topicNamed(String names) {
        String prefix = topic.getPhysicalName() + ".";
        return new ActiveMQTopic(prefix + names.replace(",", "," + prefix));
    }
}
