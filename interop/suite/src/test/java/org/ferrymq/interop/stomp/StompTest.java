package org.ferrymq.interop.stomp;

import static org.ferrymq.interop.stomp.StompClient.expect;
import static org.ferrymq.interop.stomp.StompClient.with;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Hands out STOMP connections to a broker that JMS clients can reach too. */
abstract class StompTest extends InteropTest {
    /** This test's queue and topic, as STOMP names them. */
    protected String queuePath;
    protected String topicPath;

    private final List<StompClient> sockets = new ArrayList<>();

    @BeforeEach
    void chooseBroker() throws Exception {
        useSharedBroker("stomp", () -> new XmlConfig()
            .attribute("schedulerSupport", "true")
            .attribute("anonymousProducerAdvisorySupport", "true")
            .connector("stomp", "stomp")
            .connector("nio", "stomp+nio")
            .connector("strict", "stomp", "wireFormat.maxDataLength=1000", "transport.connectAttemptTimeout=1500"));
        queuePath = "/queue/" + queue.getPhysicalName();
        topicPath = "/topic/" + topic.getPhysicalName();
    }

    @AfterEach
    void closeSockets() throws IOException {
        for (StompClient socket : sockets) {
            socket.close();
        }
    }

    protected StompClient open(String connector) throws Exception {
        StompClient client = new StompClient(broker().connector(connector).port());
        sockets.add(client);
        return client;
    }

    protected StompClient stomp(String... headers) throws Exception {
        return stompAt("stomp", "1.2", headers);
    }

    protected StompClient stompAt(String connector, String version, String... headers) throws Exception {
        StompClient client = open(connector);
        client.write("CONNECT", new byte[0], with("accept-version:" + version, headers));
        expect("CONNECTED", client.read());
        return client;
    }
}
