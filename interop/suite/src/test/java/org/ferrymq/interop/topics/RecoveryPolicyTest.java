package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each subscriptionRecoveryPolicy keeps for a retroactive consumer. */
class RecoveryPolicyTest extends RecoveryTest {
    @ParameterizedTest(name = "{0} keeps {1}")
    @CsvSource({"count, 3", "last, 1", "long, 5", "none, 0", "default, 0"})
    void aPolicyKeepsTheNewestMessages(String policy, int kept) throws Exception {
        apply(policy);

        sendAll(connect().session(), topic, numbered(5));

        assertRecovers(numbered(5 - kept, 5), connect().consumer(retroactive()));
    }

    @Test
    void fixedSizedKeepsTheNewestThatFit() throws Exception {
        apply("sized");
        Session session = connect().session();

        for (String text : numbered(5)) {
            BytesMessage message = session.createBytesMessage();
            message.setStringProperty("name", text);
            message.writeBytes(new byte[100_000]);
            session.createProducer(topic).send(message);
        }

        MessageConsumer consumer = connect().consumer(retroactive());
        assertEquals("m3", receive(consumer).getStringProperty("name"));
        assertEquals("m4", receive(consumer).getStringProperty("name"));
        assertNothingMore(consumer, topic);
    }

    @Test
    void timedForgetsWhatIsOlderThanItsDuration() throws Exception {
        apply("brief");
        Client client = connect();
        Session session = client.session();

        send(session, topic, "old");

        Await.until("a new consumer no longer gets the old message", () -> {
            try (MessageConsumer consumer = session.createConsumer(retroactive())) {
                sendAll(session, topic, DeliveryMode.NON_PERSISTENT, List.of("new"));
                return "new".equals(receiveText(consumer));
            }
        });
    }

    @Test
    void nonPersistentMessagesAreKeptToo() throws Exception {
        apply("count");
        Client client = connect();

        sendAll(client.session(), topic, DeliveryMode.NON_PERSISTENT, numbered(2));

        assertRecovers(numbered(2), client.consumer(retroactive()));
    }

    @Test
    void onlyCommittedSendsAreKept() throws Exception {
        apply("count");
        Session session = connect().transactedSession();

        send(session, topic, "committed");
        session.commit();
        send(session, topic, "rolled back");
        session.rollback();

        assertRecovers(List.of("committed"), connect().consumer(retroactive()));
    }
}
