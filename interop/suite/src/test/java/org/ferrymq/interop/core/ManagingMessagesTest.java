package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.browse;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.management.openmbean.CompositeData;
import javax.management.openmbean.TabularData;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ManagingMessagesTest extends ManagingTest {
    @Test
    void messagesAreCountedRemovedMovedCopiedAndRetried() throws Exception {
        List<Long> ids = fill(5);
        String other = name() + "-other";
        session.createQueue(QueueConfiguration.of(other).setRoutingType(RoutingType.ANYCAST));
        assertEquals(5, number(call(own, "countMessages")));
        assertEquals(2, number(call(own, "countMessages", "n > 2")));

        assertEquals(true, call(own, "removeMessage", ids.get(1)));
        assertEquals(false, call(own, "removeMessage", ids.get(1)));
        assertEquals(true, call(own, "moveMessage", ids.get(2), other));
        assertEquals(true, call(own, "copyMessage", ids.get(3), other));
        Session browser = connect().session();
        assertEquals(List.of("m0", "m3", "m4"), browse(browser, queue, null));
        assertEquals(List.of("m2", "m3"), browse(browser, queueNamed(other), null));

        assertEquals(true, call("queue." + other, "retryMessage", idsOf(other, 1).get(0)));
        call(own, "sendMessage", Map.of("colour", "red"), 3, "sent", true, "", "", true);
        Await.until("it has arrived", () -> browse(browser, queue, "colour = 'red'").equals(List.of("sent")));
        assertEquals(List.of("m0", "m3", "m4", "m2", "sent"), browse(browser, queue, null));
        assertEquals(5, number(call(own, "removeAllMessages")));
        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whatAnExclusiveConsumerOrAGroupsOwnerHasTheClaimToIsFound(boolean isExclusive) throws Exception {
        String other = name() + "-other";
        session.createQueue(QueueConfiguration.of(other).setRoutingType(RoutingType.ANYCAST));
        session.createQueue(QueueConfiguration.of(name()).setRoutingType(RoutingType.ANYCAST)
            .setExclusive(isExclusive).setMaxConsumers(2));
        ClientProducer producer = session.createProducer(name());
        for (int number = 0; number < 4; number++) {
            producer.send(message(session, "m" + number).setGroupID(isExclusive ? null : "g"));
        }
        List<Long> ids = idsOf(name(), 4);
        ClientConsumer owner = session("consumerWindowSize=0").createConsumer(name());
        next(owner);
        session("consumerWindowSize=0").createConsumer(name());

        assertEquals(false, call(own, "removeMessage", ids.get(0)));
        assertEquals(true, call(own, "removeMessage", ids.get(1)));
        assertEquals(true, call(own, "moveMessage", ids.get(2), other));
        assertEquals(List.of("m3"), drain(owner));
        assertQueueHolds(queueNamed(other), List.of("m2"));
    }

    @Test
    void aMessageThatCannotBeMovedKeepsItsPlaceAndIsNotRedelivered() throws Exception {
        List<Long> ids = fill(2);
        assertFalse(ManagementHelper.hasOperationSucceeded(request(own, "moveMessage", ids.get(0), "absent")));
        ClientMessage first = next(session.createConsumer(name()));
        assertEquals(List.of(ids.get(0), 1), List.of(first.getMessageID(), first.getDeliveryCount()));
    }

    @Test
    void aMoveFromDeepInAStoredBacklogSurvivesAKill() throws Exception {
        startBroker(new XmlConfig());
        session = session("blockOnDurableSend=false");
        long id = fill(3000).get(2900);
        String other = name() + "-other";
        session.createQueue(QueueConfiguration.of(other).setRoutingType(RoutingType.ANYCAST));
        broker().restart();
        openRequestor();
        assertEquals(true, call(own, "moveMessage", id, other));
        broker().crash();
        broker().start();
        openRequestor();
        assertEquals(2999, number(attribute(own, "MessageCount")));
        assertQueueHolds(queueNamed(other), List.of("m2900"));
    }

    @Test
    void aPageIsBrowsedAsCompositeData() throws Exception {
        List<Long> ids = fill(6);
        CompositeData[] page = page(2, 2, "n > 0");
        assertEquals(2, page.length);
        assertArrayEquals(new Object[] {"m3", ids.get(3).toString(), name(), (byte) 3, (byte) 4, true, false, false,
            0L, "CORE", "", null}, page[0].getAll(new String[] {"text", "messageID", "address", "type", "priority",
                "durable", "redelivered", "largeMessage", "expiration", "protocol", "userID", "FloatProperties"}));
        assertEquals(22, page[0].getCompositeType().keySet().size());
        assertEquals(3, property(page[0], "IntProperties", "n"));
        assertTrue(((String) page[0].get("PropertiesText")).contains("n=3"));
        assertEquals(0, page(9, 2, "").length);
    }

    @Test
    void browsingShowsEveryTypeOfPropertyAndTheStartOfABody() throws Exception {
        ClientProducer producer = producer(session);
        Map<String, Object> values = Map.of("String", "\0 é 🚢", "Boolean", true, "Byte", (byte) -1, "Short", (short) 2,
            "Int", 3, "Long", 4L, "Float", 0.5f, "Double", 0.25);
        ClientMessage bytes = session.createMessage(true).writeBodyBufferBytes(new byte[] {1, -2});
        values.forEach(bytes::putObjectProperty);
        producer.send(bytes);
        producer.send(message(session, "x".repeat(300)));
        producer.send(message(session, "x".repeat(300_000)));
        Await.until("they have arrived", () -> page(1, 9, "").length == 3);

        CompositeData[] page = page(1, 9, "");
        values.forEach((type, value) -> assertEquals(value, property(page[0], type + "Properties", type)));
        assertArrayEquals(new byte[] {1, -2}, (byte[]) page[0].get("BodyPreview"));
        assertEquals((byte) 0, page[0].get("type"));
        assertEquals("[B", page[0].getCompositeType().getType("BodyPreview").getClassName());
        assertEquals(List.of("x".repeat(256) + ", + 44 more", "[large message]"),
            Stream.of(page[1], page[2]).map(each -> each.get("text")).toList());
    }

    private CompositeData[] page(int number, int size, String filter) throws Exception {
        return (CompositeData[]) ((Map<?, ?>) call(own, "browse", number, size, filter))
            .get(CompositeData.class.getName());
    }

    private static Object property(CompositeData message, String table, String name) {
        return ((TabularData) message.get(table)).get(new Object[] {name}).get("value");
    }
}
