package org.ferrymq.interop.configuration;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Connection;
import jakarta.jms.Session;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.Ports;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The instance that Artemis's own `create` lays out. */
@FerryMqOnly
class ArtemisStockFilesTest extends JmsTest {
    @TempDir
    private Path home;

    @Test
    void itRunsUnchanged() throws Exception {
        Path etc = create().resolve("etc");
        Path brokerXml = etc.resolve("broker.xml");
        Path bootstrapXml = etc.resolve("bootstrap.xml");
        check(brokerXml, 0);
        assertTrue(check(bootstrapXml, 0).contains("HORNETQ"));

        Connector main = PROVIDER.connector();
        int adminPort = Ports.free();
        edit(brokerXml, text -> Pattern.compile("tcp://0\\.0\\.0\\.0:(\\d+)").matcher(text)
            .replaceAll(port -> "tcp://127.0.0.1:" + ("61616".equals(port.group(1)) ? main.port() : Ports.free())));
        edit(bootstrapXml, text -> text.replace("localhost:8161", "127.0.0.1:" + adminPort));
        // The disk under the tests may be fuller than the stock file allows.
        Files.writeString(etc.resolve("broker.properties"), "maxDiskUsage=-1\n");
        ChildProcess broker = new ChildProcess(Check.command("run", bootstrapXml), home.resolve("broker.log"));
        try {
            Await.until("the broker is ready", () -> !broker.isAlive() || broker.output().contains("is ready"));
            assertEquals(5, broker.output().lines().filter(line -> line.contains("listening on")).count(),
                broker::output);
            try (Connection connection = PROVIDER.factory(main.url()).createConnection("admin", "admin")) {
                connection.start();
                Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
                send(session, queueNamed("DLQ"), "stock");
                assertEquals("stock", receiveText(session.createConsumer(queueNamed("DLQ"))));
            }
            try (InputStream health = URI.create("http://127.0.0.1:" + adminPort + "/healthz").toURL().openStream()) {
                assertEquals("ok", new String(health.readAllBytes(), StandardCharsets.UTF_8));
            }
            assertEquals("admin", Check.roleOf(adminPort, "admin:admin"));
            assertEquals("401", Check.roleOf(adminPort, "admin:wrong"));
            assertTrue(Files.isDirectory(etc.resolveSibling("data/journal/ferrymq-journal")));
        } finally {
            broker.kill();
        }
    }

    private Path create() throws Exception {
        Path instance = home.resolve("an instance");
        Files.createDirectories(home.resolve("bin"));
        ChildProcess create = new ChildProcess(List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Dartemis.home=" + home,
            "-cp", Files.readString(Check.ARTEMIS_FILES.resolve("classpath.txt")).strip(),
            "org.apache.activemq.artemis.cli.Artemis", "create", instance.toString(), "--silent", "--aio",
            "--no-autotune", "--user", "admin", "--password", "admin", "--require-login"), home.resolve("create.log"));
        assertEquals(0, create.awaitExit(), create::output);
        return instance;
    }

    private String check(Path file, int expectedStatus) throws Exception {
        Check check = Check.of(file, home);
        assertEquals(expectedStatus, check.status(), check::output);
        return check.output();
    }

    private static void edit(Path file, UnaryOperator<String> change) throws Exception {
        String before = Files.readString(file);
        String after = change.apply(before);
        assertNotEquals(before, after);
        Files.writeString(file, after);
    }
}
