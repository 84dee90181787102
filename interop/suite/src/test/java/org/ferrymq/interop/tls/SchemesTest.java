package org.ferrymq.interop.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.MqttConnectOptions;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Classic's schemes for TLS, which all take their keys from its sslContext and ask for a certificate. */
class SchemesTest extends InteropTest {
    private static final String SUITE = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";

    @BeforeEach
    void useBrokerWithEveryScheme() throws Exception {
        Keys.make();
        XmlConfig config = new XmlConfig().element(Keys.sslContext())
            .connector("wanting", "ssl", "wantClientAuth=true")
            .connector("narrow", "ssl", "transport.enabledProtocols=TLSv1.1,TLSv1.2",
                "transport.enabledCipherSuites=" + SUITE + ",TLS_RSA_WITH_AES_128_CBC_SHA");
        for (String scheme : List.of("ssl", "nio+ssl", "auto+ssl", "auto+nio+ssl", "https", "wss",
                "stomp+ssl", "stomp+nio+ssl", "mqtt+ssl", "mqtt+nio+ssl")) {
            config.connector(scheme, scheme, "transport.needClientAuth=true");
        }
        useSharedBroker("schemes", () -> config);
    }

    @ParameterizedTest
    @CsvSource({"ssl,ssl", "nio+ssl,nio+ssl", "auto+ssl,ssl", "auto+nio+ssl,ssl", "https,https"})
    void openWire(String connector, String scheme) throws Exception {
        SSLContext.setDefault(Keys.context("app"));
        Client client = connectTo(scheme + "://127.0.0.1:" + port(connector));
        send(client.session(), queue, padded(1, 200_000));
        assertEquals(padded(1, 200_000), receiveText(client.consumer(queue)));

        SSLContext.setDefault(Keys.context("nobody"));
        assertFalse(canConnectTo(scheme + "://127.0.0.1:" + port(connector)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"stomp+ssl", "stomp+nio+ssl", "auto+ssl"})
    void stomp(String connector) throws Exception {
        try (SSLSocket socket = Keys.open("app", port(connector))) {
            String frames = "CONNECT\n\n\0SEND\ndestination:/queue/" + queue.getQueueName() + "\n\nsealed\0";
            socket.getOutputStream().write(frames.getBytes(UTF_8));
            assertEquals("CONNECTED", new String(socket.getInputStream().readNBytes(9), UTF_8));
            assertEquals("sealed", receiveText(connect().consumer(queue)));
        }
    }

    @ParameterizedTest
    @CsvSource({"mqtt+ssl,ssl", "mqtt+nio+ssl,ssl", "auto+ssl,ssl", "wss,wss"})
    void mqtt(String connector, String scheme) throws Exception {
        String name = topic.getTopicName();
        MqttConnectOptions options = new MqttConnectOptions();
        options.setSocketFactory(Keys.context("app").getSocketFactory());
        MqttClient device = new MqttClient(scheme + "://127.0.0.1:" + port(connector), name, new MemoryPersistence());
        device.connect(options);
        try {
            CompletableFuture<String> received = new CompletableFuture<>();
            device.subscribe(name, 1, (from, message) -> received.complete(new String(message.getPayload(), UTF_8)));
            device.publish(name, "sealed".getBytes(UTF_8), 1, false);
            assertEquals("sealed", received.get(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS));
        } finally {
            device.disconnect(0);
            device.close();
        }
    }

    @Test
    void aCertificateThatIsOnlyWantedMayBeMissingButNotBad() throws Exception {
        String url = broker().connector("wanting").url();
        SSLContext.setDefault(Keys.context("nobody"));
        assertTrue(canConnectTo(url));
        SSLContext.setDefault(Keys.context("thief"));
        assertFalse(canConnectTo(url));
    }

    @Test
    void onlyTheEnabledVersionsAndSuitesAreSpoken() throws Exception {
        try (SSLSocket socket = Keys.open("nobody", port("narrow"))) {
            assertEquals("TLSv1.2", socket.getSession().getProtocol());
            assertEquals(SUITE, socket.getSession().getCipherSuite());
        }
        try (SSLSocket socket = Keys.open("nobody", port("narrow"))) {
            socket.setEnabledProtocols(new String[] {"TLSv1.3"});
            assertThrows(IOException.class, socket::startHandshake);
        }
    }

    private int port(String connector) throws Exception {
        return broker().connector(connector).port();
    }
}
