package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import java.util.List;
import java.util.Set;
import org.apache.activemq.command.ActiveMQDestination;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ActiveMQ.Advisory.NoConsumer.*, where the advisory is the unwanted message itself. */
class NoConsumerAdvisoryTest extends AdvisoryTest {
    @BeforeEach
    void askForTheAdvisory() throws Exception {
        apply(AdvisoryPolicy.NO_CONSUMERS);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aNonPersistentMessageThatFindsNobodyIsForwardedWhole(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("NoConsumer." + kind.word(), target);

        String id = publish(client, target, DeliveryMode.NON_PERSISTENT, "body");

        Advisory advisory = listener.next();
        assertEquals("NoConsumer." + kind.word() + "." + target.getPhysicalName(), advisory.topic());
        assertEquals("body", text(advisory.message()));
        assertEquals(id, advisory.message().getJMSMessageID());
        assertEquals(Set.of("colour"), advisory.message().getProperties().keySet());
        assertNull(advisory.message().getJMSType());
        assertNull(advisory.message().getDataStructure());
        listener.assertNothingMore();
    }

    @Test
    void theQueueKeepsTheMessageAllTheSame() throws Exception {
        Listener listener = listen("NoConsumer.Queue", queue);

        publish(connect(), queue, DeliveryMode.NON_PERSISTENT, "body");

        assertEquals("body", text(listener.next().message()));
        assertQueueHolds(queue, List.of("body"));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void neitherAPersistentMessageNorOneWithAConsumerIsReported(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("NoConsumer." + kind.word(), target);

        publish(client, target, DeliveryMode.PERSISTENT, "persistent");
        client.consumer(target);
        publish(client, target, DeliveryMode.NON_PERSISTENT, "wanted");

        listener.assertNothingMore();
    }

    @Test
    void aConsumerWhoseSelectorRefusesTheMessageCountsOnAQueueButNotOnATopic() throws Exception {
        Listener ofQueue = listen("NoConsumer.Queue", queue);
        Listener ofTopic = listen("NoConsumer.Topic", topic);
        Client client = connect();

        for (Destination target : List.of(queue, topic)) {
            client.session().createConsumer(target, "colour = 'blue'");
            publish(client, target, DeliveryMode.NON_PERSISTENT, "body");
        }

        assertEquals("body", text(ofTopic.next().message()));
        ofQueue.assertNothingMore();
    }
}
