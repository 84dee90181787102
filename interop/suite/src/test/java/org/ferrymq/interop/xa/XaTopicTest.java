package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Publishing and durable subscriptions inside a branch. */
class XaTopicTest extends XaTest {
    @ParameterizedTest
    @EnumSource
    void subscribersGetOnlyWhatIsCommitted(Outcome outcome) throws Exception {
        subscribeAndLeave("offline");
        MessageConsumer online = connect().consumer(topic);
        XaClient client = connectXa();
        client.work(xid, () -> sendAll(client.session(), topic, numbered(3)));

        outcome.apply(client, xid);

        List<String> expected = numbered(outcome.commits() ? 3 : 0);
        assertEquals(expected, receiveTexts(online, expected.size()));
        assertNothingMore(online, topic);
        MessageConsumer durable = connectWithClientId().durableSubscriber(topic, "offline", null);
        assertEquals(expected, receiveTexts(durable, expected.size()));
        assertEquals("sentinel", receiveText(durable));
    }

    @Test
    void preparedPublicationsReachNoSubscriberUntilCommitted() throws Exception {
        MessageConsumer durable = connectWithClientId().durableSubscriber(topic, "online", null);
        MessageConsumer plain = connect().consumer(topic);
        prepareSends(xid, topic, numbered(3)).close();
        assertNothingMore(durable, topic);
        assertEquals("sentinel", receiveText(plain));

        resolve(xid, true);

        assertEquals(numbered(3), receiveTexts(durable, 3));
        assertEquals(numbered(3), receiveTexts(plain, 3));
        assertNothingMore(durable, topic);
    }

    @ParameterizedTest
    @EnumSource
    void receivesOfADurableSubscriberShareTheOutcomeAndLeaveOtherSubscriptionsAlone(Outcome outcome) throws Exception {
        String clientId = subscribeAndLeave("enlisted");
        subscribeAndLeave("other");
        sendAll(connect().session(), topic, numbered(4));
        XaClient client = connectXa("jms.clientID=" + clientId);
        MessageConsumer enlisted = client.session().createDurableSubscriber(topic, "enlisted");
        client.work(xid, () -> assertEquals(numbered(2), receiveTexts(enlisted, 2)));

        outcome.apply(client, xid);
        client.close();

        Client back = connectWithClientId();
        assertEquals(numbered(4), receiveTexts(back.durableSubscriber(topic, "other", null), 4));
        List<String> expected = numbered(outcome.commits() ? 2 : 0, 4);
        MessageConsumer again = back.durableSubscriber(topic, "enlisted", null);
        assertEquals(expected, receiveTexts(again, expected.size()));
        assertNothingMore(again, topic);
    }

    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void preparedReceivesStayHiddenFromADurableSubscriberThatComesBack(boolean commit) throws Exception {
        String clientId = subscribeAndLeave("enlisted");
        sendAll(connect().session(), topic, numbered(4));
        XaClient client = connectXa("jms.clientID=" + clientId);
        MessageConsumer enlisted = client.session().createDurableSubscriber(topic, "enlisted");
        client.work(xid, () -> assertEquals(numbered(2), receiveTexts(enlisted, 2)));
        client.prepare(xid);
        client.close();
        try (Client back = connectWithClientId()) {
            assertEquals(numbered(2, 4), receiveTexts(back.durableSubscriber(topic, "enlisted", null), 2));
        }

        resolve(xid, commit);

        List<String> expected = numbered(commit ? 0 : 2);
        MessageConsumer again = connectWithClientId().durableSubscriber(topic, "enlisted", null);
        assertEquals(expected, receiveTexts(again, expected.size()));
        assertNothingMore(again, topic);
    }

    /** Returns the client id that owns the subscription. */
    private String subscribeAndLeave(String subscription) throws Exception {
        try (Client client = connectWithClientId()) {
            client.durableSubscriber(topic, subscription, null);
            return client.connection().getClientID();
        }
    }
}
