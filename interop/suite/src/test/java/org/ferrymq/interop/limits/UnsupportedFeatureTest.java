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
    private static final ActiveMQQueue QUEUE = new ActiveMQQueue("unsupported");
    private static final ActiveMQTopic TOPIC = new ActiveMQTopic("unsupported");

    private Client client;
    private Session session;

    interface Use {
        void attempt(Session session) throws JMSException;
    }

    static Stream<Named<Use>> uses() {
        return Stream.of(
            named("selector on a queue", session -> session.createConsumer(QUEUE, "colour = 'red'")),
            named("selector on a topic", session -> session.createConsumer(TOPIC, "colour = 'red'")),
            named("durable subscriber", session -> session.createDurableSubscriber(TOPIC, "news")),
            named("unsubscribe", session -> session.unsubscribe("news")),
            named("browser", session -> session.createBrowser(QUEUE).getEnumeration()),
            named("temporary queue", Session::createTemporaryQueue),
            named("temporary topic", Session::createTemporaryTopic),
            named("noLocal", session -> session.createConsumer(TOPIC, null, true)),
            named("wildcard queue consumer", consumeQueue("unsupported.*")),
            named("wildcard topic consumer", consumeTopic("unsupported.>")),
            named("wildcard send", session -> send(session, new ActiveMQQueue("unsupported.>"), "refused")),
            named("composite queue consumer", consumeQueue("unsupported.a,unsupported.b")),
            named("composite topic consumer", consumeTopic("unsupported.a,unsupported.b")),
            named("composite send", session -> send(session, new ActiveMQQueue("unsupported.a,b"), "refused")),
            named("exclusive consumer", consumeQueue("unsupported?consumer.exclusive=true")),
            named("consumer priority", consumeQueue("unsupported?consumer.priority=5")),
            named("retroactive consumer", consumeTopic("unsupported?consumer.retroactive=true")),
            named("virtual topic consumer", consumeQueue("Consumer.billing.VirtualTopic.orders")),
            named("connection advisories", consumeTopic("ActiveMQ.Advisory.Connection")),
            named("consumer advisories", consumeTopic("ActiveMQ.Advisory.Consumer.Queue.unsupported")));
    }

    static Stream<Arguments> properties() {
        return Stream.of(
            arguments("JMSXGroupID", "group"),
            arguments("AMQ_SCHEDULED_DELAY", 60_000L),
            arguments("AMQ_SCHEDULED_PERIOD", 60_000L),
            arguments("AMQ_SCHEDULED_REPEAT", 2),
            arguments("AMQ_SCHEDULED_CRON", "0 * * * *"));
    }

    @BeforeEach
    void connectWithAClientId() throws Exception {
        client = connect("jms.clientID=" + queue.getQueueName());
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
            assertThrows(JMSException.class, () -> sendWith(session, DeliveryMode.PERSISTENT, property, value)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("properties")
    void anAsynchronousSendIsRefusedThroughTheExceptionListener(String property, Object value) throws Exception {
        sendWith(session, DeliveryMode.NON_PERSISTENT, property, value);

        assertRefusedAndUsable(client.awaitError());
    }

    @Test
    void aRefusedSendFailsItsWholeTransaction() throws Exception {
        Session transacted = client.transactedSession();
        send(transacted, queue, "goes down with it");
        sendWith(transacted, DeliveryMode.PERSISTENT, "JMSXGroupID", "group");

        assertThrows(JMSException.class, transacted::commit);

        assertRefusedAndUsable(client.awaitError());
    }

    @Test
    void destroyingADestinationIsRefused() throws Exception {
        send(session, queue("kept"), "kept");

        assertRefusedAndUsable(
            assertThrows(JMSException.class, () -> client.connection().destroyDestination(queue("kept"))));
        assertQueueHolds(queue("kept"), List.of("kept"));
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

    private void sendWith(Session through, int deliveryMode, String property, Object value) throws JMSException {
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
