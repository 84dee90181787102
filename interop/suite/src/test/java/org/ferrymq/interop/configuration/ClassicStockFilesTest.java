package org.ferrymq.interop.configuration;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.Ports;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The conf directory of a release of Classic. */
@FerryMqOnly
class ClassicStockFilesTest extends InteropTest {
    private static final Path STOCK = Check.CLASSIC_FILES.resolve("conf");
    private static final Pattern CONNECTOR = Pattern.compile("uri=\"(\\w+)://0\\.0\\.0\\.0:\\d+");

    @TempDir
    Path home;

    private final Map<String, Integer> ports = new HashMap<>();

    @Test
    void passesTheCheckUnchanged() throws Exception {
        Check check = Check.of(STOCK.resolve("activemq.xml"), home);
        assertEquals(0, check.status(), check.output());
    }

    @Test
    void runsWithOnlyItsAddressesChanged() throws Exception {
        int adminPort = Ports.free();
        Path file = copyOnFreePorts(adminPort);
        assertEquals(Set.of("tcp", "amqp", "stomp", "mqtt", "ws"), ports.keySet());

        ChildProcess process = new ChildProcess(Check.command("run", file), home.resolve("broker.log"));
        try {
            Await.until("the broker is ready", () -> !process.isAlive() || process.output().contains("is ready"));
            assertTrue(process.isAlive(), process.output());
            try (Client client = connectTo("tcp://127.0.0.1:" + ports.get("tcp"))) {
                send(client.session(), queue, "hello");
                assertEquals("hello", receiveText(client.consumer(queue)));
            }
            URI address = URI.create("http://127.0.0.1:" + adminPort + "/healthz");
            HttpRequest health = HttpRequest.newBuilder(address).build();
            assertEquals(200, HttpClient.newHttpClient().send(health, BodyHandlers.discarding()).statusCode());
            assertEquals("admin", Check.roleOf(adminPort, "admin:admin"));
            assertEquals("401", Check.roleOf(adminPort, "admin:wrong"));
            assertTrue(Files.isDirectory(home.resolve("data/kahadb/ferrymq-journal")));
        } finally {
            process.kill();
        }
    }

    private Path copyOnFreePorts(int adminPort) throws Exception {
        Path conf = Files.createDirectory(home.resolve("conf"));
        try (Stream<Path> files = Files.list(STOCK)) {
            for (Path each : files.toList()) {
                Files.copy(each, conf.resolve(each.getFileName()));
            }
        }
        String broker = CONNECTOR.matcher(Files.readString(conf.resolve("activemq.xml"))).replaceAll(match -> "uri=\""
            + match.group(1) + "://127.0.0.1:" + ports.computeIfAbsent(match.group(1), scheme -> Ports.free()));
        String jetty = Files.readString(conf.resolve("jetty.xml")).replace("\"8161\"", "\"" + adminPort + "\"");
        assertFalse((broker + jetty).contains("0.0.0.0"), "a test stays on loopback");
        Files.writeString(conf.resolve("jetty.xml"), jetty);
        return Files.writeString(conf.resolve("activemq.xml"), broker);
    }
}
