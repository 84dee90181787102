package org.ferrymq.interop.destinations;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One send to a list of destinations. */
class CompositeSendTest extends InteropTest {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void everyQueueAndTopicGetsACopyAddressedToItself(int deliveryMode) throws Exception {
        Client client = connect();
        Map<Destination, MessageConsumer> consumers = Map.of(queue("a"), client.consumer(queue("a")),
            queue("b"), client.consumer(queue("b")), topic, client.consumer(topic));
        Queue composite = new ActiveMQQueue(
            queue("a").getQueueName() + "," + queue("b").getQueueName() + "," + topic.getQualifiedName());
        Session session = connect().session();
        Message sent = session.createTextMessage("to all");

        session.createProducer(composite).send(sent, deliveryMode, Message.DEFAULT_PRIORITY, 0);

        for (Map.Entry<Destination, MessageConsumer> each : consumers.entrySet()) {
            Message copy = receive(each.getValue());
            assertEquals("to all", text(copy));
            assertEquals(sent.getJMSMessageID(), copy.getJMSMessageID());
            assertEquals(each.getKey(), copy.getJMSDestination());
            assertEquals(composite, ((ActiveMQMessage) copy).getOriginalDestination());
            assertNothingMore(each.getValue(), each.getKey());
        }
    }

    @Test
    void aCompositeTopicCanNameAQueue() throws Exception {
        MessageConsumer subscriber = connect().consumer(topic);

        send(connect().session(), new ActiveMQTopic(topic.getTopicName() + "," + queue.getQualifiedName()), "both");

        assertEquals("both", receiveText(subscriber));
        assertQueueHolds(queue, List.of("both"));
    }

    @Test
    void aTransactionCoversEveryCopy() throws Exception {
        Queue composite = new ActiveMQQueue(queue("a").getQueueName() + "," + queue("b").getQueueName());
        Session session = connect().transactedSession();

        send(session, composite, "rolled back");
        session.rollback();
        sendAll(session, composite, numbered(3));
        session.commit();

        assertQueueHolds(queue("a"), numbered(3));
        assertQueueHolds(queue("b"), numbered(3));
    }
}
