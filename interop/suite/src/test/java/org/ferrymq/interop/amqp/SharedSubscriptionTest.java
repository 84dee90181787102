package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.prefetched;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** JMS 2.0's shared subscriptions. Without a client id they are global, so that connections can share them. */
class SharedSubscriptionTest extends AmqpTest {
    @ParameterizedTest(name = "durable: {0}, global: {1}")
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void eachMessageGoesToOneOfTheConsumers(boolean durable, boolean global) throws Exception {
        Client first = client(global);
        Client second = global ? client(true) : first;
        List<MessageConsumer> sharers = List.of(join(first, durable), join(second, durable));
        MessageConsumer outsider = connect().consumer(topic);

        sendAll(connect().session(), topic, numbered(20));

        Await.until("all are dispatched", () -> sharers.stream().mapToInt(Messages::prefetched).sum() == 20);
        Set<String> texts = new HashSet<>();
        for (MessageConsumer sharer : sharers) {
            assertTrue(prefetched(sharer) > 0, "a consumer got nothing");
            texts.addAll(receiveTexts(sharer, prefetched(sharer)));
        }
        assertEquals(Set.copyOf(numbered(20)), texts);
        assertEquals(numbered(20), receiveTexts(outsider, 20));
    }

    @ParameterizedTest(name = "durable: {0}")
    @ValueSource(booleans = {true, false})
    void theSameNameWithAndWithoutAClientIdIsTwoSubscriptions(boolean durable) throws Exception {
        List<MessageConsumer> consumers = List.of(join(client(true), durable), join(client(false), durable));

        sendAll(connect().session(), topic, numbered(4));

        for (MessageConsumer consumer : consumers) {
            assertEquals(numbered(4), receiveTexts(consumer, 4));
        }
    }

    @ParameterizedTest(name = "global: {0}")
    @ValueSource(booleans = {true, false})
    void aNonDurableOneLastsAsLongAsItHasAConsumer(boolean global) throws Exception {
        Client client = client(global);
        MessageConsumer first = join(client, false);
        send(client.session(), topic, "handed on");
        awaitPrefetched(first, 1);
        MessageConsumer second = join(client, false);

        first.close();
        assertEquals("handed on", receiveText(second));
        send(client.session(), topic, "unread");
        awaitPrefetched(second, 1);
        second.close();
        client.close();

        assertNothingMore(join(client(global), false), topic);
    }

    @ParameterizedTest(name = "global: {0}")
    @ValueSource(booleans = {true, false})
    void aDurableOneCollectsUntilItIsRemoved(boolean global) throws Exception {
        subscribeAndLeave(global);
        sendAll(connect().session(), topic, numbered(3));
        try (Client client = client(global)) {
            assertEquals(numbered(2), receiveTexts(join(client, true), 2));
        }

        try (Client client = client(global)) {
            client.session().unsubscribe(address());
        }

        assertNothingMore(join(client(global), true), topic);
    }

    @Test
    void durableOnesSurviveACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        subscribeAndLeave(true);
        subscribeAndLeave(false);
        sendAll(connect().session(), topic, numbered(3));

        broker.crash();
        broker.start();

        for (boolean global : List.of(true, false)) {
            Client client = client(global);
            MessageConsumer consumer = join(client, true);
            assertEquals(numbered(3), receiveTexts(consumer, 3));
            assertNotNull(join(client, true), "it is still shared");
        }
    }

    @Test
    @NotOnArtemis
    void removingOneThatAnotherConnectionUsesIsRefused() throws Exception {
        MessageConsumer active = join(client(true), true);
        Session session = client(true).session();

        assertThrows(JMSException.class, () -> session.unsubscribe(address()));

        assertNothingMore(active, topic);
    }

    @Test
    void removingAnUnknownGlobalOneIsRefused() throws Exception {
        Session session = client(true).session();

        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe(address()));
    }

    @ParameterizedTest(name = "durable: {0}")
    @ValueSource(booleans = {true, false})
    void anActiveOneCannotBeJoinedWithAnotherSelector(boolean durable) throws Exception {
        MessageConsumer active = join(client(true), durable, "colour = 'red'");
        Client other = client(true);

        assertThrows(JMSException.class, () -> join(other, durable, "colour = 'blue'"));

        sendWith(connect().session(), topic, "blue", "colour", "blue");
        sendWith(connect().session(), topic, "red", "colour", "red");
        assertEquals("red", receiveText(active));
    }

    @Test
    void anInactiveOneStartsAfreshWithAnotherSelector() throws Exception {
        subscribeAndLeave(true);
        send(connect().session(), topic, "discarded");

        assertNothingMore(join(client(true), true, "colour IS NULL"), topic);
    }

    private Client client(boolean global) throws Exception {
        return global ? connect() : connectWithClientId();
    }

    private void subscribeAndLeave(boolean global) throws Exception {
        try (Client client = client(global)) {
            join(client, true).close();
        }
    }

    private MessageConsumer join(Client client, boolean durable) throws JMSException {
        return join(client, durable, null);
    }

    private MessageConsumer join(Client client, boolean durable, String selector) throws JMSException {
        Session session = client.session();
        return durable
            ? session.createSharedDurableConsumer(topic, address(), selector)
            : session.createSharedConsumer(topic, address(), selector);
    }
}
