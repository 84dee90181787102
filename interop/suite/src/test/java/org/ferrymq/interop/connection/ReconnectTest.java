package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Failover;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A failover: client replays its state to a broker that has stayed up. */
class ReconnectTest extends InteropTest {
    @Test
    void aDurableSubscriberMissesNothingAndRepeatsNothing() throws Exception {
        Client client = connectWithFailover("jms.clientID=" + topic.getTopicName(), "jms.checkForDuplicates=false");
        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        Session session = connect().session();
        send(session, topic, "m0");
        assertEquals("m0", receiveText(subscriber));
        client.roundTrip();
        send(session, topic, "m1");
        awaitPrefetched(subscriber, 1);

        Failover.reconnect(client.connection());

        send(session, topic, "m2");
        assertEquals(numbered(1, 3), receiveTexts(subscriber, 2));
        assertNothingMore(subscriber, topic);
    }

    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void aLocalTransactionsSendsStayTogether(boolean commit) throws Exception {
        Client client = connectWithFailover();
        Session session = client.transactedSession();
        send(session, queue, "m0");
        client.roundTrip();

        Failover.reconnect(client.connection());

        send(session, queue, "m1");
        if (commit) {
            session.commit();
        } else {
            session.rollback();
        }
        assertQueueHolds(queue, numbered(commit ? 2 : 0));
    }

    private Client connectWithFailover(String... options) throws Exception {
        return connectTo(Failover.url(broker().url()), options);
    }
}
