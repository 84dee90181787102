package org.ferrymq.interop.mqtt;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.hivemq.client.mqtt.MqttGlobalPublishFilter;
import com.hivemq.client.mqtt.datatypes.MqttQos;
import com.hivemq.client.mqtt.mqtt3.Mqtt3BlockingClient;
import com.hivemq.client.mqtt.mqtt3.Mqtt3Client;
import com.hivemq.client.mqtt.mqtt3.message.publish.Mqtt3Publish;
import java.util.concurrent.TimeUnit;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HiveMq3Test extends MqttTest {
    @ParameterizedTest
    @EnumSource(MqttQos.class)
    void exchangesMessagesWithPaho(MqttQos qos) throws Exception {
        Mqtt3BlockingClient client = Mqtt3Client.builder()
            .serverHost("127.0.0.1").serverPort(broker().connector("mqtt").port()).buildBlocking();
        client.connect();
        try (Mqtt3BlockingClient.Mqtt3Publishes publishes = client.publishes(MqttGlobalPublishFilter.ALL)) {
            client.subscribeWith().topicFilter(own + "/in").qos(qos).send();
            Device paho = device("p").connect().subscribe(own + "/out", 2);
            paho.publish(own + "/in", "ping", 2);
            Mqtt3Publish ping = publishes.receive(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS).orElseThrow();
            assertEquals("ping", new String(ping.getPayloadAsBytes(), UTF_8));
            assertEquals(qos, ping.getQos());

            client.publishWith().topic(own + "/out").qos(qos).payload("pong".getBytes(UTF_8)).send();
            assertEquals(own + "/out pong qos=" + qos.getCode(), paho.next());
        } finally {
            client.disconnect();
        }
    }
}
