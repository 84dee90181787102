package org.ferrymq.interop.broker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Ports;

/** Debian's PostgreSQL or MariaDB on loopback, in a temporary directory. Both go with this JVM. */
public final class DatabaseServer {
    public enum Engine { POSTGRES, MARIADB }

    private static final Duration START_LIMIT = Duration.ofSeconds(120);
    private static final Map<Engine, DatabaseServer> SHARED = new EnumMap<>(Engine.class);

    private final Engine engine;
    private final int port = Ports.free();
    // The server does not run as root, and may not reach the checkout.
    private final Path directory = Files.createTempDirectory("ferrymq-database");
    private ChildProcess process;

    public DatabaseServer(Engine engine) throws Exception {
        this.engine = engine;
        new ProcessBuilder("sh", "-c", "trap '' INT; read -r _; sleep 1; rm -rf \"$0\"", directory.toString()).start();
        start();
    }

    /** For the tests that do not stop it. Each broker needs a table prefix of its own. */
    public static synchronized DatabaseServer shared(Engine engine) {
        return SHARED.computeIfAbsent(engine, absent -> {
            try {
                return new DatabaseServer(engine);
            } catch (Exception failure) {
                throw new AssertionError("cannot start " + engine, failure);
            }
        });
    }

    /** The one that -Dstore names, unless that is the journal. */
    static Optional<DatabaseServer> underTest() {
        String store = System.getProperty("interop.store").toUpperCase(Locale.ROOT);
        return store.startsWith("JOURNAL") ? Optional.empty() : Optional.of(shared(Engine.valueOf(store)));
    }

    /** Starts it again after a crash, on the same port, and waits until it answers. */
    public void start() throws Exception {
        process = new ChildProcess(script("serve", directory.toString()), directory.resolve("log"));
        Await.until("the database answers", START_LIMIT, () -> {
            assertTrue(process.isAlive(), process::output);
            return client("SELECT 1").waitFor() == 0;
        });
    }

    /** Ends it without a shutdown. SIGKILL would leave PostgreSQL's other processes running for a while. */
    public void crash() throws Exception {
        process.signal(engine == Engine.POSTGRES ? "QUIT" : "KILL");
        process.awaitExit();
    }

    public String jdbcUrl() {
        return "jdbc:" + (engine == Engine.POSTGRES ? "postgresql" : "mariadb") + "://127.0.0.1:" + port + "/ferrymq";
    }

    /** The rows as lines, with tabs between the columns. */
    public String sql(String statements) throws Exception {
        Process client = client(statements);
        String output = new String(client.getInputStream().readAllBytes(), UTF_8).strip();
        assertEquals(0, client.waitFor(), output);
        return output;
    }

    /** The drivers' own beans need no pool on Classic's class path. */
    String dataSourceBean(String id) {
        String type = engine == Engine.POSTGRES
            ? "org.postgresql.ds.PGSimpleDataSource" : "org.mariadb.jdbc.MariaDbDataSource";
        return """
              <bean id="%s" class="%s">
                <property name="url" value="%s"/>
                <property name="user" value="ferrymq"/>
                <property name="password" value="secret"/>
              </bean>
            """.formatted(id, type, jdbcUrl());
    }

    private Process client(String statements) throws IOException {
        Process client = new ProcessBuilder(script("sql", "ferrymq")).redirectErrorStream(true).start();
        try (OutputStream input = client.getOutputStream()) {
            input.write(statements.getBytes(UTF_8));
        } catch (IOException unread) {
            // It could not connect, and its exit status says so.
            return client;
        }
        return client;
    }

    private List<String> script(String action, String subject) {
        return List.of(System.getProperty("database.script"), action, engine.name().toLowerCase(Locale.ROOT),
            String.valueOf(port), subject);
    }
}
