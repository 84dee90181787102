package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.Map;
import org.apache.activemq.command.ActiveMQDestination;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ActiveMQ.Advisory.Expired.* and MessageDLQd.*, which need no policy to turn them on. */
class LostMessageAdvisoryTest extends AdvisoryTest {
    private static final long BRIEFLY = 300;

    /** Keeps these dead letters off the default broker, where other tests read them. */
    @BeforeEach
    void leaveTheDefaultBroker() throws Exception {
        useThePolicyBroker();
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void aMessageThatExpiresOnAQueueIsReportedAndIfPersistentAsDeadToo(int deliveryMode) throws Exception {
        apply(AdvisoryPolicy.SWEPT);
        Listener expired = listen("Expired.Queue", queue);
        Listener dead = listen("MessageDLQd.Queue", queue);

        String id = publish(connect(), queue, deliveryMode, "body", BRIEFLY);

        assertExpired(expired.next(), id, queue, null);
        if (deliveryMode == DeliveryMode.PERSISTENT) {
            assertCarries(dead.next(), id, queue, null);
        }
        expired.assertNothingMore();
        dead.assertNothingMore();
    }

    @Test
    void aMessageThatExpiresForAnAbsentDurableSubscriberIsReported() throws Exception {
        apply(AdvisoryPolicy.SWEPT);
        Listener listener = listen("Expired.Topic", topic);
        Client client = connectWithClientId();
        client.durableSubscriber(topic, "news", null).close();

        String id = publish(client, topic, DeliveryMode.PERSISTENT, "body", BRIEFLY);

        assertExpired(listener.next(), id, topic, null);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TEMP_QUEUE"})
    void aMessageThatExpiresInAConsumersBufferIsReported(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("Expired.Queue", target);

        String id = expireAtAConsumer(client, target);

        assertExpired(listener.next(), id, target, null);
    }

    @Test
    void anExpiredMessageKeepsItsBodyOnRequest() throws Exception {
        apply(AdvisoryPolicy.WITH_BODY);
        Listener expired = listen("Expired.Queue", queue);
        Listener dead = listen("MessageDLQd.Queue", queue);

        String id = expireAtAConsumer(connect(), queue);

        assertExpired(expired.next(), id, queue, "body");
        assertCarries(dead.next(), id, queue, "body");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aPoisonedMessageIsReportedUnderTheDestinationItCameFrom(Kind kind) throws Exception {
        Client client = connectWithClientId("jms.redeliveryPolicy.maximumRedeliveries=0");
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("MessageDLQd." + kind.word(), target);
        Session session = client.transactedSession();
        MessageConsumer consumer =
            kind == Kind.QUEUE ? session.createConsumer(queue) : session.createDurableSubscriber(topic, "news");
        String id = publish(client, target, DeliveryMode.PERSISTENT, "body");

        receive(consumer);
        session.rollback();

        Advisory advisory = listener.next();
        assertCarries(advisory, id, target, null);
        assertEquals(Map.of(), advisory.details());
        listener.assertNothingMore();
    }

    private static String expireAtAConsumer(Client client, Destination target) throws Exception {
        MessageConsumer consumer = client.consumer(target);
        String id = publish(client, target, DeliveryMode.PERSISTENT, "body", BRIEFLY);
        long expiry = System.currentTimeMillis() + BRIEFLY;
        send(client.session(), target, "lasting");
        Await.until("the message has expired", () -> System.currentTimeMillis() > expiry);
        assertEquals("lasting", receiveText(consumer));
        return id;
    }

    private static void assertExpired(Advisory advisory, String id, Destination target, String body) throws Exception {
        assertCarries(advisory, id, target, body);
        assertEquals(Map.of("orignalMessageId", id), advisory.details());
    }
}
