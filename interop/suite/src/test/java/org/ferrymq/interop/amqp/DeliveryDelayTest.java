package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** JMS 2.0's delivery delay, which needs no scheduler in the configuration. */
class DeliveryDelayTest extends AmqpTest {
    private static final long DELAY_MILLIS = 700;

    @ParameterizedTest(name = "to a queue: {0}, delivery mode {1}")
    @CsvSource({"true, 2", "true, 1", "false, 2", "false, 1"})
    void aDelayedMessageIsOvertakenAndComesOnTime(boolean toQueue, int deliveryMode) throws Exception {
        Destination target = toQueue ? queue : topic;
        MessageConsumer consumer = connect().consumer(target);
        Session session = connect().session();
        MessageProducer prompt = session.createProducer(target);

        Message sent = sendDelayed(session, target, deliveryMode, DELAY_MILLIS);
        prompt.send(session.createTextMessage("prompt"), deliveryMode, Message.DEFAULT_PRIORITY, 0);

        assertEquals("prompt", receiveText(consumer));
        assertComesOnTime(sent, consumer);
    }

    @Test
    void onlyACommittedOneComes() throws Exception {
        Session session = connect().transactedSession();
        sendDelayed(session, queue, DeliveryMode.PERSISTENT, 1);
        session.rollback();

        Message sent = sendDelayed(session, queue, DeliveryMode.PERSISTENT, DELAY_MILLIS);
        session.commit();

        assertComesOnTime(sent, connect().consumer(queue));
    }

    @Test
    void itSurvivesACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Message sent = sendDelayed(connect().session(), queue, DeliveryMode.PERSISTENT, 3 * DELAY_MILLIS);

        broker.crash();
        broker.start();

        MessageConsumer consumer = connect().consumer(queue);
        assertComesOnTime(sent, consumer);
        assertNothingMore(consumer, queue);
    }

    private static Message sendDelayed(Session session, Destination target, int deliveryMode, long delayMillis)
            throws JMSException {
        MessageProducer producer = session.createProducer(target);
        producer.setDeliveryDelay(delayMillis);
        Message message = session.createTextMessage("delayed");
        producer.send(message, deliveryMode, Message.DEFAULT_PRIORITY, 0);
        return message;
    }

    private static void assertComesOnTime(Message sent, MessageConsumer consumer) throws JMSException {
        Message received = receive(consumer);
        assertTrue(System.currentTimeMillis() >= sent.getJMSDeliveryTime(), "it came early");
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(sent.getJMSDeliveryTime(), received.getJMSDeliveryTime());
    }
}
