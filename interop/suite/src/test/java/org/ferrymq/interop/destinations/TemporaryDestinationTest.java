package org.ferrymq.interop.destinations;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.apache.activemq.DestinationDoesNotExistException;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQTempDestination;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Temporary queues and topics, which belong to the connection that made them. */
class TemporaryDestinationTest extends InteropTest {
    /** Without the advisories a client cannot know what exists, and leaves the refusal to the broker. */
    private static final String UNINFORMED = "jms.watchTopicAdvisories=false";

    enum Kind {
        QUEUE, TOPIC;

        ActiveMQTempDestination create(Client owner) throws JMSException {
            Session session = owner.session();
            Destination created = this == QUEUE ? session.createTemporaryQueue() : session.createTemporaryTopic();
            return (ActiveMQTempDestination) created;
        }
    }

    @ParameterizedTest
    @EnumSource
    void aReplyComesBackFromAnotherConnection(Kind kind) throws Exception {
        Session server = connect().session();
        MessageConsumer requests = server.createConsumer(queue);
        Client client = connect();
        Session session = client.session();

        for (String text : numbered(10)) {
            Destination replyTo = kind.create(client);
            MessageConsumer replies = session.createConsumer(replyTo);
            Message request = session.createTextMessage(text);
            request.setJMSReplyTo(replyTo);
            session.createProducer(queue).send(request);

            Message received = receive(requests);
            send(server, received.getJMSReplyTo(), "re: " + text(received));

            Message reply = receive(replies);
            assertEquals("re: " + text, text(reply));
            assertEquals(replyTo, reply.getJMSDestination());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aConnectionOpenedLaterCanSend(Kind kind) throws Exception {
        Client owner = connect();
        ActiveMQTempDestination temporary = kind.create(owner);
        MessageConsumer consumer = owner.consumer(temporary);

        send(connectKnowing(temporary).session(), temporary, "hello");

        assertEquals("hello", receiveText(consumer));
    }

    @Test
    void aTemporaryQueueKeepsMessagesUntilItsOwnerConsumes() throws Exception {
        Client owner = connect();
        Destination temporary = Kind.QUEUE.create(owner);

        sendAll(connect(UNINFORMED).session(), temporary, numbered(3));

        assertEquals(numbered(3), receiveTexts(owner.consumer(temporary), 3));
    }

    @Test
    void onlyTheOwnerConsumes() throws Exception {
        Destination temporary = Kind.QUEUE.create(connect());
        Client stranger = connect();

        assertThrows(InvalidDestinationException.class, () -> stranger.consumer(temporary));
        assertThrows(InvalidDestinationException.class, () -> stranger.requestConsumer(temporary, null));
    }

    @ParameterizedTest
    @EnumSource
    void deletingIsRefusedWhileThereIsAConsumer(Kind kind) throws Exception {
        Client owner = connect();
        ActiveMQTempDestination temporary = kind.create(owner);
        MessageConsumer consumer = owner.consumer(temporary);

        assertThrows(JMSException.class, temporary::delete);

        send(connect(UNINFORMED).session(), temporary, "still there");
        assertEquals("still there", receiveText(consumer));
        consumer.close();
        temporary.delete();
    }

    @ParameterizedTest
    @EnumSource
    void aSendAfterDeletionFails(Kind kind) throws Exception {
        ActiveMQTempDestination temporary = kind.create(connect());
        Client sender = connectKnowing(temporary);

        temporary.delete();

        assertGone(temporary, sender);
    }

    @ParameterizedTest(name = "{0}, closed cleanly: {1}")
    @CsvSource({"QUEUE, true", "QUEUE, false", "TOPIC, true", "TOPIC, false"})
    void itEndsWithItsConnection(Kind kind, boolean cleanly) throws Exception {
        Client owner = connect();
        ActiveMQTempDestination temporary = kind.create(owner);
        owner.consumer(temporary);
        Client sender = connectKnowing(temporary);

        if (cleanly) {
            owner.close();
        } else {
            breakSocket(owner);
        }

        assertGone(temporary, sender);
    }

    private Client connectKnowing(ActiveMQDestination temporary) throws Exception {
        Client client = connect();
        Await.until("the destination is announced", () -> !client.connection().isDeleted(temporary));
        return client;
    }

    private void assertGone(ActiveMQDestination temporary, Client informed) throws Exception {
        Await.until("the deletion is announced", () -> informed.connection().isDeleted(temporary));
        assertThrows(InvalidDestinationException.class, () -> sendAnonymously(informed.session(), temporary));
        Session uninformed = connect(UNINFORMED).session();
        assertThrows(DestinationDoesNotExistException.class, () -> uninformed.createProducer(temporary));
        assertThrows(DestinationDoesNotExistException.class, () -> sendAnonymously(uninformed, temporary));
    }

    private static void sendAnonymously(Session session, Destination target) throws JMSException {
        session.createProducer(null).send(target, session.createTextMessage("late"));
    }
}
