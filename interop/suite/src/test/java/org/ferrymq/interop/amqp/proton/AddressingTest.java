package org.ferrymq.interop.amqp.proton;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.apache.qpid.protonj2.client.Connection;
import org.apache.qpid.protonj2.client.DeliveryState;
import org.apache.qpid.protonj2.client.Message;
import org.apache.qpid.protonj2.client.Receiver;
import org.apache.qpid.protonj2.client.ReceiverOptions;
import org.apache.qpid.protonj2.client.Sender;
import org.apache.qpid.protonj2.client.Tracker;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How an address comes to mean a queue, a topic or a subscription. */
class AddressingTest extends ProtonTest {
    @Test
    void aBareAddressIsAQueueThatKeepsASendForItsFirstConsumer() throws Exception {
        Sender sender = sender(open(), address());

        put(sender, durable("early"));
        put(sender, Message.create("not durable"));

        Receiver receiver = receiver(open(), address());
        assertEquals("early", take(receiver));
        assertEquals("not durable", take(receiver));
    }

    @Test
    void capabilitiesTellAQueueFromATopic() throws Exception {
        Connection connection = open();
        List<Receiver> subscribers =
            List.of(receiver(connection, address(), "topic"), receiver(connection, address(), "topic"));

        put(sender(connection, address(), "queue"), durable("order"));
        put(sender(connection, address(), "topic"), durable("news"));

        for (Receiver subscriber : subscribers) {
            assertEquals("news", take(subscriber));
        }
        assertQueueHolds(queue, List.of("order"));
    }

    @ParameterizedTest
    @CsvSource({"prefixes, any/, multi/", "schemes, queue://, topic://"})
    void aListenersPrefixesDoSoToo(String listener, String anycast, String multicast) throws Exception {
        assertPrefixesWork(open(listener(listener)), anycast, multicast);
    }

    @Test
    @NotOnArtemis
    void classicsPrefixesNeedNoSetting() throws Exception {
        assertPrefixesWork(open(), "queue://", "topic://");
    }

    @Test
    void aQualifiedNameWithTheSameWordTwiceIsThatQueue() throws Exception {
        String qualified = address() + "::" + address();
        enqueue("by its short name");

        put(sender(open(), qualified, "queue"), durable("by its long name"));

        Receiver receiver = receiver(open(), qualified, "queue");
        assertEquals("by its short name", take(receiver));
        assertEquals("by its long name", take(receiver));
    }

    @Test
    void aQualifiedNameOnATopicIsASubscriptionThatOutlastsItsConsumer() throws Exception {
        Connection connection = open();
        List<String> names = List.of(address() + "::billing-" + address(), address() + "::audit-" + address());
        for (String name : names) {
            receiver(connection, name, "topic").close();
        }

        put(sender(connection, address(), "topic"), durable("news"));

        for (String name : names) {
            assertEquals("news", take(receiver(connection, name, "topic")));
        }
    }

    @Test
    void theAnonymousRelayRoutesByTheMessagesAddress() throws Exception {
        Connection connection = open();
        assertTrue(List.of(connection.offeredCapabilities()).contains("ANONYMOUS-RELAY"));
        Sender relay = connection.openAnonymousSender();

        put(relay, durable("first").to(address()));
        put(relay, durable("second").to(queue("other").getQueueName()));

        assertQueueHolds(queue, List.of("first"));
        assertQueueHolds(queue("other"), List.of("second"));
    }

    @Test
    void theRelayRejectsAMessageWithoutAnAddressAndCarriesOn() throws Exception {
        Sender relay = open().openAnonymousSender();

        Tracker tracker = await(relay.send(durable("for nobody")).settlementFuture());

        assertEquals(DeliveryState.Type.REJECTED, tracker.remoteState().getType());
        put(relay, durable("addressed").to(address()));
    }

    @Test
    void aDynamicSourceTakesRepliesFromAnotherConnection() throws Exception {
        Connection owner = open();
        Receiver replies = await(owner.openDynamicReceiver().openFuture());
        String node = replies.address();
        assertNotEquals(node, await(owner.openDynamicReceiver().openFuture()).address());

        put(sender(open(), node), Message.create("reply"));
        assertEquals("reply", next(replies).message().body());
    }

    @Test
    @NotOnArtemis
    void aDynamicSourceEndsWithItsLink() throws Exception {
        Connection owner = open();
        Receiver replies = await(owner.openDynamicReceiver().openFuture());
        String node = replies.address();

        replies.close();

        assertRefused("amqp:not-found", () -> sender(owner, node, "temporary-queue"));
    }

    @Test
    void detachingKeepsADurableSubscriptionAndClosingEndsIt() throws Exception {
        Connection connection = open();
        Sender sender = sender(connection, address(), "topic");
        subscribeDurably(connection).detach();
        put(sender, durable("kept"));

        Receiver returned = subscribeDurably(connection);
        assertEquals("kept", take(returned));
        returned.close();

        put(sender, durable("for nobody"));
        Receiver fresh = subscribeDurably(connection);
        put(sender, durable("new"));
        assertEquals("new", take(fresh));
    }

    private Receiver subscribeDurably(Connection connection) throws Exception {
        ReceiverOptions options = new ReceiverOptions().autoAccept(false);
        options.sourceOptions().capabilities("topic");
        return await(connection.openDurableReceiver(address(), "news", options).openFuture());
    }

    private void assertPrefixesWork(Connection connection, String anycast, String multicast) throws Exception {
        Receiver subscriber = receiver(connection, multicast + address());
        var jmsSubscriber = connect().consumer(topic);
        String orders = queue("orders").getQueueName();

        put(sender(connection, multicast + address()), durable("news"));
        put(sender(connection, anycast + orders), durable("first"));
        put(connection.openAnonymousSender(), durable("second").to(anycast + orders));

        assertEquals("news", take(subscriber));
        assertEquals("news", receiveText(jmsSubscriber));
        assertQueueHolds(queue("orders"), List.of("first", "second"));
    }
}
