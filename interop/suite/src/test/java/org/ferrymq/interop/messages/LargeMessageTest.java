package org.ferrymq.interop.messages;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.activemq.ScheduledMessage;
import org.apache.activemq.advisory.AdvisorySupport;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bodies above 1 MiB, which FerryMQ streams to and from its disk. */
class LargeMessageTest extends JmsTest {
    private static final int MEBIBYTE = 1 << 20;
    private static final byte[] BODY = randomBytes(2 * MEBIBYTE + 17);

    @ParameterizedTest(name = "version {0}, tight {1}, cached {2}, mode {3}")
    @CsvSource({"12, true, true, 2", "12, false, false, 1", "9, false, true, 2", "1, true, false, 1"})
    @ClassicClientOnly
    void everyEncodingCarriesThem(int version, boolean tight, boolean cached, int mode) throws Exception {
        assertOrderIsKept(connect("wireFormat.version=" + version, "wireFormat.tightEncodingEnabled=" + tight,
            "wireFormat.cacheEnabled=" + cached), mode);
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void largeAndSmallMessagesKeepTheirOrder(int mode) throws Exception {
        assertOrderIsKept(connect(), mode);
    }

    private void assertOrderIsKept(Client client, int mode) throws Exception {
        MessageConsumer consumer = client.consumer(queue);
        Session session = client.session();
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryMode(mode);
        String text = padded(1, 3 * MEBIBYTE) + "grüße";

        producer.send(session.createTextMessage("before"));
        producer.send(large(session, BODY));
        producer.send(session.createTextMessage("between"));
        producer.send(session.createTextMessage(text));
        producer.send(session.createTextMessage("after"));

        assertEquals("before", receiveText(consumer));
        assertLarge(BODY, receive(consumer));
        assertEquals("between", receiveText(consumer));
        assertTrue(text.equals(receiveText(consumer)), "the large text has changed");
        assertEquals("after", receiveText(consumer));
    }

    @Test
    @ClassicClientOnly
    void aProducerWindowIsRefundedInFull() throws Exception {
        Session session = connect("jms.producerWindowSize=" + MEBIBYTE).session();
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        MessageConsumer consumer = connect().consumer(queue);
        for (int count = 0; count < 3; count++) {
            producer.send(large(session, BODY));
            assertLarge(BODY, receive(consumer));
        }
    }

    @Test
    void onlyACommittedSendArrives() throws Exception {
        Session session = connect().transactedSession();
        MessageProducer producer = session.createProducer(queue);
        producer.send(large(session, randomBytes(3 * MEBIBYTE)));
        session.rollback();
        producer.send(large(session, BODY));
        session.commit();

        MessageConsumer consumer = connect().consumer(queue);
        assertLarge(BODY, receive(consumer));
        assertNothingMore(consumer, queue);
    }

    @Test
    @NotOnArtemis
    @NotWithCore("the client does not limit redeliveries")
    void aRedeliveryAndADeadLetterHaveTheBody() throws Exception {
        Client first = connect();
        Session session = first.session(Session.CLIENT_ACKNOWLEDGE);
        session.createProducer(queue).send(large(session, BODY));
        receive(session.createConsumer(queue));
        first.close();

        session = connect(PROVIDER.maxRedeliveries(1)).transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        Message again = receive(consumer);
        assertTrue(again.getJMSRedelivered());
        assertLarge(BODY, again);
        session.rollback();

        assertNothingMore(consumer, queue);
        assertLarge(BODY, deadLetter(again));
    }

    @ParameterizedTest(name = "persistent={0}")
    @ValueSource(strings = {"true", "false"})
    @ClassicClientOnly
    void advisoriesAndRetainedMessagesHaveTheBody(String persistent) throws Exception {
        useSharedBroker("large-" + persistent, () -> new XmlConfig().attribute("persistent", persistent).policy(
            "topic", ">", "includeBodyForAdvisory='true' advisoryForDelivery='true' sendAdvisoryIfNoConsumers='true'",
            ""));
        Client client = connect();
        MessageConsumer delivered = client.consumer(AdvisorySupport.getMessageDeliveredAdvisoryTopic(topic));
        MessageConsumer unheard = client.consumer(
            topicNamed(AdvisorySupport.NO_TOPIC_CONSUMERS_TOPIC_PREFIX + topic.getTopicName()));
        Session session = client.session();
        Message message = large(session, BODY);
        message.setBooleanProperty("ActiveMQ.Retain", true);
        session.createProducer(topic).send(message, DeliveryMode.NON_PERSISTENT, Message.DEFAULT_PRIORITY, 0);

        ActiveMQMessage embedded = (ActiveMQMessage) ((ActiveMQMessage) receive(delivered)).getDataStructure();
        embedded.setReadOnlyBody(true);
        assertLarge(BODY, embedded);
        assertLarge(BODY, receive(unheard));
        assertLarge(BODY,
            receive(client.consumer(topicNamed(topic.getTopicName() + "?consumer.retroactive=true"))));
    }

    @Test
    @ClassicClientOnly
    void queuesDurableSubscribersAndJobsKeepTheBodyAcrossACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig().attribute("schedulerSupport", "true"));
        List<String> subscriptions = List.of("one", "two");
        Client client = connectWithClientId();
        for (String name : subscriptions) {
            client.durableSubscriber(topic, name, null).close();
        }
        Session session = client.session();
        MessageProducer producer = session.createProducer(null);
        producer.send(topic, large(session, BODY));
        producer.send(queueNamed(queue.getQueueName() + "," + queue("copy").getQueueName()),
            large(session, BODY));
        Message job = large(session, BODY);
        job.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY, 1500);
        producer.send(queue("job"), job);

        broker.crash();
        broker.start();

        client = connectWithClientId();
        for (Queue each : List.of(queue, queue("copy"), queue("job"))) {
            assertLarge(BODY, receive(client.consumer(each)));
        }
        for (String name : subscriptions) {
            assertLarge(BODY, receive(client.durableSubscriber(topic, name, null)));
        }
    }

    @Test
    void aQueueKeepsTheBodyAcrossACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Session session = connect().session();
        session.createProducer(queue).send(large(session, BODY));

        broker.crash();
        broker.start();

        assertLarge(BODY, receive(connect().consumer(queue)));
    }

    @Test
    @FerryMqOnly
    void aBodyFarAboveTheMemoryLimitPassesInLittleMemoryAndGivesTheDiskBack() throws Exception {
        Broker broker = startBroker(new TomlConfig("""
            [memory]
            limit = "8 MiB"

            [journal]
            segment_size = "4 MiB"
            """));
        byte[] body = randomBytes(96 * MEBIBYTE);
        File data = broker.dataDirectory().toFile();
        Client client = connect();
        Session session = client.session();
        send(session, queue("small"), "stays");
        long restingBytes = peakResidentBytes(broker);

        session.createProducer(queue).send(large(session, body));
        assertTrue(sizeBytes(data) > body.length, "the body is not on the disk");
        assertLarge(body, receive(client.consumer(queue)));

        long grownBytes = peakResidentBytes(broker) - restingBytes;
        assertTrue(grownBytes < body.length / 3 * 2, "the broker grew by " + grownBytes + " bytes");
        client.close();
        Await.until("the disk is given back", () -> sizeBytes(data) < body.length / 3);
        assertQueueHolds(queue("small"), List.of("stays"));
    }

    private static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    private static Message large(Session session, byte[] body) throws JMSException {
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(body);
        // On the wire, one comes before the body and one after it.
        message.setJMSType("large");
        message.setIntProperty("length", body.length);
        return message;
    }

    private static void assertLarge(byte[] expected, Message message) throws JMSException {
        BytesMessage bytes = (BytesMessage) message;
        byte[] body = new byte[(int) bytes.getBodyLength()];
        bytes.readBytes(body);
        assertArrayEquals(expected, body);
        assertEquals("large", message.getJMSType());
        assertEquals(expected.length, message.getIntProperty("length"));
    }

    private static long peakResidentBytes(Broker broker) throws Exception {
        List<String> status = Files.readAllLines(Path.of("/proc/" + broker.process().pid() + "/status"));
        String line = status.stream().filter(each -> each.startsWith("VmHWM:")).findFirst().orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", "")) * 1024;
    }

    private static long sizeBytes(File file) {
        File[] children = file.listFiles();
        return children == null ? file.length() : Arrays.stream(children).mapToLong(LargeMessageTest::sizeBytes).sum();
    }
}
