package org.ferrymq.interop.dispatch;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.prefetched;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Messages with the same JMSXGroupID go to one consumer, in order. */
class MessageGroupTest extends JmsTest {
    private Session session;

    @BeforeEach
    void openASession() throws Exception {
        session = connect().session();
    }

    @Test
    void groupsAreSpreadOverConsumersAndEachStaysWithOne() throws Exception {
        List<MessageConsumer> consumers = List.of(connect().consumer(queue), connect().consumer(queue));

        for (String text : numbered(5)) {
            for (String group : List.of("a", "b", "c")) {
                sendTo(group, text);
            }
        }

        Await.until("all are dispatched", () -> consumers.stream().mapToInt(Messages::prefetched).sum() == 15);
        for (MessageConsumer consumer : consumers) {
            Map<String, List<String>> groups = new HashMap<>();
            while (prefetched(consumer) > 0) {
                Message message = receive(consumer);
                List<String> texts = groups.computeIfAbsent(groupOf(message), group -> new ArrayList<>());
                assertMarkedIfFirst(texts.isEmpty(), message);
                texts.add(text(message));
            }
            assertFalse(groups.isEmpty(), "a consumer got no group");
            groups.values().forEach(texts -> assertEquals(numbered(5), texts));
        }
    }

    @Test
    @NotOnArtemis
    void aGroupWaitsForItsFullOwnerWhileOtherMessagesPass() throws Exception {
        MessageConsumer owner = connect(PROVIDER.prefetch(1)).consumer(queue);
        sendTo("a", "m0");
        awaitPrefetched(owner, 1);
        MessageConsumer other = connect().consumer(queue);

        sendTo("a", "m1");
        sendTo("a", "m2");
        sendTo("b", "another group");
        send(session, queue, "no group");

        assertEquals(List.of("another group", "no group"), receiveTexts(other, 2));
        assertEquals(numbered(3), receiveTexts(owner, 3));
    }

    @Test
    void aGroupMovesOnWhenItsOwnerLeaves() throws Exception {
        MessageConsumer owner = connect().consumer(queue);
        sendTo("a", "m0");
        assertNext(owner, "m0", true);
        MessageConsumer heir = connect().consumer(queue);
        sendTo("a", "m1");
        sendTo("a", "m2");
        awaitPrefetched(owner, 2);

        owner.close();

        assertNext(heir, "m1", true);
        assertNext(heir, "m2", false);
    }

    @Test
    @ClassicClientOnly
    void aSequenceOfMinusOneClosesTheGroup() throws Exception {
        MessageConsumer owner = connect().consumer(queue);
        sendTo("a", "first");
        assertNext(owner, "first", true);
        MessageConsumer preferred = connect().consumer(queueNamed(queue.getQueueName() + "?consumer.priority=5"));
        Message last = session.createTextMessage("last");
        last.setStringProperty("JMSXGroupID", "a");
        last.setIntProperty("JMSXGroupSeq", -1);

        session.createProducer(queue).send(last);

        assertNext(owner, "last", false);
        sendTo("a", "reopened");
        assertNext(preferred, "reopened", true);
    }

    @Test
    @NotOnArtemis
    @NotWithCore("a consumer gets its credit only after it has been created")
    void aNewGroupGoesToTheConsumerWithTheFewestGroups() throws Exception {
        MessageConsumer busy = connect().consumer(queue);
        for (String group : List.of("a", "b", "c")) {
            sendTo(group, group);
            assertNext(busy, group, true);
        }
        MessageConsumer newcomer = connect().consumer(queue);

        for (String group : List.of("d", "e", "f")) {
            sendTo(group, group);
            assertNext(newcomer, group, true);
        }
    }

    private void sendTo(String group, String text) throws JMSException {
        sendWith(session, queue, text, "JMSXGroupID", group);
    }

    private static void assertNext(MessageConsumer consumer, String expected, boolean first) throws JMSException {
        Message message = receive(consumer);
        assertEquals(expected, text(message));
        assertMarkedIfFirst(first, message);
    }

    private static String groupOf(Message message) throws JMSException {
        return message.getStringProperty("JMSXGroupID");
    }

    /** Only OpenWire has a field for the mark. */
    private static void assertMarkedIfFirst(boolean first, Message message) throws JMSException {
        if (message instanceof ActiveMQMessage) {
            assertEquals(first, message.getBooleanProperty("JMSXGroupFirstForConsumer"), "JMSXGroupFirstForConsumer");
        }
    }
}
