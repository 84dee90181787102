package org.ferrymq.interop.selectors;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What each kind of consumer gets through a selector, and what becomes of the rest. */
class SelectiveConsumerTest extends JmsTest {
    private static final String RED = "colour = 'red'";
    private static final List<String> REDS = List.of("red 1", "red 2");

    @Test
    void unmatchedMessagesStayInOrderForOthers() throws Exception {
        sendColours(queue);

        try (Client client = connect()) {
            assertEquals(REDS, receiveTexts(client.session().createConsumer(queue, RED), 2));
        }

        assertQueueHolds(queue, List.of("blue 1", "green 1", "blue 2"));
    }

    @Test
    void waitingConsumersShareAQueueByTheirSelectors() throws Exception {
        MessageConsumer red = connect().session().createConsumer(queue, RED);
        MessageConsumer blue = connect().session().createConsumer(queue, "colour = 'blue'");

        sendColours(queue);

        assertEquals(REDS, receiveTexts(red, 2));
        assertEquals(List.of("blue 1", "blue 2"), receiveTexts(blue, 2));
        assertQueueHolds(queue, List.of("green 1"));
    }

    @Test
    void aRequeuedMessageReachesAConsumerThatHadPassedIt() throws Exception {
        Session session = connect().session();
        sendWith(session, queue, "held", "colour", "red");
        MessageConsumer holder = connect(PROVIDER.prefetch(1)).consumer(queue);
        awaitPrefetched(holder, 1);
        MessageConsumer selective = connect().session().createConsumer(queue, RED);
        sendColours(queue);
        assertEquals(REDS, receiveTexts(selective, 2));

        holder.close();

        assertEquals("held", receiveText(selective));
    }

    @Test
    void aBrowserSeesOnlyMatches() throws Exception {
        sendColours(queue);

        assertEquals(REDS, browse(connect().session(), queue, RED));
        assertEquals(List.of(), browse(connect().session(), queue, "colour = 'black'"));
    }

    @Test
    void aTopicSubscriberGetsOnlyMatches() throws Exception {
        MessageConsumer selective = connect().session().createConsumer(topic, RED);
        MessageConsumer plain = connect().consumer(topic);

        sendColours(topic);

        assertEquals(REDS, receiveTexts(selective, 2));
        assertEquals(List.of("blue 1", "red 1", "green 1", "blue 2", "red 2"), receiveTexts(plain, 5));
    }

    @Test
    void aDurableSubscriptionKeepsOnlyMatchesOnlineAndOffline() throws Exception {
        try (Client client = connectWithClientId()) {
            MessageConsumer subscriber = client.durableSubscriber(topic, "reds", RED);
            sendColours(topic);
            assertEquals(REDS, receiveTexts(subscriber, 2));
        }

        sendColours(topic);

        assertEquals(REDS, receiveTexts(connectWithClientId().durableSubscriber(topic, "reds", RED), 2));
    }

    /** Classic looks no further than its first page of 200 messages. */
    @FerryMqOnly
    @ParameterizedTest(name = "restart: {0}")
    @ValueSource(booleans = {false, true})
    void aMatchIsFoundBehindADeepBacklog(boolean restart) throws Exception {
        Broker broker = restart ? startBroker(new XmlConfig()) : broker();
        Session session = connect().transactedSession();
        for (int from = 0; from < 20_000; from += 1000) {
            sendAll(session, queue, numbered(from, from + 1000));
            session.commit();
        }
        sendColours(queue);
        if (restart) {
            broker.restart();
        }

        assertEquals(REDS, browse(connect().session(), queue, RED));
        assertEquals(REDS, receiveTexts(connect().session().createConsumer(queue, RED), 2));
        assertEquals(numbered(20_000), receiveTexts(connect().consumer(queue), 20_000));
    }

    private void sendColours(Destination target) throws Exception {
        Session session = connect().session();
        for (String text : List.of("blue 1", "red 1", "green 1", "blue 2", "red 2")) {
            sendWith(session, target, text, "colour", text.split(" ")[0]);
        }
    }
}
