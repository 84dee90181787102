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
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.SharedBrokers;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;

/** The base of every test that talks to a broker: it hands out brokers, clients and names, and cleans up after. */
public abstract class InteropTest {
    private static final AtomicInteger TEST_NUMBER = new AtomicInteger();
    private static final String SENTINEL = "sentinel";

    /** A queue that no other test uses. */
    protected ActiveMQQueue queue;
    /** A topic that no other test uses, with the same name as the queue. */
    protected ActiveMQTopic topic;

    private final List<Client> clients = new CopyOnWriteArrayList<>();
    private final List<Broker> ownBrokers = new ArrayList<>();
    private String name;
    private Broker broker;

    @BeforeEach
    void nameDestinations(TestInfo test) {
        name = test.getTestMethod().orElseThrow().getName() + "-" + TEST_NUMBER.incrementAndGet();
        queue = new ActiveMQQueue(name);
        topic = new ActiveMQTopic(name);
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
        broker = new Broker(name + "-" + ownBrokers.size(), config, List.of(wrapper));
        ownBrokers.add(broker);
        broker.start();
        return broker;
    }

    protected ActiveMQQueue queue(String suffix) {
        return new ActiveMQQueue(name + "-" + suffix);
    }

    /** This test's queue, with options in its name such as "consumer.exclusive=true". */
    protected ActiveMQQueue queueWith(String options) {
        return new ActiveMQQueue(queue.getPhysicalName() + "?" + options);
    }

    /** Opens a started connection to the broker's first connector, with URL options such as "jms.clientID=a". */
    protected Client connect(String... options) throws Exception {
        return connectTo(broker().url(), options);
    }

    /** Connects with the client id that is this test's own, as a durable subscriber must. */
    protected Client connectWithClientId(String... options) throws Exception {
        return connect(Stream.concat(Stream.of("jms.clientID=" + name), Stream.of(options)).toArray(String[]::new));
    }

    protected Client connectTo(String url, String... options) throws JMSException {
        Client client = Client.open(url, options);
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
        String clientId = client.connection().getClientID();
        client.roundTrip();
        client.socket().close();
        Await.until("the broker releases the client id", () -> canConnectTo(broker.url(), "jms.clientID=" + clientId));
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
