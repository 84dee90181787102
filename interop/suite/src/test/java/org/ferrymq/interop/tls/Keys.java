package org.ferrymq.interop.tls;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.client.Provider;
import org.ferrymq.interop.support.Await;

/** An authority and what it has issued, which keytool makes once for a run. */
public final class Keys {
    public static final String PASSWORD = "store-secret";
    /** It has every key, each under the name of its holder. */
    static final String ALL = "all.p12";
    public static final String TRUST = "trust.p12";
    static final String REVOKED = "revoked.crl";

    private static final Path DIRECTORY = Path.of(System.getProperty("brokers.directory"), "keys");
    private static final Map<String, KeyManagerFactory> MANAGERS = new HashMap<>();
    private static KeyStore all;

    private Keys() {}

    /** Also writes HOLDER.p12 for the broker, the app and the thief, whose certificate is revoked. */
    public static synchronized void make() throws Exception {
        if (all != null) {
            return;
        }
        if (!Files.exists(DIRECTORY.resolve(REVOKED))) {
            issue();
        }
        all = load(ALL);
        for (String holder : List.of("broker", "app", "thief")) {
            export(holder, holder + ".p12", "PKCS12", PASSWORD);
        }
        KeyStore trust = empty("PKCS12");
        trust.setCertificateEntry("ca", certificate("ca"));
        save(trust, TRUST);
    }

    public static String path(String file) {
        return DIRECTORY.resolve(file).toString();
    }

    public static X509Certificate certificate(String holder) throws Exception {
        return (X509Certificate) all.getCertificate(holder);
    }

    /** Writes a store with one holder's key. */
    static void export(String holder, String file, String type, String keyPassword) throws Exception {
        KeyStore store = empty(type);
        store.setKeyEntry(holder, all.getKey(holder, PASSWORD.toCharArray()), keyPassword.toCharArray(),
            all.getCertificateChain(holder));
        save(store, file);
    }

    /** It trusts the authority, and shows the holder's certificate, or none for "nobody". */
    public static synchronized SSLContext context(String holder) throws Exception {
        // Opening a store takes longer than a handshake.
        if (!MANAGERS.containsKey(holder)) {
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(holder.equals("nobody") ? empty("PKCS12") : load(holder + ".p12"), PASSWORD.toCharArray());
            MANAGERS.put(holder, keys);
        }
        KeyStore authority = empty("PKCS12");
        authority.setCertificateEntry("ca", certificate("ca"));
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(authority);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(MANAGERS.get(holder).getKeyManagers(), trust.getTrustManagers(), null);
        return context;
    }

    /** It has not begun its handshake. */
    public static SSLSocket open(String holder, int port) throws Exception {
        SSLSocket socket = (SSLSocket) context(holder).getSocketFactory().createSocket("127.0.0.1", port);
        socket.setSoTimeout((int) Await.PATIENCE.toMillis());
        return socket;
    }

    /** Classic's element, with the broker's key, the authority and its revocation list. */
    public static String sslContext() {
        return ("<sslContext><sslContext keyStore='file:%s' keyStorePassword='%s' trustStore='%s' "
            + "trustStorePassword='%2$s' crlPath='%s'/></sslContext>")
            .formatted(path("broker.p12"), PASSWORD, path(TRUST), path(REVOKED));
    }

    /** Where the JMS client under test connects as the holder. For Classic's, this sets the JVM's default context. */
    public static String clientUrl(String holder, int port) throws Exception {
        String address = "://127.0.0.1:" + port;
        if (Provider.underTest().speaksCore()) {
            return "tcp" + address + "?" + acceptorOptions(holder);
        }
        if (Provider.underTest().connector().name().equals("amqp")) {
            String pattern = "transport.%sStoreLocation=%s&transport.%1$sStorePassword=%s";
            return "amqps" + address + "?" + stores(holder, pattern);
        }
        SSLContext.setDefault(context(holder));
        return "ssl" + address;
    }

    /** The holder's certificate and its key. */
    public static String pem(String holder) throws Exception {
        Base64.Encoder lines = Base64.getMimeEncoder(64, new byte[] {'\n'});
        String block = "-----BEGIN %s-----\n%s\n-----END %1$s-----\n";
        byte[] key = all.getKey(holder, PASSWORD.toCharArray()).getEncoded();
        return block.formatted("CERTIFICATE", lines.encodeToString(certificate(holder).getEncoded()))
            + block.formatted("PRIVATE KEY", lines.encodeToString(key));
    }

    public static String acceptorOptions(String holder) {
        return "sslEnabled=true&" + stores(holder, "%sStorePath=%s&%1$sStorePassword=%s");
    }

    private static String stores(String holder, String pattern) {
        String trust = pattern.formatted("trust", path(TRUST), PASSWORD);
        String key = pattern.formatted("key", path(holder + ".p12"), PASSWORD);
        return holder.equals("nobody") ? trust : trust + "&" + key;
    }

    /** The words are separated by spaces. */
    static void keytool(String words, String... more) throws Exception {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
        command.addAll(List.of((words + " -J-XX:TieredStopAtLevel=1 -storepass " + PASSWORD).split(" ")));
        command.addAll(List.of(more));
        ChildProcess keytool = new ChildProcess(command, DIRECTORY.resolve("keytool.log"));
        // Finding the primes of a key can take long.
        Await.until("keytool ends", Await.PATIENCE.multipliedBy(5), () -> !keytool.isAlive());
        assertEquals(0, keytool.awaitExit(), keytool::output);
    }

    private static void issue() throws Exception {
        Files.deleteIfExists(Files.createDirectories(DIRECTORY).resolve(ALL));
        String hosts = " -ext san=ip:127.0.0.1,dns:localhost";
        generate("ca -keyalg EC -ext bc:c", "CN=Test CA");
        generate("broker -keyalg RSA -signer ca" + hosts, "CN=broker");
        generate("app -keyalg EC -signer ca" + hosts, "CN=app");
        generate("thief -keyalg EC -signer ca",
            "CN=thief + UID=7, O=\"A, \\\"B\\\"\", EMAIL=t@a.example, T=x, 2.5.4.17=1");
        X509Certificate thief = (X509Certificate) load(ALL).getCertificate("thief");
        keytool("-gencrl -alias ca -keystore " + ALL + " -file " + REVOKED + " -id " + thief.getSerialNumber());
    }

    private static void generate(String aliasAndOptions, String name) throws Exception {
        keytool("-genkeypair -keystore " + ALL + " -alias " + aliasAndOptions, "-dname", name);
    }

    private static KeyStore empty(String type) throws Exception {
        KeyStore store = KeyStore.getInstance(type);
        store.load(null, null);
        return store;
    }

    private static KeyStore load(String file) throws Exception {
        return KeyStore.getInstance(DIRECTORY.resolve(file).toFile(), PASSWORD.toCharArray());
    }

    private static void save(KeyStore store, String file) throws Exception {
        try (OutputStream output = Files.newOutputStream(DIRECTORY.resolve(file))) {
            store.store(output, PASSWORD.toCharArray());
        }
    }
}
