package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.Destination;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each acknowledgement mode removes what it should and keeps messages flowing. */
class AcknowledgementTest extends JmsTest {
    private static final String SMALL_PREFETCH = PROVIDER.prefetch(10);
    private static final int MANY = 205;

    static Stream<Arguments> modes() {
        return Stream.of(
            arguments(named("auto", Session.AUTO_ACKNOWLEDGE)),
            arguments(named("dups-ok", Session.DUPS_OK_ACKNOWLEDGE)),
            arguments(named("client", Session.CLIENT_ACKNOWLEDGE)),
            arguments(named("individual", PROVIDER.individualAcknowledge())),
            arguments(named("transacted", Session.SESSION_TRANSACTED)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("modes")
    void aQueueDeliversFarBeyondThePrefetchAndForgetsWhatIsAcknowledged(int mode) throws Exception {
        receiveManyThenAcknowledge(queue, mode, SMALL_PREFETCH);

        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("modes")
    void aTopicDeliversFarBeyondThePrefetch(int mode) throws Exception {
        receiveManyThenAcknowledge(topic, mode, SMALL_PREFETCH);
    }

    @Test
    @ClassicClientOnly
    void optimisedAcknowledgementKeepsMessagesFlowing() throws Exception {
        for (Destination source : List.of(queue, topic)) {
            receiveManyThenAcknowledge(source, Session.AUTO_ACKNOWLEDGE, SMALL_PREFETCH,
                "jms.optimizeAcknowledge=true");
        }

        assertQueueHolds(queue, List.of());
    }

    @Test
    void autoAcknowledgementCoversOnlyWhatWasReceived() throws Exception {
        sendAll(connect().session(), queue, numbered(5));
        Client client = connect();

        receiveTexts(client.consumer(queue), 2);
        client.close();

        assertQueueHolds(queue, numbered(2, 5));
    }

    @Test
    void clientAcknowledgementCoversEverythingReceivedSoFar() throws Exception {
        sendAll(connect().session(), queue, numbered(6));
        Client client = connect();
        MessageConsumer consumer = client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);

        Message first = receive(consumer);
        receiveTexts(consumer, 2);
        first.acknowledge();
        receive(consumer);
        client.close();

        assertQueueHolds(queue, numbered(3, 6));
    }

    @Test
    void individualAcknowledgementCoversOneMessage() throws Exception {
        sendAll(connect().session(), queue, numbered(5));
        Client client = connect();
        MessageConsumer consumer = client.individualSession().createConsumer(queue);
        List<Message> messages = List.of(receive(consumer), receive(consumer), receive(consumer), receive(consumer));

        messages.get(3).acknowledge();
        messages.get(1).acknowledge();
        client.close();

        assertQueueHolds(queue, List.of("m0", "m2", "m4"));
    }

    @Test
    void recoverDeliversUnacknowledgedMessagesOnceMore() throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        Client client = connect();
        Session session = client.session(Session.CLIENT_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(queue);
        receive(consumer).acknowledge();
        receiveTexts(consumer, 2);

        session.recover();

        for (String expected : numbered(1, 3)) {
            Message again = receive(consumer);
            assertEquals(expected, text(again));
            assertTrue(again.getJMSRedelivered());
        }
        assertNothingMore(consumer, queue);
        assertEquals(List.of(), client.errors());
    }

    private void receiveManyThenAcknowledge(Destination source, int mode, String... options) throws Exception {
        Client client = connect(options);
        Session session = client.session(mode);
        MessageConsumer consumer = session.createConsumer(source);
        sendAll(connect(PROVIDER.asyncSends()).session(), source, numbered(MANY));

        List<Message> messages = new ArrayList<>();
        for (String expected : numbered(MANY)) {
            Message message = receive(consumer);
            assertEquals(expected, text(message));
            messages.add(message);
        }
        if (session.getTransacted()) {
            session.commit();
        } else {
            for (Message message : messages) {
                message.acknowledge();
            }
        }

        client.roundTrip();
        assertEquals(List.of(), client.errors());
        client.close();
    }
}
