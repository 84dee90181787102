package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CoreConnectionTest extends CoreTest {
    @ParameterizedTest
    @ValueSource(ints = {-1, 1024})
    @Timeout(180)
    void aClientReconnectsWithItsConsumersAfterAKill(int confirmationWindow) throws Exception {
        startBroker(new XmlConfig());
        Client client = connectWithClientId("reconnectAttempts=-1", "retryInterval=50", "blockOnAcknowledge=true",
            "confirmationWindowSize=" + confirmationWindow);
        Session session = client.session();
        MessageConsumer consumer = client.consumer(queue);
        MessageConsumer subscriber = client.consumer(topicNamed(name() + "-t"));
        MessageConsumer replies = client.consumer(session.createTemporaryQueue());
        send(session, queue, "before");
        assertEquals("before", receiveText(consumer));
        broker().crash();
        broker().start();

        // The listener hears only once the client is back. An attempt that meets a broker which is dying or starting
        // gets no answer, and the next follows only after the client's call time-out of 30 s.
        Await.until("it has reconnected", Duration.ofSeconds(75), () -> client.errors().stream()
            .anyMatch(error -> ActiveMQConnection.EXCEPTION_FAILOVER.equals(error.getErrorCode())));
        assertNull(subscriber.receiveNoWait());
        assertNull(replies.receiveNoWait());
        sendAll(session, queue, numbered(50));
        send(session, topicNamed(name() + "-t"), "after");
        assertEquals(numbered(50), receiveTexts(consumer, 50));
        assertEquals("after", receiveText(subscriber));
    }

    @Test
    void pingsKeepAConnectionAndSilenceEndsIt() throws Exception {
        Client pinging = connect("connectionTTL=1500", "clientFailureCheckPeriod=200");
        Client silent = connect("connectionTTL=3000", "clientFailureCheckPeriod=600000");
        silent.awaitError();
        pinging.roundTrip();
        assertEquals(List.of(), pinging.errors());
    }

    @Test
    @FerryMqOnly
    void aPortSpeaksOnlyTheProtocolsThatItLists() throws Exception {
        startBroker(new XmlConfig().connector("narrow", "tcp", "protocols=CORE,STOMP")
            .connector("classic", "tcp", "protocols=OPENWIRE").connector("any", "auto"));
        assertTrue(canConnectTo(broker().connector("narrow").url()));
        assertTrue(canConnectTo("tcp://127.0.0.1:" + broker().connector("any").port()));
        assertFalse(canConnectTo(broker().connector("classic").url(), "callTimeout=1000"));
        assertThrows(JMSException.class, () -> connectWith(new ClassicProvider(), broker().connector("narrow").url()));
        connectWith(new ClassicProvider(), broker().connector("classic").url()).roundTrip();
    }

    @Test
    @FerryMqOnly
    void aClientThatWaitsToBeGreetedGetsOpenWire() throws Exception {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker().connector("core").port())) {
            socket.setSoTimeout((int) PATIENCE);
            assertEquals("ActiveMQ", new String(socket.getInputStream().readNBytes(13), 5, 8, StandardCharsets.UTF_8));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"2.6.4", "2.19.1"})
    void anOlderClientWorks(String version) throws Exception {
        Path build = Path.of(System.getProperty("brokers.directory")).getParent();
        Path jar = build.resolve("old-clients/artemis-jms-client-all-" + version + ".jar");
        Path source = build.resolve("../../src/test/java/org/ferrymq/interop/core/old/OldClient.java");
        ChildProcess client = new ChildProcess(List.of(Path.of(System.getProperty("java.home"), "bin/java").toString(),
            "-XX:TieredStopAtLevel=1", "-cp", jar.toString(), source.toString(), broker().url(), name()),
            build.resolve("old-clients/" + version + ".log"));
        try {
            Await.until("it has ended", Duration.ofSeconds(80), () -> !client.isAlive());
            assertEquals(0, client.awaitExit(), client.output());
        } finally {
            client.kill();
        }
        assertQueueHolds(queue, List.of("from " + name()));
    }
}
