package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.util.List;
import javax.transaction.xa.Xid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** How messages are marked when a branch that received them rolls back. */
class XaRedeliveryTest extends XaTest {
    @ParameterizedTest
    @EnumSource(names = {"ROLLBACK", "ROLLBACK_AFTER_PREPARE"})
    void eachRollbackCountsOnceForTheSameConsumer(Outcome rollback) throws Exception {
        send(connect().session(), queue, "m0");
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue);

        for (int count : List.of(1, 2, 3)) {
            Xid attempt = newXid();
            client.work(attempt, () -> assertDelivery("m0", count, receive(consumer)));
            rollback.apply(client, attempt);
        }

        client.work(xid, () -> {
            assertDelivery("m0", 4, receive(consumer));
            assertNothingMore(consumer, queue);
        });
        Outcome.TWO_PHASE_COMMIT.apply(client, xid);
        client.close();
        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest(name = "{0}, closed before the end: {1}")
    @CsvSource({"ROLLBACK, true", "ROLLBACK, false", "ROLLBACK_AFTER_PREPARE, true", "ROLLBACK_AFTER_PREPARE, false"})
    void eachRollbackCountsOnceWhenEveryBranchHasANewConsumer(Outcome rollback, boolean closeEarly) throws Exception {
        sendAll(connect().session(), queue, numbered(2));
        XaClient client = connectXa();

        for (int count : List.of(1, 2, 3)) {
            Xid attempt = newXid();
            MessageConsumer consumer = client.consumer(queue);
            client.work(attempt, () -> {
                assertDelivery("m0", count, receive(consumer));
                if (closeEarly) {
                    consumer.close();
                }
            });
            consumer.close();
            rollback.apply(client, attempt);
        }

        MessageConsumer next = connect().consumer(queue);
        assertDelivery("m0", 4, receive(next));
        assertDelivery("m1", 1, receive(next));
    }

    @Test
    void aRollbackAfterTheConnectionHasClosedMarksOnlyWhatWasReceived() throws Exception {
        sendAll(connect().session(), queue, numbered(2));
        prepareReceives(xid, queue, numbered(1)).close();

        resolve(xid, false);

        MessageConsumer next = connect().consumer(queue);
        assertDelivery("m0", 2, receive(next));
        assertDelivery("m1", 1, receive(next));
    }

    private static void assertDelivery(String expected, int count, Message message) throws JMSException {
        assertEquals(expected, text(message));
        assertEquals(count, message.getIntProperty("JMSXDeliveryCount"));
        assertEquals(count > 1, message.getJMSRedelivered());
    }
}
