package org.ferrymq.interop.mqtt;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;

/** Hands out MQTT clients, and names that no other test uses. */
abstract class MqttTest extends InteropTest {
    private static final AtomicInteger NUMBER = new AtomicInteger();

    /** A topic level, and the start of each client id. */
    protected final String own = "m" + NUMBER.incrementAndGet();

    private final List<Device> devices = new ArrayList<>();
    private Broker chosen;

    static XmlConfig config() {
        return new XmlConfig()
            .connector("mqtt", "mqtt")
            .connector("virtual", "mqtt+nio", "transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions")
            .connector("auto", "auto")
            .connector("ws", "ws");
    }

    @AfterEach
    void dropDevices() throws Exception {
        for (Device device : devices) {
            device.vanish();
        }
    }

    @Override
    protected Broker broker() throws Exception {
        return chosen != null ? chosen : useSharedBroker("mqtt", MqttTest::config);
    }

    /** For a test that stops it. */
    protected Broker ownBroker() throws Exception {
        chosen = startBroker(config());
        return chosen;
    }

    /** It has not connected yet. */
    Device device(String name) throws Exception {
        return device(name, "mqtt");
    }

    Device device(String name, String connector) throws Exception {
        String scheme = connector.equals("ws") ? "ws" : "tcp";
        Device device = new Device(scheme + "://127.0.0.1:" + broker().connector(connector).port(), own + name);
        devices.add(device);
        return device;
    }
}
