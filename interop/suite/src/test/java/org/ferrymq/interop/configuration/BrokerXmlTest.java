package org.ferrymq.interop.configuration;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** FerryMQ and Artemis start from the same files. */
@NotOnClassic
class BrokerXmlTest extends JmsTest {
    @Test
    void propertiesChangeAndAddToTheXml(@TempDir Path directory) throws Exception {
        Connector added = PROVIDER.connector();
        Path file = Files.writeString(directory.resolve("more.properties"), """
            acceptorConfigurations.added.factoryClassName=\\
                org.apache.activemq.artemis.core.remoting.impl.netty.NettyAcceptorFactory
            acceptorConfigurations.added.params.host=127.0.0.1
            acceptorConfigurations.added.params.port=%d
            addressConfigurations."in.box".routingTypes=ANYCAST
            addressConfigurations."in.box".queueConfigs."in.box".routingType=ANYCAST
            addressConfigurations."in.box".queueConfigs."in.box".filterString=colour = 'red'
            addressConfigurations.copies.routingTypes=ANYCAST
            addressConfigurations.copies.queueConfigs.copies.routingType=ANYCAST
            addressSettings."#".defaultRingSize=2
            divertConfigurations.copy.address=in.box
            divertConfigurations.copy.forwardingAddress=copies
            """.formatted(added.port()));
        startBroker(withSettings("""
            <address-settings>
              <address-setting match="#"><default-ring-size>1</default-ring-size></address-setting>
            </address-settings>"""),
            "env", "ARTEMIS_PROPERTIES=" + file, "JAVA_TOOL_OPTIONS=-Dbroker.properties=" + file);
        try (Client client = connectTo(added.url())) {
            Session session = client.session();
            for (String colour : List.of("red", "green", "blue")) {
                sendWith(session, queueNamed("in.box"), colour, "colour", colour);
            }
            assertEquals(List.of("red"), browse(session, queueNamed("in.box"), null));
            assertEquals(List.of("green", "blue"), browse(session, queueNamed("copies"), null));
        }
    }

    @Test
    void aGracefulStopServesItsClientsUntilTheyLeave() throws Exception {
        Broker broker = startBroker(withSettings("<graceful-shutdown-enabled>true</graceful-shutdown-enabled>"));
        try (Client client = connect()) {
            Session session = client.session();
            broker.process().signal("TERM");
            Await.until("the port is closed", () -> !isOpen(broker.connector("main").port()));
            send(session, queue, "late");
            assertEquals("late", receiveText(session.createConsumer(queue)));
        }
        broker.process().awaitExit();
        broker.kill();
    }

    @Test
    @FerryMqOnly
    void theCriticalAnalyzerHaltsABrokerWhoseDiskHangs() throws Exception {
        Broker broker = startBroker(withSettings("""
            <critical-analyzer-timeout>1500</critical-analyzer-timeout>
            <critical-analyzer-check-period>100</critical-analyzer-check-period>
            <critical-analyzer-policy>HALT</critical-analyzer-policy>"""),
            "strace", "-D", "-f", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=pwritev2",
            "-e", "inject=pwritev2:delay_enter=4s:when=10+");
        Session session = connect().session();
        assertThrows(JMSException.class, () -> {
            for (int count = 0; count < 100; count++) {
                send(session, queue, "synced");
            }
        });
        assertEquals(70, broker.process().awaitExit());
        assertTrue(broker.logTail().contains("the broker is stuck"), broker::logTail);
        broker.kill();
    }

    private static boolean isOpen(int port) {
        try (Socket socket = new Socket("127.0.0.1", port)) {
            return socket.isConnected();
        } catch (IOException closed) {
            return false;
        }
    }

    private static BrokerConfig withSettings(String settings) {
        Connector own = PROVIDER.connector();
        return new CoreXml(List.of(new Connector("main", own.scheme(), own.port(), "")), settings);
    }

    private record CoreXml(List<Connector> connectors, String settings) implements BrokerConfig {
        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public String render(Path dataDirectory) {
            return """
                <configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
                  <security-enabled>false</security-enabled>
                  <journal-type>NIO</journal-type>
                  <max-disk-usage>-1</max-disk-usage>
                  <acceptors><acceptor name="main">tcp://127.0.0.1:%d</acceptor></acceptors>
                  %s
                </core></configuration>
                """.formatted(connectors.get(0).port(), settings);
        }

        @Override
        public BrokerConfig forArtemis() {
            return this;
        }
    }
}
