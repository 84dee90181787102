package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTextMessage;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ActiveMQ.Advisory.MessageDelivered.*, MessageDispatched.* and MessageConsumed.*. */
class MessageAdvisoryTest extends AdvisoryTest {
    @ParameterizedTest
    @EnumSource
    void aMessageIsDeliveredWhenItsDestinationTakesItEvenWithoutAConsumer(Kind kind) throws Exception {
        apply(AdvisoryPolicy.DELIVERY);
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("MessageDelivered." + kind.word(), target);

        for (int deliveryMode : List.of(DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT)) {
            String id = publish(client, target, deliveryMode, "body");
            assertReports(listener.next(), id, target);
        }

        listener.assertNothingMore();
    }

    @Test
    void aTransactedSendToAQueueIsDeliveredAtCommit() throws Exception {
        apply(AdvisoryPolicy.DELIVERY);
        Listener listener = listen("MessageDelivered.Queue", queue);
        Client client = connect();
        Session session = client.transactedSession();
        send(session, queue, "rolled back");
        session.rollback();
        sendWith(session, queue, "committed", "colour", "red");
        client.roundTrip();
        listener.assertNothingMore();

        session.commit();

        assertEquals("red", listener.next().data(ActiveMQTextMessage.class).getStringProperty("colour"));
        listener.assertNothingMore();
    }

    @Test
    void aCompositeSendIsDeliveredToEachPart() throws Exception {
        apply(AdvisoryPolicy.DELIVERY);
        Listener ofQueue = listen("MessageDelivered.Queue", queue);
        Listener ofTopic = listen("MessageDelivered.Topic", topic);

        send(connect().session(), new ActiveMQQueue(queue.getPhysicalName() + "," + topic.getQualifiedName()), "m0");

        assertEquals(queue.getQualifiedName(), ofQueue.next().details().get("orignalDestination"));
        assertEquals(topic.getQualifiedName(), ofTopic.next().details().get("orignalDestination"));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aDispatchNamesItsConsumer(Kind kind) throws Exception {
        apply(AdvisoryPolicy.DISPATCHED);
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("MessageDispatched." + kind.word(), target);
        MessageConsumer consumer = client.consumer(target);

        String id = publish(client, target, DeliveryMode.PERSISTENT, "body");

        Advisory advisory = listener.next();
        assertCarries(advisory, id, target, null);
        assertEquals(Map.of("orignalMessageId", id, "orignalDestination", target.getQualifiedName(),
            "consumerId", idOf(consumer).toString()), advisory.details());
        listener.assertNothingMore();
    }

    @Test
    void everyDispatchIsReportedButNotABrowse() throws Exception {
        apply(AdvisoryPolicy.DISPATCHED);
        Listener listener = listen("MessageDispatched.Queue", queue);
        Client client = connect();
        send(client.session(), queue, "m0");
        assertEquals(List.of("m0"), browse(client.session(), queue, null));

        for (int attempt = 0; attempt < 2; attempt++) {
            try (MessageConsumer consumer = client.consumer(queue)) {
                assertEquals(idOf(consumer).toString(), listener.next().details().get("consumerId"));
            }
        }

        listener.assertNothingMore();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aMessageIsConsumedWhenAQueueConsumerOrADurableSubscriberAcknowledgesIt(Kind kind) throws Exception {
        apply(AdvisoryPolicy.CONSUMED);
        Client client = connectWithClientId();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("MessageConsumed." + kind.word(), target);
        Session session = client.session(Session.CLIENT_ACKNOWLEDGE);
        MessageConsumer consumer =
            kind == Kind.QUEUE ? session.createConsumer(queue) : session.createDurableSubscriber(topic, "news");
        String first = publish(client, target, DeliveryMode.PERSISTENT, "m0");
        String second = publish(client, target, DeliveryMode.PERSISTENT, "m1");
        receive(consumer);
        Message last = receive(consumer);
        client.roundTrip();
        listener.assertNothingMore();

        last.acknowledge();

        assertReports(listener.next(), first, target);
        assertReports(listener.next(), second, target);
        listener.assertNothingMore();
    }

    @Test
    void aPlainSubscribersAcknowledgementIsNotReported() throws Exception {
        apply(AdvisoryPolicy.CONSUMED);
        Listener listener = listen("MessageConsumed.Topic", topic);
        Client client = connect();
        MessageConsumer subscriber = client.consumer(topic);
        send(client.session(), topic, "m0");

        receive(subscriber);
        client.roundTrip();

        listener.assertNothingMore();
    }

    @Test
    void aMessageReceivedInATransactionIsConsumedAtCommit() throws Exception {
        apply(AdvisoryPolicy.CONSUMED);
        Listener listener = listen("MessageConsumed.Queue", queue);
        Client client = connect();
        String id = publish(client, queue, DeliveryMode.PERSISTENT, "body");
        Session session = client.transactedSession();
        receive(session.createConsumer(queue));
        client.roundTrip();
        listener.assertNothingMore();

        session.commit();

        assertReports(listener.next(), id, queue);
        listener.assertNothingMore();
    }

    @ParameterizedTest
    @ValueSource(strings = {"MessageDelivered", "MessageDispatched", "MessageConsumed"})
    void theBodyIsIncludedOnRequest(String event) throws Exception {
        apply(AdvisoryPolicy.WITH_BODY);
        Listener listener = listen(event + ".Queue", queue);
        Client client = connect();

        String id = publish(client, queue, DeliveryMode.PERSISTENT, "body");
        assertEquals("body", receiveText(client.consumer(queue)));

        assertCarries(listener.next(), id, queue, "body");
    }

    @Test
    void leavingTheBodyOutOfTheAdvisoryDoesNotTakeItFromTheMessage() throws Exception {
        apply(AdvisoryPolicy.DELIVERY);
        Listener listener = listen("MessageDelivered.Queue", queue);

        String id = publish(connect(), queue, DeliveryMode.NON_PERSISTENT, "body");

        assertCarries(listener.next(), id, queue, null);
        assertQueueHolds(queue, List.of("body"));
    }

    private static void assertReports(Advisory advisory, String id, ActiveMQDestination target) throws Exception {
        assertCarries(advisory, id, target, null);
        assertEquals(Map.of("orignalMessageId", id, "orignalDestination", target.getQualifiedName()),
            advisory.details());
    }
}
