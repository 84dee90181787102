package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.JMSException;
import java.util.List;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.LoopbackProxy;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Options on the broker's side of a connection, met by a client with default settings. */
class ConnectorOptionsTest extends InteropTest {
    private static final int MAX_FRAME_BYTES = 65_536;

    @BeforeEach
    void useABrokerWithAConnectorForEachOption() throws Exception {
        useSharedBroker("connectors", () -> new XmlConfig()
            .connector("nio", "nio")
            .connector("loose", "tcp", "wireFormat.tightEncodingEnabled=false")
            .connector("uncached", "tcp", "wireFormat.cacheEnabled=false")
            .connector("small-frames", "tcp", "wireFormat.maxFrameSize=" + MAX_FRAME_BYTES)
            .connector("impatient", "tcp",
                "wireFormat.maxInactivityDuration=1500", "wireFormat.maxInactivityDurationInitalDelay=100")
            .connector("two-seats", "tcp", "maximumConnections=2"));
    }

    @Test
    void nioConnectorServesNioClients() throws Exception {
        assertWorks(connectTo(url("nio")));
    }

    @Test
    void connectorTurnsTightEncodingOff() throws Exception {
        Client client = connectTo(url("loose"));

        assertFalse(client.wireFormat().isTightEncodingEnabled());
        assertWorks(client);
    }

    @Test
    void connectorTurnsTheCacheOff() throws Exception {
        Client client = connectTo(url("uncached"));

        assertFalse(client.wireFormat().isCacheEnabled());
        assertWorks(client);
    }

    @Test
    void clientLearnsTheFrameLimitAndKeepsToIt() throws Exception {
        Client client = connectTo(url("small-frames"));

        assertEquals(MAX_FRAME_BYTES, client.wireFormat().getMaxFrameSize());
        assertThrows(JMSException.class, () -> send(client.session(), queue, padded(0, 2 * MAX_FRAME_BYTES)));
        assertWorks(client);
    }

    @Test
    void brokerRefusesAFrameOverTheLimit() throws Exception {
        Client client = connectTo(url("small-frames"), "wireFormat.maxFrameSizeEnabled=false");

        assertThrows(JMSException.class, () -> send(client.session(), queue, padded(0, 2 * MAX_FRAME_BYTES)));
        assertQueueHolds(queue, List.of());
    }

    @Test
    void connectorsInactivityLimitDropsASilentClient() throws Exception {
        try (LoopbackProxy proxy = new LoopbackProxy(broker().connector("impatient").port())) {
            assertWorks(connectTo(proxy.url()));

            proxy.silenceClient();

            // The client's own limit of 30 s is longer than this wait.
            Await.until("the broker drops the silent client", proxy::isClosedByBroker);
        }
    }

    @Test
    void connectionOverTheMaximumIsRefusedUntilAnotherCloses() throws Exception {
        String url = url("two-seats");
        Client first = connectTo(url);
        Client second = connectTo(url);

        assertFalse(canConnectTo(url));
        assertWorks(second);

        first.close();
        Await.until("the freed place can be taken", () -> canConnectTo(url));
    }

    private String url(String connector) throws Exception {
        return broker().connector(connector).url();
    }

    private void assertWorks(Client client) throws JMSException {
        sendAll(client.session(), queue, numbered(3));
        assertEquals(numbered(3), receiveTexts(client.consumer(queue), 3));
    }
}
