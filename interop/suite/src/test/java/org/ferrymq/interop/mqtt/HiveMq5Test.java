package org.ferrymq.interop.mqtt;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.hivemq.client.mqtt.MqttGlobalPublishFilter;
import com.hivemq.client.mqtt.datatypes.MqttQos;
import com.hivemq.client.mqtt.mqtt5.Mqtt5BlockingClient;
import com.hivemq.client.mqtt.mqtt5.Mqtt5Client;
import com.hivemq.client.mqtt.mqtt5.exceptions.Mqtt5DisconnectException;
import com.hivemq.client.mqtt.mqtt5.exceptions.Mqtt5PubAckException;
import com.hivemq.client.mqtt.mqtt5.message.connect.connack.Mqtt5ConnAck;
import com.hivemq.client.mqtt.mqtt5.message.disconnect.Mqtt5DisconnectReasonCode;
import com.hivemq.client.mqtt.mqtt5.message.publish.Mqtt5PayloadFormatIndicator;
import com.hivemq.client.mqtt.mqtt5.message.publish.Mqtt5Publish;
import com.hivemq.client.mqtt.mqtt5.message.publish.puback.Mqtt5PubAckReasonCode;
import com.hivemq.client.mqtt.mqtt5.message.subscribe.Mqtt5RetainHandling;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Classic has no MQTT 5. */
@FerryMqOnly
class HiveMq5Test extends MqttTest {
    private static final long PATIENCE_S = Await.PATIENCE.toSeconds();

    private final List<Mqtt5BlockingClient> clients = new ArrayList<>();

    private record Hive(
        Mqtt5BlockingClient client, Mqtt5BlockingClient.Mqtt5Publishes publishes, CompletableFuture<Throwable> end) {

        Hive connect() {
            client.connect();
            return this;
        }

        Hive subscribe(String filter) {
            client.subscribeWith().topicFilter(filter).qos(MqttQos.EXACTLY_ONCE).send();
            return this;
        }

        void publish(String topic, String text) {
            client.publishWith().topic(topic).qos(MqttQos.AT_LEAST_ONCE).payload(text.getBytes(UTF_8)).send();
        }

        Mqtt5Publish take() throws InterruptedException {
            return publishes.receive(PATIENCE_S, TimeUnit.SECONDS).orElseThrow();
        }

        String text() throws InterruptedException {
            return new String(take().getPayloadAsBytes(), UTF_8);
        }
    }

    @AfterEach
    void disconnect() {
        clients.forEach(client -> client.toAsync().disconnect());
    }

    /** With no name, the broker chooses the client id. */
    private Hive hive(String name) throws Exception {
        CompletableFuture<Throwable> end = new CompletableFuture<>();
        Mqtt5BlockingClient client = Mqtt5Client.builder().identifier(name.isEmpty() ? "" : own + name)
            .serverHost("127.0.0.1").serverPort(broker().connector("mqtt").port())
            .addDisconnectedListener(context -> end.complete(context.getCause())).buildBlocking();
        clients.add(client);
        return new Hive(client, client.publishes(MqttGlobalPublishFilter.ALL), end);
    }

    @Test
    void connackAssignsAnIdAndNamesTheLimits() throws Exception {
        Mqtt5ConnAck connAck = hive("").client().connect();
        assertTrue(connAck.getAssignedClientIdentifier().isPresent());
        assertEquals(64, connAck.getRestrictions().getTopicAliasMaximum());
        assertEquals(100 << 20, connAck.getRestrictions().getMaximumPacketSize());
    }

    /** The client gives the topic an alias by itself, and uses only that the second time. */
    @ParameterizedTest
    @EnumSource(MqttQos.class)
    void publishArrivesAsItWasSent(MqttQos qos) throws Exception {
        Hive subscriber = hive("s").connect().subscribe(own + "/+");
        Hive publisher = hive("p").connect();
        Mqtt5Publish sent = Mqtt5Publish.builder().topic(own + "/long-enough-for-an-alias").qos(qos)
            .payload("é🚢".getBytes(UTF_8)).payloadFormatIndicator(Mqtt5PayloadFormatIndicator.UTF_8)
            .contentType("text/plain").responseTopic("reply/to").correlationData(new byte[] {0, -1})
            .userProperties().add("z", "1").add("a", "2").add("z", "3").applyUserProperties().build();
        for (int count = 0; count < 2; count++) {
            publisher.client().publish(sent);
            assertEquals(sent, subscriber.take());
        }
    }

    @Test
    void subscriptionOptionsApply() throws Exception {
        Device other = device("p").connect();
        other.retain(own, "old");
        Hive hive = hive("s").connect();
        hive.client().subscribeWith().topicFilter(own).noLocal(true).retainAsPublished(true)
            .retainHandling(Mqtt5RetainHandling.DO_NOT_SEND).send();
        hive.publish(own, "own");
        other.retain(own, "new");
        Mqtt5Publish received = hive.take();
        assertEquals("new", new String(received.getPayloadAsBytes(), UTF_8));
        assertTrue(received.isRetain());
    }

    @Test
    void clientsLimitsAreKept() throws Exception {
        Hive hive = hive("s");
        hive.client().connectWith().restrictions().receiveMaximum(1).maximumPacketSize(100).applyRestrictions().send();
        hive.subscribe(own);
        Device other = device("p").connect();
        other.publish(own, "x".repeat(100), 1);
        for (int number = 0; number < 100; number++) {
            other.start(own, Integer.toString(number), 2);
        }
        for (int number = 0; number < 100; number++) {
            assertEquals(Integer.toString(number), hive.text());
        }
    }

    @Test
    void clientResolvesTheBrokersAliases() throws Exception {
        Hive hive = hive("s");
        hive.client().connectWith().restrictions().topicAliasMaximum(2).applyRestrictions().send();
        hive.subscribe(own + "/+");
        for (String level : List.of("/a", "/b", "/c", "/b", "/a", "/c")) {
            hive.publish(own + level, "x");
            assertEquals(own + level, hive.take().getTopic().toString());
        }
    }

    @Test
    void groupSharesMessagesInTurn() throws Exception {
        Hive first = hive("1").connect().subscribe("$share/g/" + own);
        Hive second = hive("2").connect().subscribe("$share/g/" + own);
        Hive publisher = hive("p").connect();
        List.of("1", "2", "3", "4").forEach(text -> publisher.publish(own, text));
        assertEquals(List.of("1", "2", "3", "4"), List.of(first.text(), second.text(), first.text(), second.text()));
    }

    @Test
    void reasonCodesSayWhy() throws Exception {
        Hive older = hive("s").connect();
        Mqtt5PubAckException refusal = assertThrows(Mqtt5PubAckException.class, () -> older.publish("$SYS/x", "x"));
        assertEquals(Mqtt5PubAckReasonCode.NOT_AUTHORIZED, refusal.getMqttMessage().getReasonCode());

        hive("s").connect();
        Throwable end = older.end().get(PATIENCE_S, TimeUnit.SECONDS);
        assertEquals(Mqtt5DisconnectReasonCode.SESSION_TAKEN_OVER,
            assertInstanceOf(Mqtt5DisconnectException.class, end).getMqttMessage().getReasonCode());
    }

    @Test
    void expiryAndWillDelayGoOnAfterAKill() throws Exception {
        Broker broker = ownBroker();
        Hive watcher = hive("w");
        watcher.client().connectWith().sessionExpiryInterval(3600).send();
        watcher.subscribe(own).client().disconnect();
        hive("d").client().connectWith().sessionExpiryInterval(1).willPublish().topic(own).delayInterval(3600)
            .qos(MqttQos.AT_LEAST_ONCE).messageExpiryInterval(60).applyWillPublish().send();
        broker.crash();
        broker.start();

        Hive returned = hive("w");
        returned.client().connectWith().cleanStart(false).sessionExpiryInterval(1).send();
        assertTrue(returned.take().getMessageExpiryInterval().orElseThrow() <= 60);
        assertFalse(hive("d").client().connectWith().cleanStart(false).send().isSessionPresent());
    }

    @Test
    void jmsAnswersARequest() throws Exception {
        Session session = connect().session();
        MessageConsumer service = session.createConsumer(new ActiveMQTopic(own + ".ask"), "lang = 'fr'");
        Hive hive = hive("s").connect().subscribe(own + "/answer");
        hive.client().publishWith().topic(own + "/ask").responseTopic(own + "/answer")
            .correlationData("c1".getBytes(UTF_8)).payloadFormatIndicator(Mqtt5PayloadFormatIndicator.UTF_8)
            .payload("ça va?".getBytes(UTF_8)).userProperties().add("lang", "fr").applyUserProperties().send();

        Message request = Messages.receive(service);
        assertEquals("ça va?", Messages.text(request));
        TextMessage reply = session.createTextMessage("oui");
        reply.setJMSCorrelationID(request.getJMSCorrelationID());
        reply.setIntProperty("n", 1);
        session.createProducer(request.getJMSReplyTo()).send(reply);

        Mqtt5Publish answer = hive.take();
        assertEquals("c1", UTF_8.decode(answer.getCorrelationData().orElseThrow()).toString());
        assertEquals("1", answer.getUserProperties().asList().get(0).getValue().toString());
    }
}
