package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import java.util.List;
import javax.transaction.xa.XAException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What committing and rolling back do to the sends and receives of a branch. */
class XaOutcomeTest extends XaTest {
    @ParameterizedTest
    @EnumSource
    void persistentSendsAndReceivesShareTheOutcome(Outcome outcome) throws Exception {
        assertMovedOrLeft(outcome, DeliveryMode.PERSISTENT);
    }

    @ParameterizedTest
    @EnumSource
    void nonPersistentSendsAndReceivesShareTheOutcome(Outcome outcome) throws Exception {
        assertMovedOrLeft(outcome, DeliveryMode.NON_PERSISTENT);
    }

    @ParameterizedTest
    @EnumSource
    void aBranchReceivesMoreThanItsConsumerPrefetches(Outcome outcome) throws Exception {
        sendAll(connect().session(), queue, numbered(12));
        XaClient client = connectXa("jms.prefetchPolicy.all=2");
        MessageConsumer consumer = client.consumer(queue);
        client.work(xid, () -> assertEquals(numbered(10), receiveTexts(consumer, 10)));

        outcome.apply(client, xid);
        client.close();

        assertQueueHolds(queue, numbered(outcome.commits() ? 10 : 0, 12));
    }

    @ParameterizedTest
    @EnumSource
    void aBranchOutlivesAConsumerThatClosesBeforeItEnds(Outcome outcome) throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        XaClient client = connectXa();
        client.work(xid, () -> {
            try (MessageConsumer consumer = client.consumer(queue)) {
                assertEquals(numbered(2), receiveTexts(consumer, 2));
            }
        });

        outcome.apply(client, xid);

        assertQueueHolds(queue, numbered(outcome.commits() ? 2 : 0, 4));
    }

    /** Only in this order does the client remove the consumer while the branch still holds its acknowledgements. */
    @ParameterizedTest
    @EnumSource
    void aBranchOutlivesAConsumerThatClosesAfterItEnds(Outcome outcome) throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue);
        client.work(xid, () -> assertEquals(numbered(2), receiveTexts(consumer, 2)));
        consumer.close();

        outcome.apply(client, xid);

        assertQueueHolds(queue, numbered(outcome.commits() ? 2 : 0, 4));
    }

    @ParameterizedTest
    @EnumSource
    void aBranchOutlivesItsSession(Outcome outcome) throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        XaClient client = connectXa();
        client.work(xid, () -> {
            assertEquals(numbered(2), receiveTexts(client.consumer(queue), 2));
            send(client.session(), queue("out"), "sent");
            client.session().close();
        });

        outcome.apply(client, xid);

        assertQueueHolds(queue, numbered(outcome.commits() ? 2 : 0, 4));
        assertQueueHolds(queue("out"), outcome.commits() ? List.of("sent") : List.of());
    }

    @Test
    void closingTheConnectionRollsBackAnUnpreparedBranch() throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        XaClient client = connectXa();
        client.work(xid, () -> {
            assertEquals(numbered(2), receiveTexts(client.consumer(queue), 2));
            send(client.session(), queue("out"), "discarded");
        });

        client.close();

        assertXaError(XAException.XAER_NOTA, () -> connectXa().resource().commit(xid, true));
        assertQueueHolds(queue, numbered(3));
        assertQueueHolds(queue("out"), List.of());
    }

    private void assertMovedOrLeft(Outcome outcome, int deliveryMode) throws Exception {
        sendAll(connect().session(), queue, deliveryMode, numbered(5));
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue);
        client.work(xid, () -> sendAll(client.session(), queue("out"), deliveryMode, receiveTexts(consumer, 3)));
        assertQueueHolds(queue("out"), List.of());

        outcome.apply(client, xid);
        client.close();

        assertFalse(isPrepared(xid));
        assertQueueHolds(queue, numbered(outcome.commits() ? 3 : 0, 5));
        assertQueueHolds(queue("out"), numbered(outcome.commits() ? 3 : 0));
    }
}
