package org.ferrymq.interop.subscriptions;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One subscriber to many topics, by wildcard or by list. */
class WildcardTest extends JmsTest {
    private static final List<String> TOPICS = List.of("a", "a.b", "a.c", "a.b.c", "ab", "b.b");

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        a.>       | a a.b a.c a.b.c
        a.*       | a.b a.c
        *.b       | a.b b.b
        a.*.c     | a.b.c
        *         | a ab
        >         | a a.b a.c a.b.c ab b.b
        """)
    void aSubscriberGetsOneCopyFromEachMatchingTopicOldOrNew(String names, String matches) throws Exception {
        assertGetsOneCopyOfEach(names, matches);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        a.b,b.b   | a.b b.b
        a.*,ab    | a.b a.c ab
        a.*,*.b   | a.b a.c b.b
        """)
    @NotOnArtemis
    @NotWithCore("a comma is part of an address")
    void aListNamesSeveralTopics(String names, String matches) throws Exception {
        assertGetsOneCopyOfEach(names, matches);
    }

    private void assertGetsOneCopyOfEach(String names, String matches) throws Exception {
        Session session = connect().session();
        send(session, ownTopic("a.b"), "creates one of the topics beforehand");
        MessageConsumer subscriber = connect().consumer(ownTopic(names));

        for (String name : TOPICS) {
            send(session, ownTopic(name), name);
        }

        for (String name : matches.split(" ")) {
            Message message = receive(subscriber);
            assertEquals(name, text(message));
            assertEquals(ownTopic(name), message.getJMSDestination());
        }
        assertNothingMore(subscriber, ownTopic(matches.split(" ")[0]));
    }

    @Test
    @NotWithCore("the client refuses a name that the broker has with the other routing type")
    void aTopicWildcardMatchesNoQueue() throws Exception {
        MessageConsumer subscriber = connect().consumer(ownTopic(">"));

        send(connect().session(), queueNamed(ownTopic("a").getTopicName()), "for the queue");

        assertNothingMore(subscriber, ownTopic("a"));
    }

    /** Puts this test's name in front of each name in the list. */
    private Topic ownTopic(String names) throws JMSException {
        String prefix = topic.getTopicName() + ".";
        return topicNamed(prefix + names.replace(",", "," + prefix));
    }
}
