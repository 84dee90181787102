package org.ferrymq.interop.mqtt;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.Random;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JmsMappingTest extends MqttTest {
    private static String textOf(Message message) throws Exception {
        BytesMessage bytes = assertInstanceOf(BytesMessage.class, message);
        byte[] body = new byte[(int) bytes.getBodyLength()];
        bytes.readBytes(body);
        return new String(body, UTF_8);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void publishBecomesABytesMessage(int qos) throws Exception {
        Client client = connect();
        MessageConsumer consumer = client.consumer(new ActiveMQTopic(own + ".>"));
        client.roundTrip();
        device("p").connect().publish(own + "/a/b.c", "é🚢", qos);

        Message message = receive(consumer);
        assertEquals("é🚢", textOf(message));
        assertEquals(new ActiveMQTopic(own + ".a.b/c"), message.getJMSDestination());
        assertEquals(qos, message.getObjectProperty("ActiveMQ.MQTT.QoS"));
        assertEquals(qos == 0 ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT, message.getJMSDeliveryMode());
        assertEquals(Message.DEFAULT_PRIORITY, message.getJMSPriority());
        assertTrue(message.getJMSMessageID().startsWith("ID:") && message.getJMSTimestamp() > 0);
    }

    @Test
    void largePublishReachesJmsAndMqtt() throws Exception {
        checkLargePublish("mqtt");
    }

    /** From Classic, Paho never gets it. */
    @Test
    @FerryMqOnly
    void largePublishReachesPahoOverWebSocket() throws Exception {
        checkLargePublish("ws");
    }

    private void checkLargePublish(String connector) throws Exception {
        Client client = connect();
        MessageConsumer consumer = client.consumer(new ActiveMQTopic(own));
        client.roundTrip();
        Device subscriber = device("s", connector).connect().subscribe(own, 1);
        String large = "0123456789é".repeat(200_000);
        device("p").connect().publish(own, large, 1);
        assertTrue(large.equals(textOf(receive(consumer))), "JMS got another body");
        assertTrue(large.equals(subscriber.take().text()), "MQTT got another payload");
    }

    @Test
    void selectorSeesAPublish() throws Exception {
        MessageConsumer consumer = connect().session().createConsumer(
            new ActiveMQTopic(own), "JMSDeliveryMode = 'PERSISTENT' AND JMSTimestamp > 0");
        Device publisher = device("p").connect();
        publisher.publish(own, "fleeting", 0);
        publisher.publish(own, "lasting", 1);
        assertEquals("lasting", textOf(receive(consumer)));
    }

    @Test
    void jmsBodiesBecomePayloads() throws Exception {
        Device device = device("s").connect().subscribe(own + "/+", 0);
        Session session = connect().session();
        ActiveMQTopic target = new ActiveMQTopic(own + ".a");
        send(session, target, "é🚢");
        assertEquals(own + "/a é🚢 qos=0", device.next());

        MapMessage map = session.createMapMessage();
        map.setInt("n", 1);
        session.createProducer(target).send(map);
        assertEquals("{n=1}", device.take().text());

        byte[] large = new byte[3 << 20];
        new Random(1).nextBytes(large);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(large);
        session.createProducer(target).send(bytes);
        assertArrayEquals(large, device.take().message().getPayload());
    }

    @Test
    void jmsPropertiesChooseQosAndRetain() throws Exception {
        Session session = connect().session();
        sendWith(session, new ActiveMQTopic(own), "kept", "ActiveMQ.Retain", true);
        Device device = device("s").connect().subscribe(own, 2);
        assertTrue(device.take().message().isRetained());
        sendWith(session, new ActiveMQTopic(own), "x", "ActiveMQ.MQTT.QoS", 1);
        assertEquals(own + " x qos=1", device.next());
    }

    /** Classic sends it at QoS 0. */
    @Test
    @FerryMqOnly
    void persistentJmsMessageHasTheSubscriptionsQos() throws Exception {
        Device device = device("s").connect().subscribe(own, 2);
        send(connect().session(), new ActiveMQTopic(own), "x");
        assertEquals(own + " x qos=2", device.next());
    }

    @Test
    void retroactiveConsumerGetsTheRetainedPublish() throws Exception {
        device("p").connect().retain(own, "kept");
        Message message = receive(connect().consumer(new ActiveMQTopic(own + "?consumer.retroactive=true")));
        assertEquals("kept", textOf(message));
        assertTrue(message.getBooleanProperty("ActiveMQ.Retained"));
    }

    @Test
    void virtualTopicStrategyKeepsASubscriptionInAQueue() throws Exception {
        device("s", "virtual").persistent().connect().subscribe(own + "/a", 1).disconnect();
        device("p", "virtual").connect().publish(own + "/a", "x", 1);
        String name = "Consumer." + own + "s:AT_LEAST_ONCE.VirtualTopic." + own + ".a";
        assertEquals("x", textOf(receive(connect().consumer(new ActiveMQQueue(name)))));
    }

    @Test
    void virtualTopicStrategyHidesThePrefix() throws Exception {
        Device device = device("s", "virtual").persistent().connect().subscribe(own + "/+", 1);
        send(connect().session(), new ActiveMQTopic("VirtualTopic." + own + ".a"), "x");
        assertEquals(own + "/a", device.take().topic());
    }
}
