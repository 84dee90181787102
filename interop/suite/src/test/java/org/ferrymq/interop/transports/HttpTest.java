package org.ferrymq.interop.transports;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.transaction.xa.XAResource;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.advisory.AdvisorySupport;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.XATransactionId;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stock client over http://, beside clients over tcp://. */
class HttpTest extends InteropTest {
    private static final String AWKWARD = " <a>&\"'\r\n\t\0\u0001\u0085é€\uD83D\uDE00\uFFFF ";

    @BeforeEach
    void useBrokerWithTunnel() throws Exception {
        useSharedBroker("http", () -> new XmlConfig()
            .connector("http", "http")
            .connector("impatient", "http", "transport.readCheckTime=3000", "transport.initialDelayTime=1000"));
    }

    @Test
    void aQueueKeepsItsOrder() throws Exception {
        sendAll(overHttp().session(), queue, DeliveryMode.NON_PERSISTENT, numbered(100));
        MessageConsumer consumer = overHttp("jms.prefetchPolicy.all=10").consumer(queue);
        assertEquals(numbered(100), receiveTexts(consumer, 100));
        assertNothingMore(consumer, queue);
    }

    @Test
    void aTopicReachesEverySubscriber() throws Exception {
        List<MessageConsumer> subscribers = List.of(overHttp().consumer(topic), connect().consumer(topic));
        sendAll(overHttp().session(), topic, numbered(3));
        for (MessageConsumer subscriber : subscribers) {
            assertEquals(numbered(3), receiveTexts(subscriber, 3));
        }
    }

    @Test
    void aDurableSubscriptionKeepsWhatItSelectsUntilItIsRemoved() throws Exception {
        String clientId = "jms.clientID=" + topic.getPhysicalName();
        try (Client first = overHttp(clientId)) {
            first.durableSubscriber(topic, "kept", "size < 5 AND size <> 2");
        }
        Session session = overHttp().session();
        for (int size : List.of(2, 7, 4)) {
            sendWith(session, topic, "size " + size, "size", size);
        }
        Client second = overHttp(clientId);
        try (MessageConsumer subscriber = second.durableSubscriber(topic, "kept", "size < 5 AND size <> 2")) {
            assertEquals("size 4", receiveText(subscriber));
        }
        send(session, topic, "dropped");
        second.session().unsubscribe("kept");
        assertNothingMore(second.durableSubscriber(topic, "kept", null), topic);
    }

    @ParameterizedTest
    @CsvSource({"http,http,false", "http,openwire,false", "openwire,http,false", "http,http,true",
        "http,openwire,true", "openwire,http,true"})
    void everyBodyArrives(String from, String to, boolean compressed) throws Exception {
        Session session = over(from, "jms.useCompression=" + compressed).session();
        MessageConsumer consumer = over(to).consumer(queue);
        for (BodyType type : BodyType.values()) {
            for (String content : new String[] {AWKWARD, "", null}) {
                session.createProducer(queue).send(type.create(session, content));
                type.assertCarries(content, receive(consumer));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"http,http", "http,openwire", "openwire,http"})
    void headersAndEveryPropertyTypeArrive(String from, String to) throws Exception {
        Map<String, Object> properties = Map.of("flag", true, "tiny", (byte) -1, "small", (short) 2, "whole", 3,
            "large", Long.MIN_VALUE, "single", 0.1f, "precise", Double.NaN, "text", "<é€>\r\n",
            "nested", new HashMap<>(Map.of("list", new ArrayList<>(List.of(1, 2L)))));
        Session session = over(from).session();
        Message sent = session.createTextMessage("body");
        for (Map.Entry<String, Object> property : properties.entrySet()) {
            sent.setObjectProperty(property.getKey(), property.getValue());
        }
        sent.setJMSCorrelationID(AWKWARD);
        sent.setJMSType("");
        sent.setJMSReplyTo(queue);
        sent.setStringProperty("JMSXGroupID", "group");
        session.createProducer(queue).send(sent, DeliveryMode.PERSISTENT, 7, 600_000);

        Message received = receive(over(to).consumer(queue));
        for (Map.Entry<String, Object> property : properties.entrySet()) {
            assertEquals(property.getValue(), received.getObjectProperty(property.getKey()));
        }
        assertEquals(headers(sent), headers(received));
    }

    @Test
    void aPropertyKeepsNulAndEmoji() throws Exception {
        sendWith(overHttp().session(), queue, "body", "text", AWKWARD);
        assertEquals(AWKWARD, receive(overHttp().consumer(queue)).getStringProperty("text"));
    }

    @ParameterizedTest
    @CsvSource({"useCompression=false", "useCompression=true"})
    void aLargeMessageArrives(String option) throws Exception {
        Client client = overHttp(option);
        String content = padded(1, 2 << 20);
        send(client.session(), queue, content);
        BodyType.TEXT.assertCarries(content, receive(client.consumer(queue)));
    }

    @Test
    void aBrowserSeesWhatAPullingConsumerThenTakes() throws Exception {
        Client client = overHttp("jms.prefetchPolicy.queuePrefetch=0");
        sendAll(client.session(), queue, numbered(3));
        assertEquals(numbered(3), browse(client.session(), queue, null));
        MessageConsumer consumer = client.consumer(queue);
        assertEquals(numbered(3), receiveTexts(consumer, 3));
        assertNull(consumer.receiveNoWait());
    }

    @Test
    void aReplyComesToATemporaryQueueThatCanBeDeleted() throws Exception {
        Client responder = overHttp();
        Session session = overHttp().session();
        TemporaryQueue replies = session.createTemporaryQueue();
        Message request = session.createTextMessage("question");
        request.setJMSReplyTo(replies);
        session.createProducer(queue).send(request);

        send(responder.session(), receive(responder.consumer(queue)).getJMSReplyTo(), "answer");
        try (MessageConsumer consumer = session.createConsumer(replies)) {
            assertEquals("answer", receiveText(consumer));
        }
        replies.delete();
        Await.until("the responder is told", () -> responder.connection().isDeleted((ActiveMQDestination) replies));
    }

    @Test
    void anAdvisoryDescribesAConsumer() throws Exception {
        MessageConsumer advisories = overHttp().consumer(AdvisorySupport.getConsumerAdvisoryTopic(queue));
        overHttp().session().createConsumer(queue, "size > 1");
        Object described = ((ActiveMQMessage) receive(advisories)).getDataStructure();
        assertEquals("size > 1", assertInstanceOf(ConsumerInfo.class, described).getSelector());
    }

    @Test
    void aLocalTransactionCommitsAndRollsBack() throws Exception {
        Session session = overHttp().transactedSession();
        send(session, queue, "dropped");
        session.rollback();
        send(session, queue, "kept");
        session.commit();
        try (MessageConsumer consumer = session.createConsumer(queue)) {
            assertEquals("kept", receiveText(consumer));
            session.rollback();
            assertTrue(receive(consumer).getJMSRedelivered());
            session.commit();
        }
        assertQueueHolds(queue, List.of());
    }

    /** Classic can do this only for the client of its own release line. */
    @Test
    @FerryMqOnly
    void aPreparedBranchIsRecoveredAndCommitted() throws Exception {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(7);
        xid.setGlobalTransactionId(queue.getPhysicalName().getBytes(StandardCharsets.UTF_8));
        xid.setBranchQualifier(xid.getGlobalTransactionId());
        ActiveMQXAConnectionFactory factory = new ActiveMQXAConnectionFactory(broker().connector("http").url());
        try (XAConnection connection = factory.createXAConnection()) {
            XASession session = connection.createXASession();
            XAResource resource = session.getXAResource();
            resource.start(xid, XAResource.TMNOFLAGS);
            send(session, queue, "prepared");
            resource.end(xid, XAResource.TMSUCCESS);
            assertEquals(XAResource.XA_OK, resource.prepare(xid));
        }
        try (XAConnection connection = factory.createXAConnection()) {
            XAResource resource = connection.createXASession().getXAResource();
            assertEquals(List.of(xid), List.of(resource.recover(XAResource.TMSTARTRSCAN)));
            resource.commit(xid, false);
        }
        assertQueueHolds(queue, List.of("prepared"));
    }

    @Test
    void whatAVanishedClientHeldIsRedelivered() throws Exception {
        Client client = over("impatient", "readCheckTime=3000", "initialDelayTime=1000");
        send(client.session(), queue, "held");
        assertEquals("held", receiveText(client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue)));
        client.connection().getTransport().stop();

        Message again = receive(connect().consumer(queue));
        assertEquals("held", text(again));
        assertTrue(again.getJMSRedelivered());
    }

    @Test
    void keepAlivesHoldAnIdleConnectionOpen() throws Exception {
        Client client = over("impatient", "readCheckTime=3000", "initialDelayTime=1000");
        MessageConsumer consumer = client.consumer(queue);
        assertNull(consumer.receive(7500));
        assertNothingMore(consumer, queue);
        assertEquals(List.of(), client.errors());
    }

    @Test
    void failoverOutlivesARestart() throws Exception {
        String url = startBroker(new XmlConfig().connector("http", "http")).connector("http").url();
        Client client = connectTo("failover:(" + url + ")", "maxReconnectDelay=200");
        MessageConsumer consumer = client.consumer(queue);
        broker().crash();
        broker().start();
        send(client.session(), queue, "after");
        assertEquals("after", receiveText(consumer));
    }

    private static List<Object> headers(Message message) throws Exception {
        return List.of(message.getJMSMessageID(), message.getJMSCorrelationID(), message.getJMSType(),
            message.getJMSReplyTo(), message.getJMSDestination(), message.getJMSPriority(),
            message.getJMSTimestamp(), message.getJMSExpiration(), message.getJMSDeliveryMode(),
            message.getStringProperty("JMSXGroupID"));
    }

    private Client overHttp(String... options) throws Exception {
        return over("http", options);
    }

    private Client over(String connector, String... options) throws Exception {
        return connectTo(broker().connector(connector).url(), options);
    }
}
