package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Non-durable subscriptions to a topic. */
class TopicTest extends JmsTest {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void everySubscriberGetsEveryMessageInOrder(int deliveryMode) throws Exception {
        Client withTwo = connect();
        List<MessageConsumer> subscribers = List.of(withTwo.consumer(topic), withTwo.consumer(topic),
            connect(PROVIDER.prefetch(4)).consumer(topic));

        sendAll(connect().session(), topic, deliveryMode, numbered(200));

        for (MessageConsumer subscriber : subscribers) {
            assertEquals(numbered(200), receiveTexts(subscriber, 200));
        }
    }

    @Test
    void aLateSubscriberSeesNothingEarlier() throws Exception {
        Session session = connect().session();
        send(session, topic, "before anyone");
        MessageConsumer early = connect().consumer(topic);
        send(session, topic, "before the late one");

        assertNothingMore(connect().consumer(topic), topic);
        assertEquals("before the late one", receiveText(early));
    }

    @Test
    void whatASubscriberLeavesUnreadIsGone() throws Exception {
        MessageConsumer leaving = connect().consumer(topic);
        send(connect().session(), topic, "unread");
        awaitPrefetched(leaving, 1);

        leaving.close();

        assertNothingMore(connect().consumer(topic), topic);
    }

    @Test
    void subscribersSeeOnlyWhatIsCommitted() throws Exception {
        MessageConsumer subscriber = connect().consumer(topic);
        Client publisher = connect();
        Session session = publisher.transactedSession();
        send(session, topic, "rolled back");
        session.rollback();
        sendAll(session, topic, numbered(3));
        publisher.roundTrip();
        assertNothingMore(subscriber, topic);

        session.commit();

        assertEquals(numbered(3), receiveTexts(subscriber, 3));
    }

    @Test
    void aTransactedSubscriberGetsARolledBackMessageOnceMore() throws Exception {
        Session session = connect().transactedSession();
        MessageConsumer subscriber = session.createConsumer(topic);
        send(connect().session(), topic, "news");
        receive(subscriber);

        session.rollback();

        Message again = receive(subscriber);
        assertEquals("news", text(again));
        assertTrue(again.getJMSRedelivered());
        session.commit();
        assertNothingMore(subscriber, topic);
    }
}
