package org.ferrymq.interop.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.security.IdentityProvider.pem;
import static org.ferrymq.interop.security.IdentityProvider.sign;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.OctetSequenceKey;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.PlainJWT;
import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.Session;
import java.io.DataInputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.MqttConnectOptions;
import org.eclipse.paho.client.mqttv3.MqttSecurityException;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.CoreElements;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.ferrymq.interop.tls.Keys;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A token as the password, by Artemis's module for OpenID Connect. */
@NotOnClassic
class TokenTest extends JmsTest {
    private static final Path AUTHORITY = Path.of(System.getProperty("brokers.directory"), "provider.pem");

    private static IdentityProvider provider;
    private static RSAKey rsa;
    private static ECKey p256;
    private static ECKey p384;

    private Broker secured;

    private static BrokerConfig instance() {
        String login = """
            activemq { org.apache.activemq.artemis.spi.core.security.jaas.OIDCLoginModule required
              provider="%s" caCertificate="%s" audience="other, broker" rolesPaths="realm.roles"
              roleMapping="staff=members" maxClockSkew="0" metadataRetrySeconds="1"; };
            """.formatted(provider.issuer(), AUTHORITY);
        StringBuilder rights = new StringBuilder("<security-settings><security-setting match='#'>");
        for (String type : "send consume createAddress createDurableQueue createNonDurableQueue".split(" ")) {
            rights.append("<permission type='" + type + "' roles='members'/>");
        }
        Connector jms = PROVIDER.connector();
        return new CoreElements(
            List.of(new Connector(jms.name(), jms.scheme(), jms.port(), "saslMechanisms=PLAIN,XOAUTH2,OAUTHBEARER")),
            rights + "</security-setting></security-settings>",
            Map.of("login.config", login,
                "bootstrap.xml", "<broker><jaas-security/><server configuration='broker.xml'/></broker>"));
    }

    @BeforeAll
    static void startProvider() throws Exception {
        provider = new IdentityProvider();
        rsa = new RSAKeyGenerator(2048).keyID("rsa").generate();
        p256 = new ECKeyGenerator(Curve.P_256).keyID("p256").generate();
        p384 = new ECKeyGenerator(Curve.P_384).keyID("p384").generate();
        provider.published.addAll(List.of(rsa, p256, p384));
        Files.writeString(AUTHORITY, pem("CERTIFICATE", Keys.certificate("ca").getEncoded()));
    }

    @AfterAll
    static void stopProvider() {
        provider.close();
    }

    @BeforeEach
    void useBrokerWithTokens() throws Exception {
        secured = useSharedBroker("tokens", TokenTest::instance);
        Await.until("the broker has the keys", () -> maySendByStomp(member()));
    }

    @Test
    void jmsAndStompTakeATokenAndItsRoles() throws Exception {
        for (String token : List.of(member(), sign(provider.claims("staff"), rsa, "RS256"))) {
            assertTrue(maySendByJms(secured, token) && maySendByStomp(token));
        }
        String outsider = sign(provider.claims("outsiders"), rsa, "RS256");
        assertFalse(maySendByJms(secured, outsider) || maySendByStomp(outsider));
    }

    @Test
    void aTokenThatDoesNotHoldIsRefused() throws Exception {
        JWK publicAsSecret = new OctetSequenceKey.Builder(rsa.toPublicKey().getEncoded()).keyID("rsa").build();
        for (String token : List.of("secret", new PlainJWT(provider.claims("members").build()).serialize(),
                sign(provider.claims("members"), publicAsSecret, "HS256"),
                sign(provider.claims("members"), new ECKeyGenerator(Curve.P_256).keyID("p256").generate(), "ES256"),
                sign(provider.claims("members").audience("billing"), rsa, "RS256"),
                sign(provider.claims("members").claim("azp", null), rsa, "RS256"),
                sign(provider.claims("members").expirationTime(new Date(1000)), rsa, "RS256"))) {
            assertFalse(maySendByJms(secured, token), token);
            // A success ends the back-off.
            assertTrue(maySendByJms(secured, member()));
        }
        assertFalse(secured.process().output().contains(member().substring(0, 30)));
    }

    /** Artemis takes less before a login by Core. */
    @FerryMqOnly
    @Test
    void aTokenOfNearlyTheLimitFitsEachProtocol() throws Exception {
        String large = sign(provider.claims("members").claim("padding", "x".repeat(6950)), rsa, "RS256");
        assertTrue(maySendByJms(secured, large) && maySendByStomp(large));
        connectByMqtt(large).disconnect();
    }

    /** The Artemis of these tests has no MQTT, and puts a challenge before a refusal by OAUTHBEARER. */
    @FerryMqOnly
    @Test
    void mqttTakesATokenAndABadOneIsRefusedAtOnce() throws Exception {
        connectByMqtt(member()).disconnect();
        assertThrows(MqttSecurityException.class, () -> connectByMqtt("ey.no.token"));
        assertEquals(1, saslOutcome("OAUTHBEARER", "n,a=x,\1auth=Bearer ey.no.token\1\1"));
    }

    @Test
    void eachAlgorithmIsVerified() throws Exception {
        for (String algorithm : "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384".split(" ")) {
            JWK key = Map.<String, JWK>of("ES256", p256, "ES384", p384).getOrDefault(algorithm, rsa);
            assertTrue(maySendByStomp(sign(provider.claims("members"), key, algorithm)), algorithm);
        }
    }

    @Test
    void saslCarriesAToken() throws Exception {
        if (PROVIDER.connector().name().equals("amqp")) {
            PROVIDER.factory(secured.url() + "?amqp.saslMechanisms=XOAUTH2").createConnection("x", member()).close();
        }
        assertEquals(0, saslOutcome("XOAUTH2", "user=x\1auth=Bearer " + member() + "\1\1"));
        assertEquals(0, saslOutcome("OAUTHBEARER", "n,a=x,\1auth=Bearer " + member() + "\1\1"));
    }

    /** Artemis leaves the connection open. */
    @FerryMqOnly
    @Test
    void aConnectionEndsWithItsToken() throws Exception {
        Instant end = Instant.ofEpochSecond(Instant.now().getEpochSecond() + 5);
        String brief = sign(provider.claims("members").expirationTime(Date.from(end)), rsa, "RS256");
        AtomicBoolean hasFailed = new AtomicBoolean();
        MqttClient mqtt = connectByMqtt(brief);
        MqttClient lasting = connectByMqtt(member());
        try (StompClient stomp = connectByStomp(brief); Connection jms = connectByJms(secured, brief)) {
            jms.setExceptionListener(failure -> hasFailed.set(true));
            jms.createSession(false, Session.AUTO_ACKNOWLEDGE).createConsumer(queue);
            assertEquals("CONNECTED", stomp.read().command());
            assertTrue(stomp.readToEnd().contains("it has expired"));
            assertFalse(Instant.now().isBefore(end));
            Await.until("the others are closed", () -> hasFailed.get() && !mqtt.isConnected());
        } catch (JMSException closing) {
            assertTrue(hasFailed.get(), closing::toString);
        }
        lasting.publish("alive", new byte[1], 1, false);
        lasting.disconnect();
    }

    /** Artemis waits until its keys are old. */
    @FerryMqOnly
    @Test
    void aNewKeyIsFetchedWhenItsFirstTokenComes() throws Exception {
        JWK key = new ECKeyGenerator(Curve.P_256).keyID("new").generate();
        provider.published.add(key);
        String token = sign(provider.claims("members"), key, "ES256");
        Await.until("the new key is known", () -> maySendByStomp(token));
    }

    @FerryMqOnly
    @Test
    void keysMayBeInAFileOrASecret() throws Exception {
        Path file = Files.writeString(AUTHORITY.resolveSibling("token-keys.pem"),
            pem("PUBLIC KEY", rsa.toPublicKey().getEncoded()) + pem("PUBLIC KEY", p384.toPublicKey().getEncoded()));
        String secret = "0123456789abcdef".repeat(4);
        String module = "[[login]]\ntype = 'jwt'\njwt = { issuer = '%s', audience = 'broker', %s = '%s' }\n";
        Broker own = startBroker(new TomlConfig(module.formatted(provider.issuer(), "keys_file", file)
            + module.formatted(provider.issuer(), "secret", secret)));
        JWK shared = new OctetSequenceKey.Builder(secret.getBytes(UTF_8)).build();
        for (var way : Map.of("PS256", rsa, "ES384", p384, "HS384", shared, "HS512", shared).entrySet()) {
            assertTrue(maySendByJms(own, sign(provider.claims("any"), way.getValue(), way.getKey())), way.getKey());
        }
        assertFalse(maySendByJms(own, sign(provider.claims("any"), p256, "ES256")));
    }

    private static String member() throws Exception {
        return sign(provider.claims("members"), rsa, "RS256");
    }

    /** It grants nothing, but Artemis remembers what each name was allowed. */
    private static String nameFor(String token) {
        return "client" + token.hashCode();
    }

    private static Connection connectByJms(Broker broker, String token) throws JMSException {
        return PROVIDER.factory(broker.url()).createConnection(nameFor(token), token);
    }

    private boolean maySendByJms(Broker broker, String token) throws Exception {
        try (Connection connection = connectByJms(broker, token)) {
            Messages.send(connection.createSession(false, Session.AUTO_ACKNOWLEDGE), queue, "x");
            return true;
        } catch (JMSSecurityException refused) {
            return false;
        }
    }

    private int port() {
        return secured.connector(PROVIDER.connector().name()).port();
    }

    private StompClient connectByStomp(String token) throws Exception {
        StompClient client = new StompClient(port());
        client.write("CONNECT", new byte[0], "accept-version:1.2", "host:x", "login:" + nameFor(token),
            "passcode:" + token);
        return client;
    }

    private boolean maySendByStomp(String token) throws Exception {
        try (StompClient client = connectByStomp(token)) {
            return client.read().command().equals("CONNECTED")
                && client.ask("SEND", new byte[0], "destination:stomped").command().equals("RECEIPT");
        }
    }

    private MqttClient connectByMqtt(String token) throws Exception {
        MqttConnectOptions options = new MqttConnectOptions();
        options.setUserName("ignored");
        options.setPassword(token.toCharArray());
        String url = "tcp://127.0.0.1:" + port();
        MqttClient client = new MqttClient(url, UUID.randomUUID().toString(), new MemoryPersistence());
        client.connect(options);
        return client;
    }

    /** No client here speaks OAUTHBEARER, so this writes the header and sasl-init itself. */
    private int saslOutcome(String mechanism, String response) throws Exception {
        int fieldBytes = 4 + 2 + mechanism.length() + 5 + response.length();
        ByteBuffer out = ByteBuffer.allocate(24 + fieldBytes).put("AMQP\3\1\0\0".getBytes(UTF_8));
        out.putInt(16 + fieldBytes).putInt(0x02010000).putInt(0x005341d0).putInt(fieldBytes).putInt(2);
        out.put((byte) 0xa3).put((byte) mechanism.length()).put(mechanism.getBytes(UTF_8));
        out.put((byte) 0xb0).putInt(response.length()).put(response.getBytes(UTF_8));
        try (Socket socket = new Socket("127.0.0.1", port())) {
            socket.setSoTimeout((int) Await.PATIENCE.toMillis());
            socket.getOutputStream().write(out.array());
            DataInputStream in = new DataInputStream(socket.getInputStream());
            in.readLong();
            in.readNBytes(in.readInt() - 4);
            byte[] outcome = in.readNBytes(in.readInt() - 4);
            return outcome[outcome.length - 1];
        }
    }
}
