package org.ferrymq.interop.transports;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.transaction.xa.XAException;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a client over http:// learns of a refusal, which depends on what its JVM lets XStream do. */
class HttpErrorTest extends InteropTest {
    private static final String JMS_PACKAGE = JMSException.class.getPackageName();
    private static final String OPEN_JAVA_LANG = "--add-opens=java.base/java.lang=ALL-UNNAMED";

    @BeforeEach
    void useBrokerWithTunnels() throws Exception {
        useSharedBroker("http-errors", () -> new XmlConfig()
            .connector("bare", "http", "wireFormat.maxFrameSize=100000")
            .connector("message", "http", "wireFormat.exceptions=message")
            .connector("typed", "http", "wireFormat.exceptions=" + JMS_PACKAGE.replace(".jms", "")));
    }

    /** Classic sends an exception that this JVM cannot rebuild, and the connection fails. */
    @Test
    @FerryMqOnly
    void aPlainJvmSeesTheCallFailAndKeepsItsConnection() throws Exception {
        Client client = connectTo(broker().connector("bare").url());
        assertThrows(JMSException.class, () -> client.requestConsumer(queue, "size >"));
        assertNothingMore(client.consumer(queue), queue);
        assertEquals(List.of(), client.errors());
        assertTrue(broker().process().output().contains("InvalidSelectorException"), broker()::logTail);
    }

    /** Classic has no such option, and names a class that the client does not trust. */
    @Test
    @FerryMqOnly
    void aJvmThatOpensJavaLangCanBeToldTheReason() throws Exception {
        assertEquals(
            List.of("selector: JMSException", "client id: JMSException", "names it: true",
                "xa: " + XAException.XAER_RMFAIL),
            probe("message", OPEN_JAVA_LANG));
    }

    /** Classic can do this only for the client of its own release line. */
    @Test
    @FerryMqOnly
    void aJvmThatTrustsTheClassesCanBeToldThem() throws Exception {
        assertEquals(
            List.of("selector: InvalidSelectorException", "client id: InvalidClientIDException", "names it: true",
                "xa: " + XAException.XAER_NOTA),
            probe("typed", OPEN_JAVA_LANG, "--add-opens=java.transaction.xa/javax.transaction.xa=ALL-UNNAMED",
                // Only Classic's exceptions need this one.
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "-Dorg.apache.activemq.SERIALIZABLE_PACKAGES=org.apache.activemq,java.lang,javax.transaction.xa,"
                    + JMS_PACKAGE));
    }

    @Test
    void aMessageBeyondTheFrameLimitIsRefused() throws Exception {
        Session session = connectTo(broker().connector("bare").url()).session();
        send(session, queue, "small");
        assertThrows(JMSException.class, () -> send(session, queue, padded(1, 100_000)));
        assertQueueHolds(queue, List.of("small"));
    }

    private List<String> probe(String connector, String... jvmOptions) throws Exception {
        List<String> command = new ArrayList<>(List.of(jvmOptions));
        command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
            "-Dinterop.provider=" + System.getProperty("interop.provider"),
            "-cp", System.getProperty("java.class.path"), HttpErrorProbe.class.getName(),
            broker().connector(connector).url()));
        ChildProcess probe = new ChildProcess(command, broker().directory().resolve(connector + "-probe.log"));
        try {
            assertEquals(0, probe.awaitExit(), probe::output);
            return probe.output().lines().toList();
        } finally {
            probe.kill();
        }
    }
}
