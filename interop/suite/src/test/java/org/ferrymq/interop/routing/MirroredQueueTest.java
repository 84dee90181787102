package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is sent to a mirrored queue is also published on a topic that is named after it. */
class MirroredQueueTest extends InteropTest {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void theMirrorAndTheQueueBothGetTheMessage(int deliveryMode) throws Exception {
        useDefaultMirrors();
        MessageConsumer watcher = connect().consumer(defaultMirror());
        Session session = connect().session();
        Message sent = session.createTextMessage("order");

        session.createProducer(queue).send(sent, deliveryMode, Message.DEFAULT_PRIORITY, 0);

        Message mirrored = receive(watcher);
        assertEquals(sent.getJMSMessageID(), mirrored.getJMSMessageID());
        assertEquals(defaultMirror(), mirrored.getJMSDestination());
        assertNull(((ActiveMQMessage) mirrored).getOriginalDestination());
        Message queued = receive(connect().consumer(queue));
        assertEquals(sent.getJMSMessageID(), queued.getJMSMessageID());
        assertEquals(queue, queued.getJMSDestination());
    }

    @Test
    void onlyCommittedSendsAreMirrored() throws Exception {
        useDefaultMirrors();
        MessageConsumer watcher = connect().consumer(defaultMirror());
        Session session = connect().transactedSession();

        send(session, queue, "rolled back");
        session.rollback();
        sendAll(session, queue, numbered(2));
        session.commit();

        assertEquals(numbered(2), receiveTexts(watcher, 2));
        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void theDefaultMirrorIsAVirtualTopic() throws Exception {
        useDefaultMirrors();
        MessageConsumer auditor = connect()
            .consumer(new ActiveMQQueue("Consumer.audit." + defaultMirror().getTopicName()));

        sendAll(connect().session(), queue, numbered(2));

        assertEquals(numbered(2), receiveTexts(auditor, 2));
        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void aTemporaryQueueIsMirroredToo() throws Exception {
        useDefaultMirrors();
        MessageConsumer watcher = connect().consumer(new ActiveMQTopic("VirtualTopic.Mirror.>"));
        Session session = connect().session();

        send(session, session.createTemporaryQueue(), "reply");

        assertEquals("reply", receiveText(watcher));
    }

    @Test
    void aConfiguredMirrorTakesItsNameFromThePrefixAndThePostfix() throws Exception {
        useSharedBroker("named-mirrors",
            () -> Interceptors.with("<mirroredQueue prefix='tap.' postfix='.seen' copyMessage='true'/>"));
        Topic mirror = new ActiveMQTopic("tap." + queue.getQueueName() + ".seen");
        MessageConsumer watcher = connect().consumer(mirror);

        send(connect().session(), queue, "order");

        Message mirrored = receive(watcher);
        assertEquals("order", text(mirrored));
        assertEquals(mirror, mirrored.getJMSDestination());
        assertQueueHolds(queue, List.of("order"));
    }

    private void useDefaultMirrors() throws Exception {
        useSharedBroker("mirrors", () -> new XmlConfig().attribute("useMirroredQueues", "true"));
    }

    private Topic defaultMirror() {
        return new ActiveMQTopic("VirtualTopic.Mirror." + queue.getPhysicalName());
    }
}
