package org.ferrymq.interop.support;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.SharedBrokers;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Provider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;

/** The base of every test that talks to a broker: it hands out brokers, clients and names, and cleans up after. */
public abstract class BrokerTest<Q extends Queue, T extends Topic> {
    /** The client under test. */
    protected static final Provider PROVIDER = Provider.underTest();

    private static final AtomicInteger TEST_NUMBER = new AtomicInteger();
    private static final String SENTINEL = "sentinel";

    /** A queue that no other test uses. */
    protected Q queue;
    /** A topic that no other test uses, with the same name as the queue. */
    protected T topic;

    private final List<Client> clients = new CopyOnWriteArrayList<>();
    private final List<Broker> ownBrokers = new ArrayList<>();
    private String name;
    private Broker broker;

    @BeforeEach
    void nameDestinations(TestInfo test) {
        name = test.getTestMethod().orElseThrow().getName() + "-" + TEST_NUMBER.incrementAndGet();
        queue = queueNamed(name);
        topic = topicNamed(name);
    }

    @AfterEach
    void cleanUp() throws Exception {
        boolean died = broker != null && broker.hasDied();
        // Brokers go first, which frees any client that is blocked on them.
        for (Broker own : ownBrokers) {
            own.kill();
        }
        clients.forEach(Client::discard);
        assertFalse(died, () -> "the broker ended by itself\n" + broker.logTail());
    }

    /** The broker this test chose, or else the one with default settings that all tests share. */
    protected Broker broker() throws Exception {
        return broker != null ? broker : useSharedBroker("default", XmlConfig::new);
    }

    /** Uses a broker that lives for the whole run, for tests that never stop it. */
    protected Broker useSharedBroker(String sharedName, Supplier<BrokerConfig> config) throws Exception {
        broker = SharedBrokers.get(sharedName, config);
        return broker;
    }

    /** Starts a broker on an empty directory for this test alone; the wrapper is a command to run it under. */
    protected Broker startBroker(BrokerConfig config, String... wrapper) throws Exception {
        broker = newBroker(config, wrapper);
        broker.start();
        return broker;
    }

    /** A broker that has not started, and that ends with this test. */
    protected Broker newBroker(BrokerConfig config, String... wrapper) throws Exception {
        Broker own = new Broker(name + "-" + ownBrokers.size(), config, List.of(wrapper));
        ownBrokers.add(own);
        return own;
    }

    protected abstract Q queueNamed(String queueName);

    protected abstract T topicNamed(String topicName);

    protected Q queue(String suffix) {
        return queueNamed(name + "-" + suffix);
    }

    /** Opens a started connection to the broker's first connector, with URL options such as "jms.clientID=a". */
    protected Client connect(String... options) throws Exception {
        return connectTo(broker().url(), options);
    }

    /** Connects with the client id that is this test's own, as a durable subscriber must. */
    protected Client connectWithClientId(String... options) throws Exception {
        return connect(Stream.concat(Stream.of(PROVIDER.clientId(name)), Stream.of(options)).toArray(String[]::new));
    }

    protected Client connectTo(String url, String... options) throws JMSException {
        return connectWith(PROVIDER, url, options);
    }

    protected Client connectWith(Provider provider, String url, String... options) throws JMSException {
        Client client = Client.open(provider, url, options);
        clients.add(client);
        return client;
    }

    /** Whether the broker accepts a connection at the moment. */
    protected boolean canConnectTo(String url, String... options) {
        try {
            Client.open(url, options).close();
            return true;
        } catch (JMSException refused) {
            return false;
        }
    }

    /** Closes the client's socket without a goodbye, and waits until the broker has cleaned up after it. */
    protected void breakSocket(Client client) throws Exception {
        String clientId = client.jmsConnection().getClientID();
        client.roundTrip();
        PROVIDER.breakSocket(client.jmsConnection());
        Await.until("the broker frees the client id", () -> canConnectTo(broker.url(), PROVIDER.clientId(clientId)));
    }

    /** Drains the queue on a new connection, and checks that it held these texts in this order and nothing more. */
    protected void assertQueueHolds(Queue source, List<String> expected) throws Exception {
        try (Client client = connect()) {
            MessageConsumer consumer = client.consumer(source);
            assertEquals(expected, receiveTexts(consumer, expected.size()));
            assertNothingMore(consumer, source);
        }
    }

    /** Shows that nothing else is on its way to the consumer, by sending a sentinel that must arrive next. */
    protected void assertNothingMore(MessageConsumer consumer, Destination source) throws Exception {
        try (Client client = connect()) {
            send(client.session(), source, SENTINEL);
        }
        assertEquals(SENTINEL, receiveText(consumer), "an unexpected message came before the sentinel");
    }
}
