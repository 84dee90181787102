package org.ferrymq.interop.amqp.proton;

import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.qpid.protonj2.client.Delivery;
import org.apache.qpid.protonj2.client.Receiver;
import org.apache.qpid.protonj2.client.exceptions.ClientException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What each outcome does to a message and to its delivery count. */
class OutcomeTest extends ProtonTest {
    @BeforeEach
    void useTheBrokerWithArtemisDefaults() throws Exception {
        useTomlBroker();
    }

    @Test
    void onlyAFailedDeliveryCounts() throws Exception {
        enqueue("order");
        Receiver receiver = receiver(open(), address());

        nextWithCount(receiver, 0).release();
        nextWithCount(receiver, 0).modified(false, false);
        nextWithCount(receiver, 0).modified(true, false);
        nextWithCount(receiver, 1).release();
        nextWithCount(receiver, 1).modified(true, false);
        nextWithCount(receiver, 2).accept();
        receiver.close();

        assertQueueHolds(queue, List.of());
    }

    @Test
    void theLastFailedAttemptMakesADeadLetter() throws Exception {
        queue = queueNamed("limited." + address());
        var poison = enqueue("poison");
        Receiver receiver = receiver(open(), address());

        for (int failures = 0; failures < DELIVERY_ATTEMPTS; failures++) {
            nextWithCount(receiver, failures).release();
            nextWithCount(receiver, failures).modified(true, false);
        }

        assertEquals("poison", text(deadLetter(poison)));
        enqueue("healthy");
        assertEquals("healthy", take(receiver));
    }

    @Test
    void aRejectedMessageIsADeadLetterAtOnce() throws Exception {
        var poison = enqueue("poison");
        Receiver receiver = receiver(open(), address());

        next(receiver).reject("amqp:decode-error", "not an order");

        assertEquals("poison", text(deadLetter(poison)));
        enqueue("healthy");
        assertEquals("healthy", take(receiver));
    }

    @Test
    void aMessageThatIsUndeliverableHereWaitsForAnotherConsumer() throws Exception {
        enqueue("not here");
        Receiver choosy = receiver(open(), address());

        next(choosy).modified(true, true);

        enqueue("welcome");
        assertEquals("welcome", take(choosy));
        assertEquals("not here", nextWithCount(receiver(open(), address()), 1).message().body());
    }

    @Test
    void whatAClosedLinkLeavesUnsettledDoesNotCount() throws Exception {
        enqueue("order");
        Receiver leaving = receiver(open(), address());
        next(leaving);

        // Its default outcome is a failed delivery, but that would mark every message that was only prefetched.
        leaving.close();

        nextWithCount(receiver(open(), address()), 0);
    }

    private static Delivery nextWithCount(Receiver receiver, int failures) throws ClientException {
        Delivery delivery = next(receiver);
        assertEquals(failures, delivery.message().deliveryCount());
        return delivery;
    }
}
