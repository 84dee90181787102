package org.ferrymq.interop.tls;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import java.util.List;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each JMS client over TLS, on a connector written as its own broker would have it. */
class TlsTest extends JmsTest {
    private static final String PROTOCOL = PROVIDER.connector().name();
    private static final boolean IS_ACCEPTOR =
        PROVIDER.speaksCore() || System.getProperty("interop.broker").equals("artemis");

    @BeforeEach
    void useBrokerWithTls() throws Exception {
        Keys.make();
        String scheme = IS_ACCEPTOR ? "tcp" : PROTOCOL.equals("amqp") ? "amqp+ssl" : "ssl";
        String stores = IS_ACCEPTOR
            ? Keys.acceptorOptions("broker") + "&crlPath=" + Keys.path(Keys.REVOKED) + "&" : "";
        useSharedBroker("tls", () -> new XmlConfig()
            .element(IS_ACCEPTOR ? "" : Keys.sslContext())
            .connector("open", scheme, stores + "needClientAuth=false")
            .connector("mutual", scheme, stores + "needClientAuth=true"));
    }

    @Test
    void smallAndLargeMessagesPassInOrder() throws Exception {
        Client client = connectAs("nobody", "open");
        sendAll(client.session(), queue, DeliveryMode.NON_PERSISTENT, numbered(2000));
        assertEquals(numbered(2000), receiveTexts(client.consumer(queue), 2000));

        List<String> large = List.of(padded(1, 5_000_000), "small", padded(2, 70_000));
        sendAll(client.session(), queue("large"), large);
        assertEquals(large, receiveTexts(client.consumer(queue("large")), 3));
    }

    @Test
    void onlyACertificateThatHoldsIsLetIn() throws Exception {
        send(connectAs("app", "mutual").session(), queue, "signed");
        assertEquals("signed", receiveText(connect().consumer(queue)));

        assertThrows(JMSException.class, () -> connectAs("nobody", "mutual"));
        assertThrows(JMSException.class, () -> connectAs("thief", "mutual"));
    }

    /** The words are FerryMQ's. */
    @FerryMqOnly
    @Test
    void theLogSaysWhyAClientIsRefused() throws Exception {
        assertThrows(JMSException.class, () -> connectAs("thief", "mutual"));
        awaitLog("its certificate `" + Keys.certificate("thief").getSubjectX500Principal() + "` is revoked");

        assertThrows(JMSException.class, () -> connectAs("app", PROTOCOL));
        awaitLog("it speaks TLS, and this port does not");

        assertFalse(canConnectTo(PROVIDER.connector().scheme() + address("open"), impatience()));
        awaitLog("it speaks without TLS");
        assertFalse(broker().process().output().contains(Keys.PASSWORD));
    }

    private Client connectAs(String holder, String connector) throws Exception {
        String url = Keys.clientUrl(holder, broker().connector(connector).port());
        return connectTo(PROVIDER.speaksCore() ? url + "&" + impatience() : url);
    }

    /** Artemis's client waits for its first answer even when the socket has closed. */
    private static String impatience() {
        return PROVIDER.speaksCore() ? "callTimeout=5000" : PROVIDER.syncSends();
    }

    private String address(String connector) throws Exception {
        return "://127.0.0.1:" + broker().connector(connector).port();
    }

    private void awaitLog(String text) throws Exception {
        Await.until("the log has: " + text, () -> broker().process().output().contains(text));
    }
}
