package org.ferrymq.interop.transports;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Protocol detection, socket options and the trace. */
class TcpTest extends InteropTest {
    private static final Connector LISTED = Connector.onFreePort("listed", "tcp");

    @BeforeEach
    void useABrokerWithAConnectorForEachCase() throws Exception {
        useSharedBroker("tcp", () -> new XmlConfig()
            .element("<transportConnectorURIs><value xmlns='http://www.springframework.org/schema/beans'>"
                + LISTED.url() + "</value></transportConnectorURIs>")
            .connector("auto", "auto", "protocolDetectionTimeOut=2000", "wireFormat.default.cacheEnabled=false")
            .connector("auto+nio", "auto+nio")
            .connector("tuned", "tcp", "transport.keepAlive=true", "transport.tcpNoDelay=false", "backlog=10",
                "transport.socketBufferSize=32768", "transport.diffServ=AF21", "transport.soLinger=0")
            .connector("modern", "tcp", "minmumWireFormatVersion=10")
            .connector("traced", "tcp", "trace=true"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "auto+nio", "tuned", "traced"})
    void aTcpClientIsServed(String connector) throws Exception {
        assertWorks(connectTo(tcpUrl(connector)));
    }

    @Test
    void aConnectorCanBeListedByItsUriAlone() throws Exception {
        assertWorks(connectTo(LISTED.url()));
    }

    @Test
    void autoTakesOptionsForOpenWireAlone() throws Exception {
        assertFalse(connectTo(tcpUrl("auto")).wireFormat().isCacheEnabled());
    }

    @Test
    void autoSaysNothingToASilentClientAndDropsIt() throws Exception {
        try (Socket socket = open("auto")) {
            assertEquals(-1, socket.getInputStream().read());
        }
    }

    /** The words are FerryMQ's. */
    @FerryMqOnly
    @Test
    void autoNamesAProtocolThatItLacks() throws Exception {
        try (Socket socket = open("auto")) {
            socket.getOutputStream().write("\026\3\1\0\0\0\0\0".getBytes(StandardCharsets.US_ASCII));
            assertEquals(-1, socket.getInputStream().read());
        }
        awaitLog("it speaks TLS");
    }

    @Test
    void aClientThatIsTooOldIsRefused() throws Exception {
        assertFalse(canConnectTo(tcpUrl("modern"), "wireFormat.version=9"));
        assertWorks(connectTo(tcpUrl("modern"), "wireFormat.version=10"));
    }

    /** Classic's trace has another format, and needs a logger to be turned on. */
    @FerryMqOnly
    @Test
    void theTraceShowsFramesWithoutThePassword() throws Exception {
        Client client = connectTo(tcpUrl("traced"), "jms.userName=operator", "jms.password=hunter2");
        Session session = client.session();
        send(session, queue, padded(0, 3_000_000));
        send(session, queue, "after the large one");
        receiveTexts(client.consumer(queue), 2);

        awaitLog("MessageAck {");
        String log = broker().process().output();
        assertTrue(log.contains("password: Some(\"***\"), user_name: Some(\"operator\")"), log);
        assertTrue(log.lines().anyMatch(line -> line.contains("sent to") && line.contains("after the large one")), log);
        assertFalse(log.contains("hunter2"), log);
    }

    private void awaitLog(String text) throws Exception {
        Await.until("the log says " + text, () -> broker().process().output().contains(text));
    }

    private Socket open(String connector) throws Exception {
        return new Socket("127.0.0.1", broker().connector(connector).port());
    }

    private String tcpUrl(String connector) throws Exception {
        return "tcp://127.0.0.1:" + broker().connector(connector).port();
    }

    private void assertWorks(Client client) throws JMSException {
        sendAll(client.session(), queue, numbered(3));
        assertEquals(numbered(3), receiveTexts(client.consumer(queue), 3));
    }
}
