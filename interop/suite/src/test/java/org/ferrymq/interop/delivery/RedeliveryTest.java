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

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the next consumer sees after one goes away with messages in flight. */
class RedeliveryTest extends JmsTest {
    private Client leaving;
    private MessageConsumer consumer;

    @BeforeEach
    void readTwoOfFourPrefetchedMessages() throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        leaving = connect();
        consumer = leaving.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);
        awaitPrefetched(consumer, 4);
        receiveTexts(consumer, 2);
    }

    @Test
    void closingTheConnectionMarksOnlyWhatWasRead() throws Exception {
        leaving.close();

        assertDeliveryCounts(2, 2, 1, 1);
    }

    @Test
    @ClassicClientOnly
    void closingTheConsumerMarksOnlyWhatWasRead() throws Exception {
        consumer.close();
        leaving.roundTrip();

        assertDeliveryCounts(2, 2, 1, 1);
    }

    @Test
    @NotOnArtemis
    void aBrokenSocketMarksEverythingInFlight() throws Exception {
        breakSocket(leaving);

        assertDeliveryCounts(2, 2, 2, 2);
    }

    @Test
    void readingANewerMessageElsewhereInTheSessionMarksNothing() throws Exception {
        leaving.close();
        Session session = connect().session();
        awaitPrefetched(session.createConsumer(queue), 4);
        send(session, queue("other"), "newer");
        assertEquals("newer", receiveText(session.createConsumer(queue("other"))));

        session.close();

        assertDeliveryCounts(2, 2, 1, 1);
    }

    @Test
    void aConsumerThatReadsNothingMarksNothing() throws Exception {
        leaving.close();
        Client idle = connect();
        awaitPrefetched(idle.consumer(queue), 4);

        idle.close();

        assertDeliveryCounts(2, 2, 1, 1);
    }

    @Test
    @NotOnArtemis
    void eachLostConsumerRaisesTheCount() throws Exception {
        breakSocket(leaving);
        Client second = connect();
        awaitPrefetched(second.consumer(queue), 4);

        breakSocket(second);

        assertDeliveryCounts(3, 3, 3, 3);
    }

    /** Also shows that the returned messages keep their order and come before a newer one. */
    private void assertDeliveryCounts(int... counts) throws Exception {
        send(connect().session(), queue, "newer");
        MessageConsumer next = connect().consumer(queue);
        for (int index = 0; index < counts.length; index++) {
            Message message = receive(next);
            assertEquals("m" + index, text(message));
            assertEquals(counts[index], message.getIntProperty("JMSXDeliveryCount"), "deliveries of m" + index);
            assertEquals(counts[index] > 1, message.getJMSRedelivered());
        }
        assertEquals("newer", receiveText(next));
    }
}
