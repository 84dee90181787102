package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.QueueRequestor;
import jakarta.jms.QueueSession;
import java.util.List;
import java.util.Map;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.apache.activemq.artemis.api.jms.management.JMSManagementHelper;
import org.apache.activemq.artemis.json.JsonObject;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Requests to activemq.management, and activemq.notifications. */
class CoreManagementTest extends ManagingTest {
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
        for (String each : List.of("AddressSize", "NumberOfPages", "NumberOfBytesPerPage", "UnRoutedMessageCount",
                "AddressLimitPercent")) {
            assertTrue(number(attribute(address, each)) >= 0, each);
        }
        for (String each : List.of("ConnectionCount", "TotalConnectionCount", "TotalMessageCount",
                "TotalMessagesAdded", "TotalMessagesAcknowledged", "TotalConsumerCount")) {
            assertTrue(number(attribute(BROKER, each)) > 0, each);
        }
        for (String each : List.of("AddressMemoryUsage", "AddressMemoryUsagePercentage", "MaxDiskUsage",
                "DiskStoreUsage", "AuthenticationSuccessCount", "AuthenticationFailureCount",
                "AuthorizationSuccessCount", "AuthorizationFailureCount")) {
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
    void aSessionIsListedAndCountedWithoutAConsumer() throws Exception {
        String connection = connectionOf(connectWithClientId().jmsConnection().getClientID());
        assertTrue(list("listSessions", "connectionID", connection, 1, 9).getInt("count") > 0);
        long total = number(attribute(BROKER, "TotalSessionCount"));
        ClientSession idle = session();
        assertEquals(total + 1, number(attribute(BROKER, "TotalSessionCount")));
        long open = number(attribute(BROKER, "SessionCount"));
        assertTrue(open >= 3);
        idle.close();
        Await.until("it has gone", () -> number(attribute(BROKER, "SessionCount")) < open);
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
}
