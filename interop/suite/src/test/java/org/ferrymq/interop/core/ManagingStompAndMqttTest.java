package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.stomp.Frame;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;

class ManagingStompAndMqttTest extends ManagingTest {
    @Override
    protected Broker broker() throws Exception {
        return useSharedBroker("managed", () -> new XmlConfig().connector("any", "auto"));
    }

    @Test
    void aStompClientAsksAndIsClosed() throws Exception {
        fill(3);
        String replies = name() + "-replies";
        session.createQueue(QueueConfiguration.of(replies).setRoutingType(RoutingType.ANYCAST));
        try (StompClient stomp = new StompClient(broker().connector("any").port())) {
            stomp.write("CONNECT", new byte[0], "accept-version:1.2", "host:localhost", "client-id:" + name());
            StompClient.expect("CONNECTED", stomp.read());
            stomp.subscribe(replies);
            stomp.send("activemq.management", "[\"n > 0\"]", "reply-to:" + replies, "correlation-id:c1",
                "_AMQ_ResourceName:" + own, "_AMQ_OperationName:countMessages");
            Frame reply = stomp.receive();
            assertEquals(List.of("[2]", "true", "c1"),
                List.of(reply.text(), reply.header("_AMQ_OperationSucceeded"), reply.header("correlation-id")));
            stomp.send("activemq.management", "", "reply-to:" + replies, "_AMQ_ResourceName:" + own,
                "_AMQ_Attribute:messageCount");
            assertEquals("[3]", stomp.receive().text());

            close(name());
            assertFalse(stomp.readToEnd().contains("MESSAGE"));
        }
    }

    /** The Artemis of this suite has no MQTT. */
    @Test
    @FerryMqOnly
    void anMqttClientIsClosed() throws Exception {
        String url = "tcp://127.0.0.1:" + broker().connector("any").port();
        try (MqttClient device = new MqttClient(url, "managed", new MemoryPersistence())) {
            device.connect();
            close("managed");
            Await.until("it has noticed", () -> !device.isConnected());
        }
    }

    private void close(String clientId) throws Exception {
        String connection = connectionOf(clientId);
        assertTrue(list("listSessions", "connectionID", connection, 1, 9).getInt("count") > 0);
        assertEquals(true, call(BROKER, "closeConnectionWithID", connection));
    }
}
