package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;

/** discardingDLQBrokerPlugin. */
class DiscardingTest extends PluginTest {
    @Test
    void byDefaultEveryDeadLetterIsDropped() throws Exception {
        use(Chain.SWEEPING);

        poison(connectImpatient(), queueUnder("never"), 1);

        assertNoDeadLetter();
        assertQueueHolds(queueUnder("never"), List.of());
    }

    @Test
    void dropOnlyDropsWhereAPatternMatchesTheWholeName() throws Exception {
        use(Chain.SELECTIVE);
        Client client = connectImpatient();

        poison(client, new ActiveMQQueue("drop.abc"), 1);
        assertNoDeadLetter();

        poison(client, new ActiveMQQueue("drop.abcd"), 1);
        assertEquals("poison", receiveText(deadLetters()));
    }

    @Test
    void thoseOfTemporaryDestinationsAreDroppedEvenWithoutDropAll() throws Exception {
        use(Chain.SELECTIVE);
        Client client = connectImpatient();

        poison(client, client.session().createTemporaryQueue(), 1);
        expire(client, client.session().createTemporaryTopic());

        assertNoDeadLetter();
    }

    @Test
    void thoseOfTemporaryQueuesCanBeKept() throws Exception {
        use(Chain.NO_FALLBACK);
        Client client = connect();

        expire(client, client.session().createTemporaryQueue());

        assertEquals("expired", receiveText(deadLetters()));
    }

    @Test
    void thoseOfTemporaryTopicsCanBeKept() throws Exception {
        use(Chain.NO_FALLBACK);
        Client client = connect();

        expire(client, client.session().createTemporaryTopic());

        assertEquals("expired", receiveText(deadLetters()));
    }

    /** RedeliveryPluginTest has the opposite order, in which the message does come back. */
    @Test
    void listedAfterTheRedeliveryPluginItDropsBeforeAnyRedelivery() throws Exception {
        use(Chain.SELECTIVE);

        poison(connectImpatient(), queueUnder("once.drop"), 1);

        assertNoRedelivery();
        assertNoDeadLetter();
        assertQueueHolds(queueUnder("once.drop"), List.of());
    }
}
