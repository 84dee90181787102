package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.stream.Stream;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import org.apache.activemq.TransactionContext;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.XATransactionId;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What is not built yet is refused in so many words, has no effect, and leaves the connection usable. */
@FerryMqOnly
class UnsupportedFeatureTest extends InteropTest {
    private Client client;
    private Session session;

    interface Use {
        void attempt(Session session) throws JMSException;
    }

    static Stream<Named<Use>> uses() {
        return Stream.of(
            named("wildcard queue consumer", consumeQueue("unsupported.*")),
            named("wildcard queue send", session -> send(session, new ActiveMQQueue("unsupported.>"), "refused")),
            named("wildcard topic send", session -> send(session, new ActiveMQTopic("unsupported.*"), "refused")),
            named("composite queue consumer", consumeQueue("unsupported.a,unsupported.b")),
            named("retroactive consumer", consumeTopic("unsupported?consumer.retroactive=true")),
            named("connection advisories", consumeTopic("ActiveMQ.Advisory.Connection")),
            named("consumer advisories", consumeTopic("ActiveMQ.Advisory.Consumer.Queue.unsupported")));
    }

    static Stream<Arguments> properties() {
        return Stream.of(
            arguments("AMQ_SCHEDULED_DELAY", 60_000L),
            arguments("AMQ_SCHEDULED_PERIOD", 60_000L),
            arguments("AMQ_SCHEDULED_REPEAT", 2),
            arguments("AMQ_SCHEDULED_CRON", "0 * * * *"));
    }

    @BeforeEach
    void openASession() throws Exception {
        client = connect();
        session = client.session();
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("uses")
    void aFeatureIsRefused(Use use) throws Exception {
        assertRefusedAndUsable(assertThrows(JMSException.class, () -> use.attempt(session)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("properties")
    void aSynchronousSendIsRefused(String property, Object value) throws Exception {
        assertRefusedAndUsable(
            assertThrows(JMSException.class, () -> sendScheduled(session, DeliveryMode.PERSISTENT, property, value)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("properties")
    void anAsynchronousSendIsRefusedThroughTheExceptionListener(String property, Object value) throws Exception {
        sendScheduled(session, DeliveryMode.NON_PERSISTENT, property, value);

        assertRefusedAndUsable(client.awaitError());
    }

    @Test
    void aRefusedSendFailsItsWholeTransaction() throws Exception {
        Session transacted = client.transactedSession();
        send(transacted, queue, "goes down with it");
        sendScheduled(transacted, DeliveryMode.PERSISTENT, "AMQ_SCHEDULED_DELAY", 60_000L);

        assertThrows(JMSException.class, transacted::commit);

        assertRefusedAndUsable(client.awaitError());
    }

    /** XAResource can throw only XAException, into which the client copies the broker's text. */
    @Test
    void xaIsRefused() throws Exception {
        XAResource resource = new TransactionContext(client.connection());
        XATransactionId xid = new XATransactionId();
        xid.setGlobalTransactionId(new byte[] {1});
        xid.setBranchQualifier(new byte[] {2});

        assertRefusedAndUsable(assertThrows(XAException.class, () -> resource.recover(XAResource.TMSTARTRSCAN)));
        // The client does not wait for an answer to a start.
        resource.start(xid, XAResource.TMNOFLAGS);
        assertRefusedAndUsable(client.awaitError());
        assertRefusedAndUsable(assertThrows(XAException.class, () -> resource.end(xid, XAResource.TMSUCCESS)));
    }

    private void sendScheduled(Session through, int deliveryMode, String property, Object value)
            throws JMSException {
        Message message = through.createTextMessage("refused");
        message.setObjectProperty(property, value);
        through.createProducer(queue).send(message, deliveryMode, Message.DEFAULT_PRIORITY, 0);
    }

    private void assertRefusedAndUsable(Exception refusal) throws JMSException {
        assertTrue(String.valueOf(refusal.getMessage()).contains("not supported yet"), refusal::toString);
        send(session, queue, "still usable");
        try (MessageConsumer consumer = session.createConsumer(queue)) {
            assertEquals("still usable", receiveText(consumer));
        }
        assertEquals(List.of(), client.errors());
    }

    private static Use consumeQueue(String name) {
        return session -> session.createConsumer(session.createQueue(name));
    }

    private static Use consumeTopic(String name) {
        return session -> session.createConsumer(session.createTopic(name));
    }
}
