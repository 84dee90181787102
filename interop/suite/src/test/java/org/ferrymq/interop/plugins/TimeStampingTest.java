package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.time.Duration;
import java.time.Instant;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.MessageId;
import org.apache.activemq.command.ProducerId;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;

/** timeStampingBrokerPlugin, with senders whose clocks are wrong. */
class TimeStampingTest extends PluginTest {
    private static final long MINUTE = Duration.ofMinutes(1).toMillis();
    private static final long DAY = Duration.ofDays(1).toMillis();

    private final long start = System.currentTimeMillis();

    @Test
    void theBrokersClockReplacesTheSendersAndTheTimeToLiveIsKept() throws Exception {
        use(Chain.SELECTIVE);

        assertRestamped(MINUTE, relay(start - DAY, start - DAY + MINUTE));
        assertRestamped(MINUTE, relay(start + DAY, start + DAY + MINUTE));
    }

    @Test
    void aMessageWithoutATimeToLiveGetsTheOverride() throws Exception {
        use(Chain.SELECTIVE);

        assertRestamped(10 * MINUTE, relay(start - DAY, 0));
    }

    @Test
    void theCeilingCutsALongerTimeToLive() throws Exception {
        use(Chain.SELECTIVE);

        assertRestamped(60 * MINUTE, relay(start, start + DAY));
    }

    @Test
    void theCeilingCutsTheOverrideToo() throws Exception {
        use(Chain.SWEEPING);

        assertRestamped(60 * MINUTE, relay(start, 0));
    }

    @Test
    void aMessageWithoutATimestampIsLeftAlone() throws Exception {
        use(Chain.SELECTIVE);

        Message message = relay(0, 0);

        assertEquals(0, message.getJMSTimestamp());
        assertEquals(0, message.getJMSExpiration());
    }

    @Test
    void aDeadLetterDoesNotGetTheOverride() throws Exception {
        use(Chain.SELECTIVE);

        poison(connectImpatient(), queue, 1);

        assertEquals(0, receive(deadLetters()).getJMSExpiration());
    }

    @Test
    void futureOnlyNeverBringsAnExpiryForward() throws Exception {
        use(Chain.NO_FALLBACK);

        assertRestamped(MINUTE, relay(start - DAY, start - DAY + MINUTE));
        Message ahead = relay(start + DAY, start + DAY + MINUTE);
        assertEquals(start + DAY, ahead.getJMSTimestamp());
        assertEquals(start + DAY + MINUTE, ahead.getJMSExpiration());
    }

    @Test
    void futureOnlyStillRestampsAMessageThatNeverExpires() throws Exception {
        use(Chain.NO_FALLBACK);

        Message message = relay(start + DAY, 0);

        assertStampedNow(message);
        assertEquals(0, message.getJMSExpiration());
    }

    private void assertRestamped(long timeToLive, Message message) throws JMSException {
        assertStampedNow(message);
        assertEquals(timeToLive, message.getJMSExpiration() - message.getJMSTimestamp());
    }

    private void assertStampedNow(Message message) throws JMSException {
        long stamp = message.getJMSTimestamp();
        assertTrue(start <= stamp && stamp <= System.currentTimeMillis(), "stamped at " + Instant.ofEpochMilli(stamp));
    }

    /** Sends a message and receives it. It goes out as a packet, since a producer would set both times itself. */
    private Message relay(long timestamp, long expiration) throws Exception {
        try (Client client = connect()) {
            // An ordinary send shows the producer's id.
            ActiveMQMessage probe = new ActiveMQMessage();
            client.session().createProducer(null).send(topic, probe);
            ProducerId producer = probe.getMessageId().getProducerId();
            ActiveMQMessage message = new ActiveMQMessage();
            message.setProducerId(producer);
            message.setMessageId(new MessageId(producer, 2));
            message.setDestination(queue);
            message.setTimestamp(timestamp);
            message.setExpiration(expiration);
            client.connection().syncSendPacket(message);
            return receive(client.consumer(queue));
        }
    }
}
