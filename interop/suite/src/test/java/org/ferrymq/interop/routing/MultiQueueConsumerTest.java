package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.prefetched;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One consumer that reads several queues, named by a wildcard or by a list. */
class MultiQueueConsumerTest extends InteropTest {
    private Queue first;
    private Queue second;

    enum Naming { WILDCARD, LIST }

    @BeforeEach
    void nameQueues() {
        first = new ActiveMQQueue(queue.getPhysicalName() + ".first");
        second = new ActiveMQQueue(queue.getPhysicalName() + ".second");
    }

    @ParameterizedTest
    @EnumSource
    void eachQueueKeepsItsOrderAndIsNamedInItsMessages(Naming naming) throws Exception {
        Session session = connect().session();
        sendAll(session, first, numbered(3));
        MessageConsumer consumer = connect().consumer(both(naming, ""));
        sendAll(session, second, numbered(3, 6));

        Map<Destination, List<String>> received = new HashMap<>();
        for (int count = 0; count < 6; count++) {
            Message message = receive(consumer);
            received.computeIfAbsent(message.getJMSDestination(), key -> new ArrayList<>()).add(text(message));
        }

        assertEquals(Map.of(first, numbered(3), second, numbered(3, 6)), received);
        consumer.close();
        assertBothHold(List.of(), List.of());
    }

    @ParameterizedTest
    @EnumSource
    void theQueuesShareOnePrefetch(Naming naming) throws Exception {
        Client client = connect();
        MessageConsumer consumer = client.consumer(both(naming, "?consumer.prefetchSize=3"));
        Session session = connect().session();

        sendAll(session, first, numbered(2));
        sendAll(session, second, numbered(2, 10));

        awaitPrefetched(consumer, 3);
        client.roundTrip();
        assertEquals(3, prefetched(consumer));
        assertEquals(Set.copyOf(numbered(10)), Set.copyOf(receiveTexts(consumer, 10)));
    }

    @ParameterizedTest
    @EnumSource
    void aPullTakesOneMessageFromWhicheverQueueHasOne(Naming naming) throws Exception {
        MessageConsumer consumer = connect().consumer(both(naming, "?consumer.prefetchSize=0"));
        Session session = connect().session();
        assertNull(consumer.receiveNoWait());

        send(session, second, "m0");
        assertEquals("m0", receiveText(consumer));
        send(session, first, "m1", "m2");
        assertEquals("m1", receiveText(consumer));

        assertQueueHolds(first, List.of("m2"));
    }

    @ParameterizedTest
    @EnumSource
    void oneAcknowledgementCoversWhatWasReadFromEveryQueue(Naming naming) throws Exception {
        Session session = connect().session(Session.CLIENT_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(both(naming, ""));
        deliver(first, "m0", consumer);
        deliver(second, "m1", consumer);
        deliver(first, "m2", consumer).acknowledge();
        deliver(second, "m3", consumer);

        session.close();

        assertBothHold(List.of(), List.of("m3"));
    }

    @ParameterizedTest
    @EnumSource
    void aRollbackRedeliversFromEveryQueueAndACommitConsumes(Naming naming) throws Exception {
        Session session = connect().transactedSession();
        MessageConsumer consumer = session.createConsumer(both(naming, ""));
        deliver(first, "m0", consumer);
        deliver(second, "m1", consumer);

        session.rollback();

        for (String expected : numbered(2)) {
            Message again = receive(consumer);
            assertEquals(expected, text(again));
            assertTrue(again.getJMSRedelivered());
        }
        session.commit();
        session.close();
        assertBothHold(List.of(), List.of());
    }

    @ParameterizedTest
    @EnumSource
    void aLostConsumersMessagesReturnToTheirOwnQueues(Naming naming) throws Exception {
        Client client = connectWithClientId();
        MessageConsumer consumer = client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(both(naming, ""));
        deliver(first, "m0", consumer);
        deliver(second, "m1", consumer);

        breakSocket(client);

        for (Map.Entry<Queue, String> each : Map.of(first, "m0", second, "m1").entrySet()) {
            Message again = receive(connect().consumer(each.getKey()));
            assertEquals(each.getValue(), text(again));
            assertTrue(again.getJMSRedelivered());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aSelectorAppliesToEveryQueue(Naming naming) throws Exception {
        Session session = connect().session();
        for (Queue each : List.of(first, second)) {
            sendWith(session, each, "left", "wanted", false);
            sendWith(session, each, "taken", "wanted", true);
        }

        try (MessageConsumer consumer = session.createConsumer(both(naming, ""), "wanted")) {
            assertEquals(List.of("taken", "taken"), receiveTexts(consumer, 2));
        }

        assertBothHold(List.of("left"), List.of("left"));
    }

    @ParameterizedTest
    @EnumSource
    void aBrowserSeesEveryQueueAndTakesNothing(Naming naming) throws Exception {
        Session session = connect().session();
        sendAll(session, first, numbered(2));
        sendAll(session, second, numbered(2, 4));

        List<String> seen = browse(session, both(naming, ""), null);

        assertEquals(numbered(4), seen.stream().sorted().toList());
        assertBothHold(numbered(2), numbered(2, 4));
    }

    @Test
    @FerryMqOnly
    void oneAcknowledgementConsumesBothCopiesOfAMessageSentToTheList() throws Exception {
        Queue list = both(Naming.LIST, "");
        Client client = connect();
        MessageConsumer consumer = client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(list);
        send(connect().session(), list, "twice");
        Message one = receive(consumer);
        Message other = receive(consumer);
        assertEquals(Set.of(first, second), Set.of(one.getJMSDestination(), other.getJMSDestination()));

        other.acknowledge();

        client.roundTrip();
        client.close();
        assertBothHold(List.of(), List.of());
        assertEquals(List.of(), client.errors());
    }

    private Queue both(Naming naming, String options) throws JMSException {
        String name = switch (naming) {
            case WILDCARD -> queue.getPhysicalName() + ".*";
            case LIST -> first.getQueueName() + "," + second.getQueueName();
        };
        return new ActiveMQQueue(name + options);
    }

    private Message deliver(Queue through, String body, MessageConsumer consumer) throws Exception {
        send(connect().session(), through, body);
        Message message = receive(consumer);
        assertEquals(body, text(message));
        return message;
    }

    private void assertBothHold(List<String> inFirst, List<String> inSecond) throws Exception {
        assertQueueHolds(first, inFirst);
        assertQueueHolds(second, inSecond);
    }
}
