package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** What a browser sees of messages that an open local transaction has received. */
class BrowsingOpenTransactionTest extends InteropTest {
    /** By default the client holds its acknowledgements back until the commit. */
    @Test
    void aReceivedMessageIsBrowsedUntilTheCommit() throws Exception {
        Session session = receiveTheFirstOfThree(connect());
        assertBrowsed(numbered(3));

        session.commit();

        assertBrowsed(numbered(1, 3));
    }

    @Test
    void anAcknowledgedMessageIsHiddenUntilTheRollback() throws Exception {
        Session session = receiveTheFirstOfThree(connect("jms.transactedIndividualAck=true"));
        assertBrowsed(numbered(1, 3));

        session.rollback();

        assertBrowsed(numbered(3));
    }

    private Session receiveTheFirstOfThree(Client client) throws Exception {
        sendAll(client.session(), queue, numbered(3));
        Session session = client.transactedSession();
        assertEquals("m0", receiveText(session.createConsumer(queue)));
        client.roundTrip();
        return session;
    }

    private void assertBrowsed(List<String> expected) throws Exception {
        assertEquals(expected, browse(connect().session(), queue, null));
    }
}
