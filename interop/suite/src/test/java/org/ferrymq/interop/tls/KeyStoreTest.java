package org.ferrymq.interop.tls;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.Certificate;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stores that the JDK writes, as FerryMQ reads them. Classic has no such options on a connector. */
@FerryMqOnly
class KeyStoreTest extends InteropTest {
    private static final String RIGHT = "keyStorePassword=" + Keys.PASSWORD;

    @BeforeAll
    static void makeStores() throws Exception {
        Keys.make();
        Keys.keytool("-J-Dkeystore.pkcs12.legacy -importkeystore -srckeystore broker.p12 -destkeystore legacy.p12"
            + " -srcstorepass " + Keys.PASSWORD);
        Keys.keytool("-genkeypair -keystore dsa.p12 -keyalg DSA -dname CN=dsa");
        Keys.keytool("-genkeypair -keystore weak.p12 -keyalg RSA -keysize 1024 -dname CN=weak");
        Keys.export("broker", "broker.jks", "JKS", Keys.PASSWORD);
        Keys.export("app", "own-password.jks", "JKS", "key-secret");
        Keys.export("app", "own-password.p12", "PKCS12", "key-secret");
        Keys.export("broker", "broker.jceks", "JCEKS", Keys.PASSWORD);
    }

    @ParameterizedTest
    @CsvSource({
        "broker.p12, broker, keyStoreType=JKS",
        "legacy.p12, broker, keyStoreType=PKCS12",
        "broker.jks, broker, keyStoreAlias=BROKER",
        "own-password.jks, app, keyPassword=key-secret",
        "own-password.p12, app, keyPassword=key-secret",
        "all.p12, app, keyStoreAlias=app",
        "all.p12, broker, keyStoreAlias=broker"})
    void theKeyIsServedWithItsChain(String file, String holder, String option) throws Exception {
        start(file, RIGHT, option);
        assertEquals(List.of(Keys.certificate(holder), Keys.certificate("ca")), servedChain());
    }

    @ParameterizedTest
    @CsvSource({
        "broker.p12, keyStorePassword=wrong-secret, does not open with the password given",
        "legacy.p12, keyStorePassword=wrong-secret, does not open with the password given",
        "broker.jks, keyStorePassword=wrong-secret, does not open with the password given",
        "broker.p12, keyStoreType=PKCS12, needs a password",
        "own-password.jks, " + RIGHT + ", set the key's own password",
        "all.p12, " + RIGHT + "&keyStoreAlias=gone, has no key `gone`; use one of `ca`",
        "trust.p12, " + RIGHT + ", has no private key",
        "dsa.p12, " + RIGHT + ", has a kind of key that is not supported",
        "weak.p12, " + RIGHT + ", has an RSA key of 1024 bits",
        "broker.jceks, " + RIGHT + ", keytool -importkeystore"})
    void aBadStoreStopsTheStart(String file, String options, String cause) throws Exception {
        assertThrows(AssertionError.class, () -> start(file, options));
        String log = broker().process().output();
        assertTrue(log.contains(file) && log.contains(cause), log);
        assertFalse(log.contains("-secret"), log);
    }

    @Test
    void aKeysOwnCertificateIsTrustedButNotItsIssuer() throws Exception {
        Keys.export("ca", "ca.jks", "JKS", Keys.PASSWORD);
        SSLContext.setDefault(Keys.context("app"));
        for (String trusted : List.of("ca.jks", "all.p12", "broker.jks", "broker.p12")) {
            start("broker.p12", RIGHT, "needClientAuth=true", "trustStorePath=" + Keys.path(trusted),
                "trustStorePassword=" + Keys.PASSWORD);
            assertEquals(!trusted.startsWith("broker"), canConnectTo(broker().connector("tls").url()), trusted);
        }
    }

    @Test
    void aReplacedStoreIsServedAndABadOneKeepsTheOld() throws Exception {
        Path live = Files.copy(Path.of(Keys.path("broker.p12")), Path.of(Keys.path("live.p12")));
        start("live.p12", RIGHT);
        SSLContext.setDefault(Keys.context("nobody"));
        Client client = connectTo(broker().connector("tls").url());

        Files.writeString(live, "half a store");
        Await.until("it is refused", () -> broker().process().output().contains("keeps the TLS files that it had"));
        assertEquals(Keys.certificate("broker"), servedChain().get(0));

        Files.copy(Path.of(Keys.path("app.p12")), live, REPLACE_EXISTING);
        Await.until("it is read", () -> broker().process().output().contains("has read its changed TLS files"));
        assertEquals(Keys.certificate("app"), servedChain().get(0));
        send(client.session(), queue, "still connected");
        assertEquals("still connected", receiveText(client.consumer(queue)));
        assertEquals(1, broker().process().output().lines().filter(line -> line.contains("keeps the TLS")).count());
    }

    @Test
    void aNewRevocationListClosesTheConnectionThatItNames() throws Exception {
        Path live = Files.copy(Path.of(Keys.path(Keys.REVOKED)), Path.of(Keys.path("live.crl")));
        start("broker.p12", RIGHT, "needClientAuth=true", "trustStorePath=" + Keys.path(Keys.TRUST),
            "trustStorePassword=" + Keys.PASSWORD, "crlPath=" + live);
        SSLContext.setDefault(Keys.context("broker"));
        Client innocent = connectTo(broker().connector("tls").url());
        SSLContext.setDefault(Keys.context("app"));
        AtomicBoolean hasFailed = new AtomicBoolean();
        connectTo(broker().connector("tls").url()).connection().setExceptionListener(cause -> hasFailed.set(true));

        Keys.keytool("-gencrl -alias ca -keystore all.p12 -file live.crl -id "
            + Keys.certificate("app").getSerialNumber());
        Await.until("it is closed", () -> hasFailed.get() && broker().process().output().contains("has been revoked"));
        send(innocent.session(), queue, "still connected");
    }

    private void start(String file, String... options) throws Exception {
        String store = "keyStorePath=" + Keys.path(file);
        startBroker(new XmlConfig().connector("tls", "ssl", store, String.join("&", options)));
    }

    private List<Certificate> servedChain() throws Exception {
        try (SSLSocket socket = Keys.open("nobody", broker().connector("tls").port())) {
            socket.startHandshake();
            return List.of(socket.getSession().getPeerCertificates());
        }
    }
}
