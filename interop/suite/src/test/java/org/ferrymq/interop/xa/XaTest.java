package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.XAConnection;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.XATransactionId;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** The base of the XA tests: it hands out XA connections and xids. */
abstract class XaTest extends InteropTest {
    /** An xid that no other test uses. */
    protected final Xid xid = newXid();

    private final List<XaClient> xaClients = new CopyOnWriteArrayList<>();

    @AfterEach
    void closeXaConnections() {
        xaClients.forEach(XaClient::discard);
    }

    /** Opens a started XA connection, with URL options such as "jms.clientID=a". */
    protected XaClient connectXa(String... options) throws Exception {
        return connectXaTo(broker().url(), options);
    }

    protected XaClient connectXaTo(String url, String... options) throws Exception {
        String query = options.length == 0 ? "" : "?" + String.join("&", options);
        ActiveMQXAConnectionFactory factory = new ActiveMQXAConnectionFactory(url + query);
        factory.getRedeliveryPolicy().setInitialRedeliveryDelay(0);
        factory.getRedeliveryPolicy().setRedeliveryDelay(0);
        XAConnection connection = factory.createXAConnection();
        XaClient client = new XaClient(connection, connection.createXASession());
        xaClients.add(client);
        connection.start();
        return client;
    }

    /** Sends persistent messages in a branch and prepares it, on a connection that stays open. */
    protected XaClient prepareSends(Xid branch, Destination target, List<String> texts) throws Exception {
        XaClient client = connectXa();
        client.work(branch, () -> sendAll(client.session(), target, texts));
        client.prepare(branch);
        return client;
    }

    /** Receives these texts in a branch and prepares it. The consumer stays open, but has prefetched nothing. */
    protected XaClient prepareReceives(Xid branch, Queue source, List<String> texts) throws Exception {
        XaClient client = connectXa("jms.prefetchPolicy.all=0");
        MessageConsumer consumer = client.consumer(source);
        client.work(branch, () -> assertEquals(texts, receiveTexts(consumer, texts.size())));
        client.prepare(branch);
        return client;
    }

    /** Commits or rolls back a prepared branch on a new connection, as recovery does. */
    protected void resolve(Xid branch, boolean commit) throws Exception {
        XAResource resource = connectXa().resource();
        if (commit) {
            resource.commit(branch, false);
        } else {
            resource.rollback(branch);
        }
    }

    protected boolean isPrepared(Xid branch) throws Exception {
        return connectXa().recover().contains(branch);
    }

    protected static void assertXaError(int code, Executable call) {
        XAException error = assertThrows(XAException.class, call);
        assertEquals(code, error.errorCode, error::toString);
    }

    protected static Xid newXid() {
        return xid(1, uniqueBytes(), new byte[] {1});
    }

    /** The client's own class, so that it equals what recovery returns if all three parts do. */
    protected static Xid xid(int formatId, byte[] globalId, byte[] qualifier) {
        XATransactionId made = new XATransactionId();
        made.setFormatId(formatId);
        made.setGlobalTransactionId(globalId);
        made.setBranchQualifier(qualifier);
        return made;
    }

    private static byte[] uniqueBytes() {
        return UUID.randomUUID().toString().getBytes(StandardCharsets.US_ASCII);
    }
}
