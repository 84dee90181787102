package org.ferrymq.interop.transports;

import jakarta.jms.JMSException;
import org.apache.activemq.transport.RequestTimedOutIOException;
import org.apache.activemq.transport.reliable.ReliableTransport;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;

/** A broker with UDP connectors, and clients for it. */
abstract class UdpTestBase extends InteropTest {
    @BeforeEach
    void useABrokerWithUdpConnectors() throws Exception {
        useSharedBroker("udp", () -> new XmlConfig()
            .connector("udp", "udp")
            .connector("small", "udp", "datagramSize=1200")
            .connector("impatient", "udp", "wireFormat.maxInactivityDuration=3000"));
    }

    /** Over UDP the client fails a request after 2 s, which a busy machine can need, and no URI option changes it. */
    @Override
    @SuppressWarnings("deprecation")
    protected Client connectTo(String url, String... options) throws JMSException {
        Client client = openDespiteTimeOuts(url, options);
        ReliableTransport transport = client.connection().getTransport().narrow(ReliableTransport.class);
        if (transport != null) {
            transport.setRequestTimeout((int) Await.PATIENCE.toMillis());
        }
        return client;
    }

    private Client openDespiteTimeOuts(String url, String... options) throws JMSException {
        for (int attempt = 1; ; attempt++) {
            try {
                return super.connectTo(url, options);
            } catch (JMSException failure) {
                if (attempt == 5 || !(failure.getCause() instanceof RequestTimedOutIOException)) {
                    throw failure;
                }
            }
        }
    }

    Client overUdp(String... options) throws Exception {
        return connectTo(url("udp"), options);
    }

    String url(String connector) throws Exception {
        return broker().connector(connector).url();
    }
}
