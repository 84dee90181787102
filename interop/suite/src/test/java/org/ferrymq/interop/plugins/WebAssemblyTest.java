package org.ferrymq.interop.plugins;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.hivemq.client.mqtt.datatypes.MqttQos;
import com.hivemq.client.mqtt.mqtt5.Mqtt5BlockingClient;
import com.hivemq.client.mqtt.mqtt5.Mqtt5Client;
import com.hivemq.client.mqtt.mqtt5.exceptions.Mqtt5PubAckException;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.CoreElements;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.stomp.Frame;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The module of examples/order_guard. JMS is OpenWire, AMQP or Core, by the client under test. */
@FerryMqOnly
class WebAssemblyTest extends JmsTest {
    private static final Path MODULE = Path.of(System.getProperty("interop.module"));
    private static final String ACCEPTED = "accepted";
    private static final String CARD = "4111111111111111";
    /** Searching it takes more fuel than the broker.xml allows. */
    private static final String TOO_LONG = "x".repeat(40_000);

    private final String orders = "orders." + UUID.randomUUID();

    /** Sends a text with one property, and returns the broker's error or else ACCEPTED. */
    private interface Sender {
        String send(String text, String property) throws Exception;
    }

    @BeforeAll
    static void theModuleIsBuilt() {
        assertTrue(Files.exists(MODULE), "there is no " + MODULE + "; run `cargo build` in examples/order_guard");
    }

    @Test
    void aJmsSendIsStampedOrRefused() throws Exception {
        guarded();
        Session session = connect().session();
        MessageProducer producer = session.createProducer(topicNamed(orders));
        check("openwire|amqp|core", (text, property) -> {
            Message message = session.createTextMessage(text);
            message.setStringProperty(property, "7");
            try {
                producer.send(message);
                return ACCEPTED;
            } catch (JMSException refused) {
                return refused.getMessage();
            }
        });
    }

    @Test
    void aStompSendIsStampedOrRefused() throws Exception {
        int port = guarded().connector("all").port();
        check("stomp", (text, property) -> {
            try (StompClient client = new StompClient(port)) {
                client.write("CONNECT", new byte[0], "accept-version:1.2");
                StompClient.expect("CONNECTED", client.read());
                Frame answer = client.ask("SEND", text.getBytes(UTF_8), "destination:" + orders,
                    "destination-type:MULTICAST", property + ":7");
                return answer.command().equals("RECEIPT") ? ACCEPTED : answer.header("message");
            }
        });
    }

    @Test
    void anMqttPublishIsStampedOrRefused() throws Exception {
        int port = guarded().connector("all").port();
        Mqtt5BlockingClient client = Mqtt5Client.builder().serverHost("127.0.0.1").serverPort(port).buildBlocking();
        client.connect();
        try {
            check("mqtt", (text, property) -> {
                try {
                    client.publishWith().topic(orders.replace('.', '/')).qos(MqttQos.AT_LEAST_ONCE)
                        .userProperties().add(property, "7").applyUserProperties()
                        .payload(text.getBytes(UTF_8)).send();
                    return ACCEPTED;
                } catch (Mqtt5PubAckException refused) {
                    return refused.getMqttMessage().getReasonString().orElseThrow().toString();
                }
            });
        } finally {
            client.toAsync().disconnect();
        }
    }

    @Test
    void aMapIsSearchedAndOtherDestinationsAreLeftAlone() throws Exception {
        guarded();
        Session session = connect().session();
        MapMessage map = session.createMapMessage();
        map.setStringProperty("orderId", "7");
        map.setLong("card", Long.parseLong(CARD));
        MessageProducer producer = session.createProducer(queueNamed(orders));
        assertContains("a card number", assertThrows(JMSException.class, () -> producer.send(map)).getMessage());

        Messages.send(session, queue, CARD);
        Message untouched = receive(session.createConsumer(queue));
        assertEquals(CARD, text(untouched));
        assertFalse(untouched.propertyExists("checkedAt"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ferrymq.toml", "activemq.xml"})
    void theOtherDialectsListItToo(String file) throws Exception {
        startBroker(file.endsWith("toml") ? new TomlConfig("""
            [[plugin]]
            type = "wasm"
            file = '%s'
            properties = { prefix = "orders", require = "orderId" }
            """.formatted(MODULE)) : new XmlConfig().element("""
            <plugins><bean xmlns="http://www.springframework.org/schema/beans" class="%s">
              <property name="prefix" value="orders"/>
              <property name="require" value="orderId"/>
            </bean></plugins>""".formatted(MODULE)));
        Session session = connect().session();
        assertThrows(JMSException.class, () -> Messages.send(session, queueNamed(orders), "nameless"));
        Messages.sendWith(session, queueNamed(orders), "good", "orderId", "7");
        Message stamped = receive(session.createConsumer(queueNamed(orders)));
        assertEquals("good", text(stamped));
        assertInstanceOf(Long.class, stamped.getObjectProperty("checkedAt"));
    }

    /** Only the last of its messages may arrive, which the instance that replaces the failed one stamps. */
    private void check(String protocols, Sender sender) throws Exception {
        MessageConsumer subscriber = connect().session().createConsumer(topicNamed(orders));
        long before = System.currentTimeMillis();
        assertContains("an order needs the property orderId", sender.send("nameless", "other"));
        assertContains("must not hold a card number", sender.send("pay with " + CARD, "orderId"));
        assertContains("the plugin 'order_guard' has failed", sender.send(TOO_LONG, "orderId"));
        assertEquals(ACCEPTED, sender.send("good", "orderId"));

        Message stamped = receive(subscriber);
        assertEquals("7", stamped.getStringProperty("orderId"));
        assertTrue(stamped.getStringProperty("receivedOver").matches(protocols));
        assertTrue(stamped.getLongProperty("checkedAt") >= before);
        Await.until("the module's line is logged", () -> guarded().process().output().contains(orders));
        Await.until("the failure is logged", () -> guarded().process().output().contains("used up its fuel"));
    }

    private Broker guarded() throws Exception {
        return useSharedBroker("webassembly", () -> {
            Connector jms = PROVIDER.connector();
            return new CoreElements(List.of(new Connector("all", jms.scheme(), jms.port(), "")), """
                <security-enabled>false</security-enabled>
                <broker-plugins>
                  <broker-plugin class-name="%s">
                    <property key="prefix" value="orders"/>
                    <property key="require" value="orderId"/>
                    <property key="ferrymq.fuel" value="200000"/>
                  </broker-plugin>
                </broker-plugins>""".formatted(MODULE), Map.of());
        });
    }

    private static void assertContains(String expected, String actual) {
        assertTrue(actual.contains(expected), actual);
    }
}
