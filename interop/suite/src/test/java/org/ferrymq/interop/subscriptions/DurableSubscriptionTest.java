package org.ferrymq.interop.subscriptions;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import jakarta.jms.DeliveryMode;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Subscriptions that collect messages while their subscriber is away. */
class DurableSubscriptionTest extends JmsTest {
    private static final String NAME = "news";

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void anOfflineSubscriptionKeepsWhatCameAfterIt(int deliveryMode) throws Exception {
        Session session = connect(PROVIDER.syncSends()).session();
        send(session, topic, "too early");
        subscribeAndLeave(topic);

        sendAll(session, topic, deliveryMode, numbered(150));

        assertSubscriptionHolds(topic, null, numbered(150));
    }

    @Test
    void theClientIdAndTheNameTogetherIdentifyASubscription() throws Exception {
        Client client = connectWithClientId();
        Client other = connect(PROVIDER.clientId("other-" + topic.getTopicName()));
        List<MessageConsumer> subscribers = List.of(client.durableSubscriber(topic, NAME, null),
            client.durableSubscriber(topic, "more", null), other.durableSubscriber(topic, NAME, null));

        sendAll(connect().session(), topic, numbered(3));

        for (MessageConsumer subscriber : subscribers) {
            assertEquals(numbered(3), receiveTexts(subscriber, 3));
        }
    }

    @Test
    void subscriptionsAndTheirProgressSurviveACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Topic wildcard = topicNamed(topic.getTopicName() + ".>");
        Client before = connectWithClientId();
        before.durableSubscriber(topic, "selective", "wanted").close();
        before.durableSubscriber(wildcard, "wildcard", null).close();
        before.durableSubscriber(topic, "removed", null).close();
        Session transacted = before.transactedSession();
        MessageConsumer subscriber = transacted.createDurableSubscriber(topic, NAME);
        sendAll(before.session(), topic, numbered(3));
        assertEquals("m0", receiveText(subscriber));
        before.session().unsubscribe("removed");
        transacted.commit();

        broker.crash();
        broker.start();

        sendWith(connect().session(), topic, "m3", "wanted", true);
        assertSubscriptionHolds(topic, null, numbered(1, 4));
        Client after = connectWithClientId();
        assertEquals("m3", receiveText(after.durableSubscriber(topic, "selective", "wanted")));
        assertEquals(numbered(4), receiveTexts(after.durableSubscriber(wildcard, "wildcard", null), 4));
        assertNothingMore(after.durableSubscriber(topic, "removed", null), topic);
    }

    @Test
    void aChangedSelectorDiscardsTheBacklog() throws Exception {
        subscribeAndLeave(topic);
        send(connect().session(), topic, "discarded");

        assertSubscriptionHolds(topic, "colour IS NULL", List.of());
    }

    @Test
    void aChangedTopicDiscardsTheBacklog() throws Exception {
        Topic other = topicNamed(topic.getTopicName() + "-other");
        subscribeAndLeave(topic);
        send(connect().session(), topic, "discarded");

        subscribeAndLeave(other);

        send(connect().session(), topic, "no longer wanted");
        assertSubscriptionHolds(other, null, List.of());
        assertSubscriptionHolds(topic, null, List.of());
    }

    @Test
    void unsubscribingDiscardsTheBacklog() throws Exception {
        subscribeAndLeave(topic);
        send(connect().session(), topic, "discarded");

        try (Client client = connectWithClientId()) {
            client.session().unsubscribe(NAME);
        }

        send(connect().session(), topic, "for nobody");
        assertSubscriptionHolds(topic, null, List.of());
    }

    @Test
    void unsubscribingAnUnknownNameIsRefused() throws Exception {
        Session session = connectWithClientId().session();

        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe(NAME));
    }

    @Test
    void anActiveSubscriptionCanBeNeitherRemovedNorJoined() throws Exception {
        Client client = connectWithClientId();
        MessageConsumer subscriber = client.durableSubscriber(topic, NAME, null);

        Class<? extends JMSException> refusal =
            PROVIDER.speaksCore() ? jakarta.jms.IllegalStateException.class : JMSException.class;
        assertThrowsExactly(refusal, () -> client.session().unsubscribe(NAME));
        assertThrowsExactly(refusal, () -> client.durableSubscriber(topic, NAME, null));

        assertNothingMore(subscriber, topic);
    }

    @Test
    void aWildcardSubscriptionCollectsFromTopicsCreatedWhileItIsOffline() throws Exception {
        Topic wildcard = topicNamed(topic.getTopicName() + ".*");
        Topic later = topicNamed(topic.getTopicName() + ".later");
        subscribeAndLeave(wildcard);
        send(connect().session(), topic, "no match");
        send(connect().session(), later, "match");

        MessageConsumer subscriber = connectWithClientId().durableSubscriber(wildcard, NAME, null);

        Message message = receive(subscriber);
        assertEquals("match", text(message));
        assertEquals(later, message.getJMSDestination());
        assertNothingMore(subscriber, later);
    }

    @Test
    void whatWasReadButNotAcknowledgedIsRedeliveredAfterAClose() throws Exception {
        try (Client client = connectWithClientId()) {
            MessageConsumer first = client.session(Session.CLIENT_ACKNOWLEDGE).createDurableSubscriber(topic, NAME);
            sendAll(connect().session(), topic, numbered(3));
            receive(first).acknowledge();
            receive(first);
            awaitPrefetched(first, 1);
        }

        MessageConsumer second = connectWithClientId().durableSubscriber(topic, NAME, null);

        Message read = receive(second);
        assertEquals("m1", text(read));
        assertEquals(2, read.getIntProperty("JMSXDeliveryCount"));
        Message onlyPrefetched = receive(second);
        assertEquals("m2", text(onlyPrefetched));
        assertFalse(onlyPrefetched.getJMSRedelivered());
    }

    @Test
    @NotWithCore("the client does not limit redeliveries")
    void aPoisonMessageGoesToTheDeadLetterQueue() throws Exception {
        try (Client client = connectWithClientId(PROVIDER.maxRedeliveries(0))) {
            Session session = client.transactedSession();
            MessageConsumer subscriber = session.createDurableSubscriber(topic, NAME);
            send(connect().session(), topic, "poison");
            Message poison = receive(subscriber);

            session.rollback();

            assertNothingMore(subscriber, topic);
            session.commit();
            Message dead = deadLetter(poison);
            assertEquals("poison", text(dead));
            if (dead instanceof ActiveMQMessage classic) {
                assertEquals(topic, classic.getOriginalDestination());
            }
        }
        assertSubscriptionHolds(topic, null, List.of());
    }

    private void subscribeAndLeave(Topic source) throws Exception {
        try (Client client = connectWithClientId()) {
            client.durableSubscriber(source, NAME, null);
        }
    }

    private void assertSubscriptionHolds(Topic source, String selector, List<String> expected) throws Exception {
        try (Client client = connectWithClientId()) {
            MessageConsumer subscriber = client.durableSubscriber(source, NAME, selector);
            assertEquals(expected, receiveTexts(subscriber, expected.size()));
            assertNothingMore(subscriber, source);
        }
    }
}
