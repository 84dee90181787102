package org.ferrymq.interop.addresses;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Topic;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;

/** The Artemis of these tests speaks neither OpenWire nor MQTT. */
@FerryMqOnly
class NamingTest extends AddressTest {
    @Test
    void aPrefixDecidesTheTypeOverOpenWireAndIsNoPartOfTheName() throws Exception {
        startOwnBroker(file -> file.replace("@port@?", "@port@?anycastPrefix=q.;multicastPrefix=t.;"));
        ClassicProvider classic = new ClassicProvider();
        Client client = connectWith(classic, address());
        send(client.session(), classic.topic("q.both"), "to the queue");
        send(client.session(), classic.queue("t.both"), "to the topic");
        assertEquals("to the topic", receiveText(subscriber("both::both.one")));
        assertEquals("to the queue", receiveText(client.consumer(classic.queue("q.both"))));
    }

    @Test
    void withSlashesAnMqttTopicIsItsAddress() throws Exception {
        String wildcards = "<wildcard-addresses><delimiter>/</delimiter><single-word>+</single-word>"
            + "</wildcard-addresses>";
        startOwnBroker(file -> file.replace("<acceptors>", wildcards + "<acceptors>"));
        MessageConsumer consumer = connect().consumer(topicNamed("home/+/v1.0"));
        BlockingQueue<String> topics = new LinkedBlockingQueue<>();
        MqttClient device = new MqttClient(address(), "device", new MemoryPersistence());
        device.connect();
        try {
            device.publish("home/hall/v1.0", "warm".getBytes(UTF_8), 1, true);
            assertEquals("home/hall/v1.0", ((Topic) receive(consumer).getJMSDestination()).getTopicName());
            device.subscribe("home/#", 1, (name, message) -> topics.add(name));
            assertEquals("home/hall/v1.0", topics.poll(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS));
            send(connect().session(), topicNamed("home/attic/v2.0"), "cold");
            assertEquals("home/attic/v2.0", topics.poll(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS));
        } finally {
            device.disconnectForcibly(0, 1, false);
        }
    }

    private String address() throws Exception {
        return "tcp://" + broker().url().split("://")[1];
    }
}
