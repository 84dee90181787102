package org.ferrymq.interop.topics;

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

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Set;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets the messages that a topic has kept. Here a topic keeps its last three. */
class RetroactiveConsumerTest extends RecoveryTest {
    @Test
    void anOrdinaryConsumerGetsNone() throws Exception {
        apply("count");

        sendAll(connect().session(), topic, numbered(2));

        assertRecovers(List.of(), connect().consumer(topic));
    }

    @Test
    void aConnectionCanMakeAllItsConsumersRetroactive() throws Exception {
        apply("count");

        sendAll(connect().session(), topic, numbered(2));

        assertRecovers(numbered(2), connect("jms.useRetroactiveConsumer=true").consumer(topic));
    }

    @Test
    void alwaysRetroactiveNeedsNoRequest() throws Exception {
        apply("always");

        sendAll(connect().session(), topic, numbered(2));

        assertRecovers(numbered(2), connect().consumer(topic));
    }

    @Test
    void whatOthersConsumedIsStillKeptAndIsNotMarkedRedelivered() throws Exception {
        apply("count");
        MessageConsumer live = connect().consumer(topic);
        send(connect().session(), topic, "news");
        assertEquals("news", receiveText(live));

        for (int late = 0; late < 2; late++) {
            Message recovered = receive(connect().consumer(retroactive()));
            assertEquals("news", text(recovered));
            assertFalse(recovered.getJMSRedelivered());
        }
    }

    @Test
    void aSelectorChoosesAmongWhatWasKept() throws Exception {
        apply("count");
        Session session = connect().session();
        for (int number = 0; number < 5; number++) {
            sendWith(session, topic, "m" + number, "odd", number % 2 == 1);
        }

        MessageConsumer consumer = session.createConsumer(retroactive(), "odd IS NULL OR odd");

        assertRecovers(List.of("m3"), consumer);
    }

    @Test
    void aWildcardSubscriberGetsWhatEachTopicKept() throws Exception {
        apply("count");
        String parent = topic.getTopicName();
        Session session = connect().session();
        sendAll(session, new ActiveMQTopic(parent + ".a"), numbered(4));
        sendAll(session, new ActiveMQTopic(parent + ".b"), numbered(4, 8));

        MessageConsumer consumer = connect().consumer(new ActiveMQTopic(parent + ".*?consumer.retroactive=true"));

        assertEquals(Set.of("m1", "m2", "m3", "m5", "m6", "m7"), Set.copyOf(receiveTexts(consumer, 6)));
        assertNothingMore(consumer, new ActiveMQTopic(parent + ".a"));
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void aNewDurableSubscriptionStartsWithWhatWasKept(int deliveryMode) throws Exception {
        apply("count");
        Client client = connectWithClientId();

        sendAll(client.session(), topic, deliveryMode, numbered(5));

        assertRecovers(numbered(2, 5), client.durableSubscriber(retroactive(), "news", null));
    }

    @Test
    void aDurableSubscriptionWithABacklogGetsOnlyThat() throws Exception {
        apply("count");
        Client client = connectWithClientId();
        client.durableSubscriber(retroactive(), "news", null).close();

        sendAll(client.session(), topic, numbered(5));

        assertRecovers(numbered(5), client.durableSubscriber(retroactive(), "news", null));
    }

    @Test
    void alwaysRetroactiveLeavesDurableSubscriptionsOut() throws Exception {
        apply("always");

        sendAll(connect().session(), topic, numbered(2));

        assertRecovers(List.of(), connectWithClientId().durableSubscriber(topic, "news", null));
    }
}
