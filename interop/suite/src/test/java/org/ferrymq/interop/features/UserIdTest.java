package org.ferrymq.interop.features;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The broker attribute populateJMSXUserID, which tells a consumer who sent a message. */
class UserIdTest extends InteropTest {
    private static final String USER_ID = "JMSXUserID";

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void eachMessageNamesTheUserOfItsConnection(int deliveryMode) throws Exception {
        usePopulatingBroker();
        MessageConsumer consumer = connectAs("reader").consumer(queue);

        for (String user : List.of("alice", "bob")) {
            sendAll(connectAs(user).session(), queue, deliveryMode, numbered(1));
            assertEquals(user, receive(consumer).getStringProperty(USER_ID));
        }
    }

    @Test
    void aPublicationInATransactionNamesItsUser() throws Exception {
        usePopulatingBroker();
        MessageConsumer subscriber = connect().consumer(topic);
        Session session = connectAs("alice").transactedSession();

        send(session, topic, "m0");
        session.commit();

        assertEquals("alice", receive(subscriber).getStringProperty(USER_ID));
    }

    @Test
    void aForgedHeaderIsReplacedOrRemoved() throws Exception {
        usePopulatingBroker();
        sendWithHeader(connectAs("alice"), "forged");
        sendWithHeader(connect(), "forged");

        MessageConsumer consumer = connect().consumer(queue);
        assertEquals("alice", receive(consumer).getStringProperty(USER_ID));
        assertNull(receive(consumer).getStringProperty(USER_ID));
    }

    @Test
    void aForgedPropertyIsOverruled() throws Exception {
        usePopulatingBroker();
        sendWith(connectAs("alice").session(), queue, "m0", USER_ID, "forged");

        Message message = receive(connect().consumer(queue));
        assertEquals("alice", message.getStringProperty(USER_ID));
        assertEquals("alice", message.getObjectProperty(USER_ID));
    }

    @Test
    void aSelectorSeesTheUser() throws Exception {
        usePopulatingBroker();
        sendWith(connectAs("bob").session(), queue, "from bob", USER_ID, "alice");
        send(connectAs("alice").session(), queue, "from alice");

        assertEquals(List.of("from alice"), browse(connect().session(), queue, USER_ID + " = 'alice'"));
    }

    @Test
    void byDefaultTheBrokerNeitherSetsNorReplacesTheUser() throws Exception {
        Client client = connectAs("alice");
        send(client.session(), queue, "m0");
        sendWithHeader(client, "claimed");

        MessageConsumer consumer = connect().consumer(queue);
        assertNull(receive(consumer).getStringProperty(USER_ID));
        assertEquals("claimed", receive(consumer).getStringProperty(USER_ID));
    }

    private void usePopulatingBroker() throws Exception {
        useSharedBroker("user-id", () -> new XmlConfig().attribute("populateJMSXUserID", "true"));
    }

    private Client connectAs(String user) throws Exception {
        return connect("jms.userName=" + user, "jms.password=unchecked");
    }

    private void sendWithHeader(Client client, String user) throws JMSException {
        Session session = client.session();
        ActiveMQMessage message = (ActiveMQMessage) session.createMessage();
        message.setUserID(user);
        session.createProducer(queue).send(message);
    }
}
