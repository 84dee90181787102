package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTextMessage;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConnectionId;
import org.apache.activemq.command.ConsumerId;
import org.apache.activemq.command.ProducerId;
import org.apache.activemq.command.SessionId;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;

/** The base of the advisory tests. They use the default broker unless they ask for the one with the policies. */
abstract class AdvisoryTest extends InteropTest {
    void useThePolicyBroker() throws Exception {
        useSharedBroker("advisories", AdvisoryPolicy::config);
    }

    /** Moves to the broker with the policies, and renames this test's queue and topic so that this one covers them. */
    void apply(AdvisoryPolicy policy) throws Exception {
        useThePolicyBroker();
        queue = new ActiveMQQueue(policy + "." + queue.getPhysicalName());
        topic = new ActiveMQTopic(policy + "." + topic.getPhysicalName());
    }

    /** This test's queue or topic, which the broker need not know yet, or a new temporary one of the owner's. */
    ActiveMQDestination destination(Kind kind, Client owner) throws JMSException {
        return switch (kind) {
            case QUEUE -> queue;
            case TOPIC -> topic;
            case TEMP_QUEUE -> (ActiveMQDestination) owner.session().createTemporaryQueue();
            case TEMP_TOPIC -> (ActiveMQDestination) owner.session().createTemporaryTopic();
        };
    }

    /** The advisory topic with this name after the prefix; several names make a composite. */
    static ActiveMQTopic advisoryTopic(String... names) {
        return new ActiveMQTopic(Advisory.PREFIX + String.join("," + Advisory.PREFIX, names));
    }

    /** Listens on a connection of its own. */
    Listener listen(String... names) throws Exception {
        return new Listener(connect(), advisoryTopic(names), null);
    }

    /** Listens to a topic that is named after a destination; the family is such as "Consumer.Queue". */
    Listener listen(String family, ActiveMQDestination about) throws Exception {
        return listen(family + "." + about.getPhysicalName());
    }

    /** Sends one message that never expires, and returns its id. */
    static String publish(Client sender, Destination target, int deliveryMode, String body) throws JMSException {
        return publish(sender, target, deliveryMode, body, Message.DEFAULT_TIME_TO_LIVE);
    }

    /** Sends one message with the property colour = 'red', and returns its id once the broker has read it. */
    static String publish(Client sender, Destination target, int deliveryMode, String body, long timeToLive)
            throws JMSException {
        try (Session session = sender.session()) {
            Message message = session.createTextMessage(body);
            message.setStringProperty("colour", "red");
            session.createProducer(target).send(message, deliveryMode, Message.DEFAULT_PRIORITY, timeToLive);
            sender.roundTrip();
            return message.getJMSMessageID();
        }
    }

    /** Checks that the advisory carries a copy of a published message; the body is null where it is left out. */
    static void assertCarries(Advisory advisory, String id, Destination target, String body) throws JMSException {
        ActiveMQTextMessage original = advisory.data(ActiveMQTextMessage.class);
        assertEquals(id, original.getJMSMessageID());
        assertEquals(target, original.getJMSDestination());
        assertEquals("red", original.getStringProperty("colour"));
        assertEquals(body, original.getText());
    }

    static ConnectionId idOf(Client client) throws JMSException {
        return client.connection().getConnectionInfo().getConnectionId();
    }

    static ConsumerId idOf(MessageConsumer consumer) {
        return ((ActiveMQMessageConsumer) consumer).getConsumerId();
    }

    /** The client shows a producer's id only in its description. */
    static ProducerId idOf(MessageProducer producer) {
        Matcher parts = Pattern.compile("value=(.+):(\\d+):(\\d+)").matcher(producer.toString());
        assertTrue(parts.find(), producer::toString);
        SessionId session = new SessionId(new ConnectionId(parts.group(1)), Long.parseLong(parts.group(2)));
        return new ProducerId(session, Long.parseLong(parts.group(3)));
    }
}
