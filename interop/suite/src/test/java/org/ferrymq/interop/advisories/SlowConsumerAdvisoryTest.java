package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ConsumerInfo;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ActiveMQ.Advisory.SlowConsumer.* and MessageDiscarded.*. */
class SlowConsumerAdvisoryTest extends AdvisoryTest {
    private static final String SMALL_WINDOW = "jms.prefetchPolicy.all=2";

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aConsumerThatFallsBehindIsReportedOnce(Kind kind) throws Exception {
        apply(AdvisoryPolicy.SLOW);
        Client client = connect(SMALL_WINDOW);
        ActiveMQDestination source = destination(kind, client);
        Listener listener = listen("SlowConsumer." + kind.word(), source);
        MessageConsumer slow = client.consumer(source);

        flood(source, 20);

        assertReports(listener.next(), slow);
        listener.assertNothingMore();
    }

    @Test
    void aDurableSubscriberThatFallsBehindIsReported() throws Exception {
        apply(AdvisoryPolicy.SLOW);
        Listener listener = listen("SlowConsumer.Topic", topic);
        MessageConsumer slow = connectWithClientId(SMALL_WINDOW).durableSubscriber(topic, "news", null);

        flood(topic, 20);

        assertReports(listener.next(), slow);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aConsumerWithRoomInItsWindowIsNotReported(Kind kind) throws Exception {
        apply(AdvisoryPolicy.SLOW);
        Client client = connect();
        ActiveMQDestination source = destination(kind, client);
        Listener listener = listen("SlowConsumer." + kind.word(), source);
        MessageConsumer roomy = client.consumer(source);

        flood(source, 20);

        awaitPrefetched(roomy, 20);
        listener.assertNothingMore();
    }

    @Test
    void eachMessageBeyondThePendingLimitIsReportedWithARunningCount() throws Exception {
        apply(AdvisoryPolicy.DISCARDING);
        Listener listener = listen("MessageDiscarded.Topic", topic);
        MessageConsumer slow = connect(SMALL_WINDOW).consumer(topic);

        // Two fill the window and five may wait, so the three oldest of those that wait must go.
        List<String> discarded = flood(topic, 10).subList(2, 5);

        for (String id : discarded) {
            Advisory advisory = listener.next();
            assertCarries(advisory, id, topic, null);
            assertEquals(Map.of("orignalMessageId", id, "orignalDestination", topic.getQualifiedName(),
                "consumerId", idOf(slow).toString(), "discardedCount", discarded.indexOf(id) + 1), advisory.details());
        }
        listener.assertNothingMore();
    }

    @Test
    void aSlowSubscriberAndItsLossesAreNotReportedByDefault() throws Exception {
        apply(AdvisoryPolicy.DISCARDING_SILENTLY);
        Listener slowness = listen("SlowConsumer.Topic", topic);
        Listener losses = listen("MessageDiscarded.Topic", topic);
        MessageConsumer slow = connect(SMALL_WINDOW).consumer(topic);

        flood(topic, 10);

        assertEquals(List.of("m0", "m1", "m5"), receiveTexts(slow, 3));
        slowness.assertNothingMore();
        losses.assertNothingMore();
    }

    private List<String> flood(Destination target, int count) throws Exception {
        Client sender = connect();
        List<String> ids = new ArrayList<>();
        for (String body : numbered(count)) {
            ids.add(publish(sender, target, DeliveryMode.NON_PERSISTENT, body));
        }
        return ids;
    }

    private static void assertReports(Advisory advisory, MessageConsumer slow) throws Exception {
        assertEquals(idOf(slow), advisory.data(ConsumerInfo.class).getConsumerId());
        assertEquals(Map.of("consumerId", idOf(slow).toString()), advisory.details());
    }
}
