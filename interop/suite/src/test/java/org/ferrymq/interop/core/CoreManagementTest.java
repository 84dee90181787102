package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.QueueRequestor;
import jakarta.jms.QueueSession;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.artemis.api.core.JsonUtil;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientRequestor;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.apache.activemq.artemis.api.jms.management.JMSManagementHelper;
import org.apache.activemq.artemis.json.JsonObject;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Requests to activemq.management, and activemq.notifications. */
class CoreManagementTest extends CoreTest {
    private static final String BROKER = "broker";

    private ClientSession session;
    private ClientRequestor requestor;
    private String own;

    @BeforeEach
    void openRequestor() throws Exception {
        session = session();
        requestor = new ClientRequestor(session, "activemq.management");
        own = "queue." + name();
    }

    @Test
    void attributesCountWhatHappens() throws Exception {
        fill(3);
        ClientSession consuming = session("blockOnAcknowledge=true", "consumerWindowSize=0");
        next(consuming.createConsumer(name())).acknowledge();

        Await.until("it is counted", () -> number(attribute(own, "messageCount")) == 2);
        Map<String, Long> expected = Map.of("MessagesAdded", 3L, "MessagesAcknowledged", 1L, "ConsumerCount", 1L,
            "MaxConsumers", -1L, "MessagesExpired", 0L, "MessagesKilled", 0L);
        for (String each : expected.keySet()) {
            assertEquals(expected.get(each), number(attribute(own, each)), each);
        }
        String address = "address." + name();
        assertEquals(3, number(attribute(address, "RoutedMessageCount")));
        assertEquals(2, number(call(address, "getMessageCount")));
        for (String each : List.of("AddressSize", "NumberOfPages", "NumberOfBytesPerPage", "UnRoutedMessageCount")) {
            assertTrue(number(attribute(address, each)) >= 0, each);
        }
        for (String each : List.of("ConnectionCount", "TotalConnectionCount", "TotalMessageCount",
                "TotalMessagesAdded", "TotalMessagesAcknowledged", "TotalConsumerCount")) {
            assertTrue(number(attribute(BROKER, each)) > 0, each);
        }
        for (String each : List.of("AddressMemoryUsage", "AddressMemoryUsagePercentage", "MaxDiskUsage",
                "DiskStoreUsage")) {
            assertInstanceOf(Number.class, attribute(BROKER, each), each);
        }
        assertEquals(List.of(XmlConfig.BROKER_NAME, true, false),
            List.of(attribute(BROKER, "Name"), attribute(BROKER, "Active"), attribute(BROKER, "ReplicaSync")));
        assertEquals("[]", call(BROKER, "listNetworkTopology"));
    }

    @Test
    void addressesAndQueuesAreCreatedListedAndDeleted() throws Exception {
        call(BROKER, "createAddress", name(), "ANYCAST,MULTICAST");
        for (String suffix : List.of("a", "b", "c")) {
            call(BROKER, "createQueue", QueueConfiguration.of(name() + suffix).setAddress(name())
                .setRoutingType(RoutingType.MULTICAST).setMaxConsumers(2).toJSON(), false);
        }
        assertEquals(2, session.queueQuery(SimpleString.of(name() + "a")).getMaxConsumers());
        JsonObject page = list("listQueues", "address", name(), 2, 2);
        assertEquals(3, page.getInt("count"));
        JsonObject row = page.getJsonArray("data").getJsonObject(0);
        assertEquals(List.of(name() + "a", "MULTICAST", "0"),
            List.of(row.getString("name"), row.getString("routingType"), row.getString("messageCount")));
        assertEquals(1, list("listAddresses", "name", name(), 1, 9).getInt("count"));

        assertFalse(ManagementHelper.hasOperationSucceeded(request(BROKER, "deleteAddress", name())));
        for (String suffix : List.of("a", "b", "c")) {
            call(BROKER, "destroyQueue", name() + suffix);
        }
        call(BROKER, "deleteAddress", name());
        assertFalse(session.addressQuery(SimpleString.of(name())).isExists());
    }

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

    /** Artemis answers with Java's serialised CompositeData. */
    @Test
    @FerryMqOnly
    void aPageOfMessagesIsBrowsed() throws Exception {
        List<Long> ids = fill(6);
        Object[] page = (Object[]) call(own, "browse", 2, 2, "n > 0");
        assertEquals(2, page.length);
        Map<?, ?> first = (Map<?, ?>) page[0];
        assertEquals(List.of("m3", ids.get(3).toString()), List.of(first.get("text"), first.get("messageID")));
    }

    @Test
    void clientsAreListedAndClosed() throws Exception {
        Client client = connectWithClientId();
        client.session().createProducer(queue);
        client.consumer(queue);
        Await.until("it is listed", () -> list("listProducers", "address", name(), 1, 9).getInt("count") == 1);
        JsonObject consumer = list("listConsumers", "queue", name(), 1, 9).getJsonArray("data").getJsonObject(0);
        String connection = list("listSessions", "id", consumer.getString("session"), 1, 9)
            .getJsonArray("data").getJsonObject(0).getString("connectionID");
        assertEquals(1, list("listConnections", "connectionID", connection, 1, 9).getInt("count"));

        assertEquals(true,
            call(BROKER, "closeConsumerWithID", consumer.getString("session"), consumer.getString("id")));
        Await.until("it has gone", () -> number(attribute(own, "consumerCount")) == 0);
        client.consumer(queue);
        String next = list("listConsumers", "queue", name(), 1, 9).getJsonArray("data").getJsonObject(0)
            .getString("session");
        assertEquals(true, call(BROKER, "closeSessionWithID", connection, next));
        Await.until("it has gone", () -> number(attribute(own, "consumerCount")) == 0);
        assertEquals(true, call(BROKER, "closeConnectionWithID", connection));
        client.awaitError();
    }

    @Test
    void aJmsRequestorGetsResultsAndFailures() throws Exception {
        QueueSession jms = (QueueSession) connect().session();
        QueueRequestor asker = new QueueRequestor(jms, queueNamed("activemq.management"));
        Message request = jms.createMessage();
        JMSManagementHelper.putAttribute(request, BROKER, "started");
        assertEquals(true, JMSManagementHelper.getResult(asker.request(request)));
        JMSManagementHelper.putAttribute(request, "queue.absent", "messageCount");
        assertFalse(JMSManagementHelper.hasOperationSucceeded(asker.request(request)));
        assertFalse(ManagementHelper.hasOperationSucceeded(request(BROKER, "explode")));
    }

    @ParameterizedTest
    @EnumSource(RoutingType.class)
    void notificationsTellOfQueuesAndConsumers(RoutingType routing) throws Exception {
        MessageConsumer listener = connect().session().createConsumer(topicNamed("activemq.notifications"),
            "_AMQ_Address = '" + name() + "' AND _AMQ_NotifType NOT LIKE 'ADDRESS%'");
        session.createQueue(QueueConfiguration.of(name() + ".q").setAddress(name()).setRoutingType(routing));
        session.createConsumer(name() + ".q").close();
        session.deleteQueue(name() + ".q");
        for (String expected : List.of("BINDING_ADDED", "CONSUMER_CREATED", "CONSUMER_CLOSED", "BINDING_REMOVED")) {
            Message notification = receive(listener);
            assertEquals(expected, notification.getStringProperty("_AMQ_NotifType"));
            assertEquals(routing == RoutingType.ANYCAST ? name() : name() + ".q",
                notification.getStringProperty("_AMQ_RoutingName"));
            assertTrue(notification.getStringProperty("_AMQ_ClusterName").startsWith(name() + ".q"));
        }
    }

    /** Returns the broker's ids of the messages. */
    private List<Long> fill(int count) throws Exception {
        ClientProducer producer = producer(session);
        for (int number = 0; number < count; number++) {
            producer.send(message(session, "m" + number).putIntProperty("n", number));
        }
        return idsOf(name(), count);
    }

    private List<Long> idsOf(String source, int count) throws Exception {
        List<Long> ids = new ArrayList<>();
        try (ClientConsumer browser = session.createConsumer(source, true)) {
            while (ids.size() < count) {
                ids.add(next(browser).getMessageID());
            }
        }
        return ids;
    }

    private JsonObject list(String operation, String field, String value, int page, int size) throws Exception {
        String options = """
            {"field": "%s", "operation": "EQUALS", "value": "%s", "sortColumn": "%s", "sortOrder": "desc"}
            """.formatted(field, value, operation.equals("listQueues") ? "name" : field);
        return JsonUtil.readJsonObject((String) call(BROKER, operation, options, page, size));
    }

    private Object attribute(String resource, String attribute) throws Exception {
        ClientMessage request = session.createMessage(false);
        ManagementHelper.putAttribute(request, resource, attribute);
        return resultOf(requestor.request(request, PATIENCE));
    }

    private Object call(String resource, String operation, Object... arguments) throws Exception {
        return resultOf(request(resource, operation, arguments));
    }

    private ClientMessage request(String resource, String operation, Object... arguments) throws Exception {
        ClientMessage request = session.createMessage(false);
        ManagementHelper.putOperationInvocation(request, resource, operation, arguments);
        return requestor.request(request, PATIENCE);
    }

    private static Object resultOf(ClientMessage reply) throws Exception {
        Object result = ManagementHelper.getResult(reply);
        assertTrue(ManagementHelper.hasOperationSucceeded(reply), () -> String.valueOf(result));
        return result;
    }

    private static long number(Object result) {
        return assertInstanceOf(Number.class, result).longValue();
    }
}
