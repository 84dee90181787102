package org.ferrymq.interop.topics;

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
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQDestination;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The strategies that abort a consumer: one whose prefetch stays full, or one that does not acknowledge. */
class SlowConsumerTest extends InteropTest {
    private static final String SMALL_PREFETCH = "jms.prefetchPolicy.all=2";
    private static final String FULL = "abortSlowConsumerStrategy checkPeriod='50' ";
    private static final String SILENT = "abortSlowAckConsumerStrategy checkPeriod='50' maxTimeSinceLastAck='300' ";
    private static final Map<String, String> STRATEGIES = Map.of(
        "full", FULL + "maxSlowDuration='300'",
        "fullCount", FULL + "maxSlowDuration='-1' maxSlowCount='1'",
        "fullTwice", FULL + "maxSlowDuration='-1' maxSlowCount='2'",
        "fullConnection", FULL + "maxSlowDuration='100' abortConnection='true'",
        "silent", SILENT + "maxSlowDuration='300'",
        "silentCount", SILENT + "maxSlowDuration='-1' maxSlowCount='2'",
        "silentConnection", SILENT + "maxSlowDuration='100' abortConnection='true'",
        "silentIdle", SILENT + "maxSlowDuration='100' ignoreIdleConsumers='false'");

    private static XmlConfig config() {
        XmlConfig config = new XmlConfig();
        STRATEGIES.forEach((name, strategy) -> {
            String element = "<slowConsumerStrategy><" + strategy + "/></slowConsumerStrategy>";
            config.policy("queue", name + ".>", "", element).policy("topic", name + ".>", "", element);
        });
        return config;
    }

    @BeforeEach
    void useTheSlowConsumerBroker() throws Exception {
        useSharedBroker("slow-consumers", SlowConsumerTest::config);
    }

    @ParameterizedTest
    @ValueSource(strings = {"full", "silent"})
    void aSlowSubscriberIsClosedQuietlyAndAPromptOneOnItsConnectionStays(String strategy) throws Exception {
        Destination source = covered("topic://" + strategy);
        Client client = connect();
        MessageConsumer slow = client.consumer(covered("topic://" + strategy, "?consumer.prefetchSize=2"));
        MessageConsumer prompt = client.consumer(source);
        Session session = connect().session();

        for (String text : numbered(10)) {
            send(session, source, text);
            assertEquals(text, receiveText(prompt));
        }

        awaitClosed(slow);
        assertThrows(IllegalStateException.class, slow::receiveNoWait);
        assertNothingMore(prompt, source);
        assertEquals(List.of(), client.errors());
    }

    @Test
    void anAbortedQueueConsumersMessagesGoToAnother() throws Exception {
        Destination source = covered("queue://silent");
        MessageConsumer slow = stalledConsumer(connect(SMALL_PREFETCH), source);

        MessageConsumer other = connect().consumer(source);

        assertEquals(Set.copyOf(numbered(10)), Set.copyOf(receiveTexts(other, 10)));
        awaitClosed(slow);
        assertNothingMore(other, source);
    }

    @Test
    void anAbortedDurableSubscriberKeepsItsSubscription() throws Exception {
        Topic source = (Topic) covered("topic://full");
        Client client = connectWithClientId(SMALL_PREFETCH);
        MessageConsumer slow = client.durableSubscriber(source, "news", null);
        sendAll(connect().session(), source, numbered(10));
        awaitClosed(slow);
        client.close();

        MessageConsumer again = connectWithClientId().durableSubscriber(source, "news", null);

        assertEquals(numbered(10), receiveTexts(again, 10));
    }

    @ParameterizedTest
    @ValueSource(strings = {"topic://fullCount", "queue://silentCount"})
    void maxSlowCountAbortsWithoutADuration(String strategy) throws Exception {
        awaitClosed(stalledConsumer(connect(SMALL_PREFETCH), covered(strategy)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"topic://fullConnection", "queue://silentConnection"})
    void abortConnectionBreaksTheWholeConnection(String strategy) throws Exception {
        Client client = connect(SMALL_PREFETCH);
        client.consumer(covered(strategy));

        sendAll(connect().session(), covered(strategy), numbered(10));

        client.awaitError();
        Await.until("the connection has failed", client.connection()::isTransportFailed);
        assertThrows(JMSException.class, client::roundTrip);
    }

    @Test
    void oneLongStallCountsOnceAndAnIdleConsumerIsNotSlow() throws Exception {
        MessageConsumer stalledOnce = stalledConsumer(connect(SMALL_PREFETCH), covered("topic://fullTwice"));
        MessageConsumer idle = connect().consumer(covered("queue://silent"));

        awaitClosed(stalledConsumer(connect(SMALL_PREFETCH), covered("topic://silent")));

        assertEquals(numbered(10), receiveTexts(stalledOnce, 10));
        assertNothingMore(idle, covered("queue://silent"));
    }

    @Test
    void withoutIgnoreIdleConsumersOneThatWasSentNothingIsAborted() throws Exception {
        awaitClosed(connect().consumer(covered("queue://silentIdle")));
    }

    @Test
    void readingWithoutAcknowledgingIsSlowAndTheMessageIsRedelivered() throws Exception {
        Destination source = covered("queue://silent");
        MessageConsumer slow = connect().session(Session.CLIENT_ACKNOWLEDGE).createConsumer(source);
        send(connect().session(), source, "order");
        receive(slow);

        awaitClosed(slow);

        Message again = receive(connect().consumer(source));
        assertEquals("order", text(again));
        assertTrue(again.getJMSRedelivered());
    }

    /** This test's destination below a prefix such as "queue://full". */
    private Destination covered(String prefix) {
        return covered(prefix, "");
    }

    private Destination covered(String prefix, String options) {
        String name = prefix + "." + queue.getPhysicalName() + options;
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    /** A consumer that is sent ten messages and reads none. */
    private MessageConsumer stalledConsumer(Client client, Destination source) throws Exception {
        MessageConsumer consumer = client.consumer(source);
        sendAll(connect().session(), source, numbered(10));
        return consumer;
    }

    private static void awaitClosed(MessageConsumer consumer) throws Exception {
        Await.until("the consumer is closed", () -> {
            try {
                consumer.getMessageSelector();
                return false;
            } catch (IllegalStateException closed) {
                return true;
            }
        });
    }
}
