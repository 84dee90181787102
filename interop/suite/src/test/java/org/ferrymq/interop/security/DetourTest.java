package org.ferrymq.interop.security;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.security.Visitor.MEMBER;
import static org.ferrymq.interop.security.Visitor.OUTSIDER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Connection;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.paho.client.mqttv3.MqttConnectOptions;
import org.eclipse.paho.client.mqttv3.MqttException;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What gives no way around the rights, and what a change does to open connections. */
@FerryMqOnly
class DetourTest extends JmsTest {
    private final List<Connection> connections = new ArrayList<>();
    private Broker secured;

    @BeforeEach
    void start() throws Exception {
        secured = startBroker(ClassicAccessTest.config("<jaasAuthenticationPlugin configuration='activemq'/>", "")
            .policy("queue", ">", "advisoryForDelivery='true'", "")
            .neighbour("login.config", """
                activemq {
                  org.apache.activemq.jaas.PropertiesLoginModule required reload=true
                    org.apache.activemq.jaas.properties.user="users.properties"
                    org.apache.activemq.jaas.properties.group="groups.properties";
                };""")
            .neighbour("users.properties", "mia=secret\notto=p\\u00e4ssw\\u00f6rd\n")
            .neighbour("groups.properties", "members=mia\n"));
    }

    @AfterEach
    void close() throws Exception {
        for (Connection connection : connections) {
            connection.close();
        }
    }

    private Session session(Visitor visitor) throws Exception {
        Connection connection = Protocol.connect(secured, visitor);
        connections.add(connection);
        connection.start();
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    private void write(String file, String text) throws Exception {
        Files.writeString(secured.directory().resolve(file), text);
    }

    private String stompRefusal(Visitor visitor) throws Exception {
        try (StompClient client = new StompClient(secured.connector("stomp").port())) {
            return Protocol.logIn(client, visitor).header("message");
        }
    }

    @Test
    void aRefusalDoesNotTellWhetherTheUserExists() throws Exception {
        assertEquals(stompRefusal(Visitor.UNKNOWN), stompRefusal(Visitor.WRONG_PASSWORD));
        for (Protocol protocol : Protocol.values()) {
            assertFalse(protocol.isAllowed(secured, Visitor.ANONYMOUS, Operation.CONNECT, "none"), protocol::name);
        }
        assertFalse(secured.process().output().contains(Visitor.WRONG_PASSWORD.password));
    }

    @Test
    void aCompositeSendGoesToAllItsPartsOrToNone() throws Exception {
        Session member = session(MEMBER);
        send(member, queueNamed("fixed.a"), "first");
        assertFalse(Protocol.STOMP.isAllowed(secured, OUTSIDER, Operation.SEND, "fixed.a,/queue/members.a"));
        assertEquals(List.of("first"), browse(member, queueNamed("fixed.a"), null));
    }

    @Test
    void aWillIsASend() throws Exception {
        MqttConnectOptions options = Protocol.mqttOptions(OUTSIDER);
        options.setWill("members/will", new byte[1], 1, true);
        MqttException refusal = assertThrows(MqttException.class, () -> Protocol.mqttClient(secured).connect(options));
        assertEquals(MqttException.REASON_CODE_NOT_AUTHORIZED, refusal.getReasonCode());
    }

    @Test
    void aMessageCannotNameAnotherUser() throws Exception {
        MessageConsumer consumer = session(MEMBER).createConsumer(queueNamed("fixed.a"));
        Session outsider = session(OUTSIDER);
        Message message = outsider.createMessage();
        message.setStringProperty("JMSXUserID", MEMBER.user);
        outsider.createProducer(queueNamed("fixed.a")).send(message);
        // Qpid JMS drops the claim by itself.
        String vouched = PROVIDER.speaksAmqp() ? null : OUTSIDER.user;
        assertEquals(vouched, receive(consumer).getStringProperty("JMSXUserID"));
    }

    @Test
    @ClassicClientOnly
    void anAdvisoryShowsAMessageOnlyToThoseWhoMayBrowseIt() throws Exception {
        String advisories = "ActiveMQ.Advisory.MessageDelivered.Queue.";
        MessageConsumer listener = session(OUTSIDER).createConsumer(topicNamed(advisories + ">"));
        Session member = session(MEMBER);
        send(member, queueNamed("members.a"), "hidden");
        send(member, queueNamed("fixed.a"), "shown");
        assertEquals("queue://fixed.a", receive(listener).getStringProperty("orignalDestination"));
    }

    @Test
    void aLostRoleStopsOpenProducersAndConsumers() throws Exception {
        Session member = session(MEMBER);
        MessageProducer producer = member.createProducer(queueNamed("members.out"));
        member.createConsumer(queueNamed("members.in"));
        write("groups.properties", "members=otto\n");
        Await.until("the consumer is refused", () -> secured.process().output().contains("to consume from"));
        assertThrows(JMSSecurityException.class, () -> producer.send(member.createMessage()));

        Session newMember = session(OUTSIDER);
        send(newMember, queueNamed("members.in"), "1", "2");
        MessageConsumer consumer = newMember.createConsumer(queueNamed("members.in"));
        assertEquals(List.of("1", "2"), List.of(receiveText(consumer), receiveText(consumer)));
    }

    @Test
    void aRemovedUserIsDisconnected() throws Exception {
        try (StompClient client = new StompClient(secured.connector("stomp").port())) {
            assertEquals("CONNECTED", Protocol.logIn(client, OUTSIDER).command());
            write("users.properties", "mia=secret\n");
            assertEquals("the login is no longer valid", client.read().header("message").split(",")[0]);
        }
    }
}
