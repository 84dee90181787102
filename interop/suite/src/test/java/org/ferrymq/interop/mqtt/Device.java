package org.ferrymq.interop.mqtt;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.eclipse.paho.client.mqttv3.IMqttDeliveryToken;
import org.eclipse.paho.client.mqttv3.IMqttToken;
import org.eclipse.paho.client.mqttv3.MqttAsyncClient;
import org.eclipse.paho.client.mqttv3.MqttCallback;
import org.eclipse.paho.client.mqttv3.MqttConnectOptions;
import org.eclipse.paho.client.mqttv3.MqttException;
import org.eclipse.paho.client.mqttv3.MqttMessage;
import org.eclipse.paho.client.mqttv3.MqttPersistenceException;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.support.Await;

/** A Paho client of MQTT 3.1 or 3.1.1. Its half of a session lasts from one connection to the next. */
final class Device implements MqttCallback {
    private static final long PATIENCE_MS = Await.PATIENCE.toMillis();

    private final MqttConnectOptions options = new MqttConnectOptions();
    private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
    private final MemoryPersistence session = new LastingPersistence();
    private final Semaphore losses = new Semaphore(0);
    private MqttAsyncClient client;
    private boolean foundSession;

    record Arrival(String topic, MqttMessage message) {
        String text() {
            return new String(message.getPayload(), UTF_8);
        }

        @Override
        public String toString() {
            return topic + " " + text() + " qos=" + message.getQos() + (message.isRetained() ? " retained" : "");
        }
    }

    /** Paho's own forgets everything when it is opened or closed. */
    private static final class LastingPersistence extends MemoryPersistence {
        private boolean isOpen;

        @Override
        public void open(String clientId, String url) throws MqttPersistenceException {
            if (!isOpen) {
                super.open(clientId, url);
                isOpen = true;
            }
        }

        @Override
        public void close() {
            // A new client closes it once, right after reading it.
        }
    }

    Device(String url, String clientId) throws MqttException {
        createClient(url, clientId);
        options.setMqttVersion(MqttConnectOptions.MQTT_VERSION_3_1_1);
        options.setMaxInflight(1000);
    }

    Device version(int level) {
        options.setMqttVersion(level);
        return this;
    }

    Device persistent() {
        options.setCleanSession(false);
        return this;
    }

    Device will(String topic, String text) {
        options.setWill(topic, text.getBytes(UTF_8), 1, false);
        return this;
    }

    Device connect() throws MqttException {
        IMqttToken token = client.connect(options);
        token.waitForCompletion(PATIENCE_MS);
        foundSession = token.getSessionPresent();
        return this;
    }

    /** With a new client on the same session: one of Paho's can hang if it connects while its old threads end. */
    void reconnect() throws Exception {
        Await.until("Paho has seen the connection end", losses::tryAcquire);
        createClient(client.getServerURI(), client.getClientId());
        connect();
    }

    private void createClient(String url, String clientId) throws MqttException {
        client = new MqttAsyncClient(url, clientId, session);
        client.setCallback(this);
    }

    boolean foundSession() {
        return foundSession;
    }

    boolean isConnected() {
        return client.isConnected();
    }

    Device subscribe(String filter, int qos) throws MqttException {
        client.subscribe(filter, qos).waitForCompletion(PATIENCE_MS);
        return this;
    }

    void unsubscribe(String filter) throws MqttException {
        client.unsubscribe(filter).waitForCompletion(PATIENCE_MS);
    }

    void publish(String topic, String text, int qos) throws MqttException {
        start(topic, text, qos).waitForCompletion(PATIENCE_MS);
    }

    /** Does not wait for the broker's answer. */
    IMqttDeliveryToken start(String topic, String text, int qos) throws MqttException {
        return client.publish(topic, text.getBytes(UTF_8), qos, false);
    }

    void retain(String topic, String text) throws MqttException {
        client.publish(topic, text.getBytes(UTF_8), 1, true).waitForCompletion(PATIENCE_MS);
    }

    Arrival take() throws InterruptedException {
        Arrival arrival = arrivals.poll(PATIENCE_MS, TimeUnit.MILLISECONDS);
        assertNotNull(arrival, "no message came");
        return arrival;
    }

    /** As in "a/b hello qos=1 retained". */
    String next() throws InterruptedException {
        return take().toString();
    }

    void disconnect() throws MqttException {
        client.disconnect(PATIENCE_MS).waitForCompletion(PATIENCE_MS);
    }

    /** Closes the socket without a DISCONNECT. */
    void vanish() throws MqttException {
        if (client.isConnected()) {
            client.disconnectForcibly(0, 1, false);
        }
    }

    @Override
    public void messageArrived(String topic, MqttMessage message) {
        arrivals.add(new Arrival(topic, message));
    }

    @Override
    public void connectionLost(Throwable cause) {
        foundSession = false;
        losses.release();
    }

    @Override
    public void deliveryComplete(IMqttDeliveryToken token) {
        // Each caller waits on its own token.
    }
}
