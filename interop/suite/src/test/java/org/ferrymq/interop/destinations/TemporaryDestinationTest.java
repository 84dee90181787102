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
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import org.apache.activemq.DestinationDoesNotExistException;
import org.apache.activemq.command.ActiveMQDestination;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Temporary queues and topics, which belong to the connection that made them. */
class TemporaryDestinationTest extends JmsTest {
    private static final boolean WATCHES_ADVISORIES = PROVIDER instanceof ClassicProvider;
    /** Without the advisories a client cannot know what exists, and leaves the refusal to the broker. */
    private static final String UNINFORMED = "jms.watchTopicAdvisories=false";

    enum Kind {
        QUEUE, TOPIC;

        Destination create(Client owner) throws JMSException {
            Session session = owner.session();
            return this == QUEUE ? session.createTemporaryQueue() : session.createTemporaryTopic();
        }

        void delete(Destination temporary) throws JMSException {
            if (this == QUEUE) {
                ((TemporaryQueue) temporary).delete();
            } else {
                ((TemporaryTopic) temporary).delete();
            }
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
            // Core does not say of a message's address that it is temporary.
            assertTrue(PROVIDER.speaksCore() || replyTo.equals(reply.getJMSDestination()));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aConnectionOpenedLaterCanSend(Kind kind) throws Exception {
        Client owner = connect();
        Destination temporary = kind.create(owner);
        MessageConsumer consumer = owner.consumer(temporary);

        send(connectKnowing(temporary).session(), temporary, "hello");

        assertEquals("hello", receiveText(consumer));
    }

    @Test
    void aTemporaryQueueKeepsMessagesUntilItsOwnerConsumes() throws Exception {
        Client owner = connect();
        Destination temporary = Kind.QUEUE.create(owner);

        sendAll(connectUninformed().session(), temporary, numbered(3));

        assertEquals(numbered(3), receiveTexts(owner.consumer(temporary), 3));
    }

    @Test
    @NotWithCore("the client refuses it by itself")
    void onlyTheOwnerConsumes() throws Exception {
        Destination temporary = Kind.QUEUE.create(connect());
        Client stranger = connect();

        assertThrows(InvalidDestinationException.class, () -> stranger.consumer(temporary));
    }

    @Test
    @ClassicClientOnly
    void theBrokerRefusesAStrangerToo() throws Exception {
        Destination temporary = Kind.QUEUE.create(connect());
        Client stranger = connect();

        assertThrows(InvalidDestinationException.class, () -> stranger.requestConsumer(temporary, null));
    }

    @ParameterizedTest
    @EnumSource
    void deletingIsRefusedWhileThereIsAConsumer(Kind kind) throws Exception {
        Client owner = connect();
        Destination temporary = kind.create(owner);
        MessageConsumer consumer = owner.consumer(temporary);

        assertThrows(JMSException.class, () -> kind.delete(temporary));

        send(connectUninformed().session(), temporary, "still there");
        assertEquals("still there", receiveText(consumer));
        consumer.close();
        kind.delete(temporary);
    }

    @ParameterizedTest
    @EnumSource
    @NotOnArtemis
    @NotWithCore("the client creates a missing destination again")
    void aSendAfterDeletionFails(Kind kind) throws Exception {
        Destination temporary = kind.create(connect());
        Client sender = connectKnowing(temporary);

        kind.delete(temporary);

        assertGone(passedOn(temporary), sender);
    }

    @ParameterizedTest(name = "{0}, closed cleanly: {1}")
    @CsvSource({"QUEUE, true", "QUEUE, false", "TOPIC, true", "TOPIC, false"})
    @NotOnArtemis
    @NotWithCore("the client creates a missing destination again")
    void itEndsWithItsConnection(Kind kind, boolean cleanly) throws Exception {
        Client owner = connect();
        Destination temporary = kind.create(owner);
        owner.consumer(temporary);
        Client sender = connectKnowing(temporary);

        if (cleanly) {
            owner.close();
        } else {
            breakSocket(owner);
        }

        assertGone(passedOn(temporary), sender);
    }

    private Client connectUninformed() throws Exception {
        return WATCHES_ADVISORIES ? connect(UNINFORMED) : connect();
    }

    private Client connectKnowing(Destination temporary) throws Exception {
        Client client = connect();
        awaitAnnouncement(client, temporary, false);
        return client;
    }

    private static void awaitAnnouncement(Client client, Destination temporary, boolean deleted) throws Exception {
        Await.until("the client has been told",
            () -> !WATCHES_ADVISORIES || client.connection().isDeleted((ActiveMQDestination) temporary) == deleted);
    }

    private void assertGone(Destination temporary, Client informed) throws Exception {
        awaitAnnouncement(informed, temporary, true);
        assertThrows(InvalidDestinationException.class, () -> sendAnonymously(informed.session(), temporary));

        Session uninformed = connectUninformed().session();
        Class<? extends JMSException> refusal =
            WATCHES_ADVISORIES ? DestinationDoesNotExistException.class : InvalidDestinationException.class;
        assertThrows(refusal, () -> uninformed.createProducer(temporary));
        assertThrows(refusal, () -> sendAnonymously(uninformed, temporary));
    }

    private static void sendAnonymously(Session session, Destination target) throws JMSException {
        session.createProducer(null).send(target, session.createTextMessage("late"));
    }
}
