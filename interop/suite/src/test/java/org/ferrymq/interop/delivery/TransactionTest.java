package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Local transactions on queues. */
class TransactionTest extends JmsTest {
    /** The ways in which a transaction can end without a word about it. */
    enum Departure { CLOSE_SESSION, CLOSE_CONNECTION, BREAK_SOCKET }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void sendsAreInvisibleUntilCommitted(int deliveryMode) throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Client sender = connect();
        Session session = sender.transactedSession();
        sendAll(session, queue, deliveryMode, numbered(3));
        sender.roundTrip();
        assertNothingMore(consumer, queue);

        session.commit();

        assertEquals(numbered(3), receiveTexts(consumer, 3));
    }

    @Test
    void rollbackDiscardsSendsAndTheSessionCarriesOn() throws Exception {
        Session session = connect().transactedSession();

        send(session, queue, "discarded");
        session.rollback();
        send(session, queue, "kept");
        session.commit();

        assertQueueHolds(queue, List.of("kept"));
    }

    @Test
    void transactionsOnOneConnectionAreIndependent() throws Exception {
        Client client = connect();
        Session first = client.transactedSession();
        Session second = client.transactedSession();
        send(first, queue, "discarded");
        send(second, queue, "kept");

        second.commit();
        first.rollback();

        assertQueueHolds(queue, List.of("kept"));
    }

    @Test
    void rolledBackReceivesComeAgainOnceAndInOrder() throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        Client client = connect();
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        receiveTexts(consumer, 2);

        session.rollback();

        for (int index = 0; index < 4; index++) {
            Message message = receive(consumer);
            assertEquals("m" + index, text(message));
            assertEquals(index < 2, message.getJMSRedelivered());
        }
        session.commit();
        client.close();
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aReceiveAndASendCommitTogether() throws Exception {
        sendAll(connect().session(), queue, numbered(2));
        Client client = connect();
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        MessageProducer producer = session.createProducer(queue("out"));

        producer.send(receive(consumer));
        session.commit();
        producer.send(receive(consumer));
        session.rollback();
        client.close();

        assertQueueHolds(queue, List.of("m1"));
        assertQueueHolds(queue("out"), List.of("m0"));
    }

    @Test
    void aReceiveCommitsAfterItsConsumerHasClosed() throws Exception {
        sendAll(connect().session(), queue, numbered(2));
        Client client = connect();
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        receive(consumer);

        consumer.close();
        session.commit();
        client.close();

        assertQueueHolds(queue, List.of("m1"));
    }

    @ParameterizedTest
    @EnumSource
    void leavingRollsBackSendsAndReceives(Departure departure) throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        Client client = connect();
        Session session = client.transactedSession();
        receiveTexts(session.createConsumer(queue), 2);
        send(session, queue("out"), "never committed");

        switch (departure) {
            case CLOSE_SESSION -> {
                session.close();
                client.roundTrip();
            }
            case CLOSE_CONNECTION -> client.close();
            case BREAK_SOCKET -> breakSocket(client);
        }

        assertQueueHolds(queue, numbered(3));
        assertQueueHolds(queue("out"), List.of());
    }

    @Test
    void aTransactionOfTensOfMebibytesCommitsWhole() throws Exception {
        Backlog backlog = Backlog.ofMebibytes(40);
        Session session = connect().transactedSession();

        backlog.sendTo(session, queue);
        session.commit();

        MessageConsumer consumer = connect().consumer(queue);
        backlog.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }
}
