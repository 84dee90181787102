package org.ferrymq.interop.plugins;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.junit.jupiter.api.Test;

/** redeliveryPlugin: the broker schedules a message again after the client has given it up. */
class RedeliveryPluginTest extends PluginTest {
    @Test
    void aMessageComesBackUntilItsRedeliveriesAreUsedUpAndIsThenDeadLettered() throws Exception {
        use(Chain.SELECTIVE);

        List<Message> deliveries = poison(connectImpatient(), queueUnder("once"), 2);

        Message again = deliveries.get(1);
        assertEquals("poison", text(again));
        assertEquals(deliveries.get(0).getJMSMessageID(), again.getJMSMessageID());
        assertTrue(again.getJMSRedelivered());
        assertEquals(2, again.getIntProperty("JMSXDeliveryCount"));
        assertEquals(1000L, again.getObjectProperty("redeliveryDelay"));
        assertTrue(again.propertyExists(AMQ_SCHEDULED_ID));
        assertFalse(again.propertyExists(AMQ_SCHEDULED_DELAY));
        ActiveMQMessage dead = (ActiveMQMessage) receive(deadLetters());
        assertEquals(again.getJMSMessageID(), dead.getJMSMessageID());
        assertEquals(queueUnder("once"), dead.getOriginalDestination());
        assertEquals(1000L, dead.getObjectProperty("redeliveryDelay"));
    }

    @Test
    void theDelayBacksOffUpToItsMaximum() throws Exception {
        use(Chain.SELECTIVE);

        List<Message> deliveries = poison(connectImpatient(), queueUnder("backoff"), 4);

        assertEquals(List.of(1000L, 1250L, 1300L), delays(deliveries));
        assertEquals(4, deliveries.get(3).getIntProperty("JMSXDeliveryCount"));
        assertNoDeadLetter();
    }

    /** The list has the discarding plugin first, so that one sees only what this one gives up. */
    @Test
    void theDefaultEntryCoversOtherDestinationsAndItsFirstDelayIsTheInitialOne() throws Exception {
        use(Chain.SWEEPING);

        assertEquals(List.of(1100L, 1000L), delays(poison(connectImpatient(), queue, 3)));

        assertNoDeadLetter();
    }

    @Test
    void anEntryOverridesTheDefault() throws Exception {
        use(Chain.SWEEPING);

        poison(connectImpatient(), queueUnder("never"), 1);

        assertNoRedelivery();
    }

    @Test
    void withoutAPolicyTheMessageIsDeadLettered() throws Exception {
        use(Chain.SELECTIVE);

        poison(connectImpatient(), queue, 1);

        assertFalse(receive(deadLetters()).propertyExists("redeliveryDelay"));
    }

    @Test
    void withoutAPolicyOrAFallbackTheMessageIsDropped() throws Exception {
        use(Chain.NO_FALLBACK);

        poison(connectImpatient(), queue, 1);

        assertNoDeadLetter();
        assertNoRedelivery();
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aMessageWhoseRedeliveriesAreUsedUpCanBeDropped() throws Exception {
        use(Chain.NO_FALLBACK);

        poison(connectImpatient(), queueUnder("never"), 1);

        assertNoDeadLetter();
        assertNoRedelivery();
        assertQueueHolds(queueUnder("never"), List.of());
    }

    @Test
    void anExpiredMessageIsDeadLetteredWhateverThePluginSays() throws Exception {
        use(Chain.NO_FALLBACK);

        expire(connect(), queue);

        assertEquals("expired", receiveText(deadLetters()));
    }

    private static List<Object> delays(List<Message> deliveries) throws JMSException {
        List<Object> delays = new ArrayList<>();
        for (Message redelivery : deliveries.subList(1, deliveries.size())) {
            delays.add(redelivery.getObjectProperty("redeliveryDelay"));
        }
        return delays;
    }
}
