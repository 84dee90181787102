package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.InvalidDestinationException;
import jakarta.jms.MessageConsumer;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The removal of durable subscriptions whose subscriber stays away. */
class OfflineSubscriptionTimeoutTest extends InteropTest {
    private static final long TIMEOUT_MILLIS = 1000;
    private static final long SCHEDULE_MILLIS = 50;

    private Client client;

    @BeforeEach
    void useABrokerWithATimeout() throws Exception {
        useSharedBroker("offline-subscriptions", () -> new XmlConfig()
            .attribute("offlineDurableSubscriberTimeout", String.valueOf(TIMEOUT_MILLIS))
            .attribute("offlineDurableSubscriberTaskSchedule", String.valueOf(SCHEDULE_MILLIS)));
        client = connectWithClientId();
    }

    @Test
    void anOfflineSubscriptionGoesWithItsBacklogThoughItsConnectionIsOpen() throws Exception {
        client.durableSubscriber(topic, "news", null).close();
        send(client.session(), topic, "lost");

        awaitTheRemovalOfALaterSubscription();

        assertNothingMore(client.durableSubscriber(topic, "news", null), topic);
    }

    @Test
    void theTimeoutRunsOnlyFromWhenTheSubscriberLeaves() throws Exception {
        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        awaitTheRemovalOfALaterSubscription();
        assertNothingMore(subscriber, topic);

        subscriber.close();
        send(client.session(), topic, "kept");
        awaitTheClock(3 * SCHEDULE_MILLIS);

        assertEquals("kept", receiveText(client.durableSubscriber(topic, "news", null)));
    }

    /** Asking whether a subscription exists ends it, so each attempt leaves a new one alone for the whole timeout. */
    private void awaitTheRemovalOfALaterSubscription() throws Exception {
        Await.until("an offline subscription is removed", () -> {
            client.durableSubscriber(new ActiveMQTopic("witness"), "witness", null).close();
            awaitTheClock(TIMEOUT_MILLIS + 4 * SCHEDULE_MILLIS);
            try {
                client.session().unsubscribe("witness");
                return false;
            } catch (InvalidDestinationException removed) {
                return true;
            }
        });
    }

    private static void awaitTheClock(long millis) throws Exception {
        long due = System.currentTimeMillis() + millis;
        Await.until("the broker's time to act is over", () -> System.currentTimeMillis() > due);
    }
}
