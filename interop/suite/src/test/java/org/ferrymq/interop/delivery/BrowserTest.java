package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.QueueBrowser;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Looking at a queue without consuming from it. */
class BrowserTest extends JmsTest {
    @Test
    void aBrowserSeesEverythingInOrderAndConsumesNothing() throws Exception {
        assertBrowsesTwiceAndConsumesNothing(500);
    }

    /** Once a browser has run out of credit, Artemis may answer its next drain too early. */
    @ParameterizedTest(name = "prefetch {0}")
    @ValueSource(ints = {0, 1, 3})
    @NotOnArtemis
    void aBrowserSeesBeyondItsPrefetch(int prefetch) throws Exception {
        assertBrowsesTwiceAndConsumesNothing(prefetch);
    }

    private void assertBrowsesTwiceAndConsumesNothing(int prefetch) throws Exception {
        Session session = connect(PROVIDER.prefetch(prefetch)).session();
        sendAll(session, queue, numbered(10));

        assertEquals(numbered(10), browse(session, queue, null));
        assertEquals(numbered(10), browse(session, queue, null));

        assertQueueHolds(queue, numbered(10));
    }

    @ParameterizedTest(name = "prefetch {0}")
    @ValueSource(ints = {0, 500})
    void anEmptyQueueEndsTheEnumerationAtOnce(int prefetch) throws Exception {
        Session session = connect(PROVIDER.prefetch(prefetch)).session();

        assertEquals(List.of(), browse(session, queue, null));
    }

    @Test
    @NotOnArtemis
    void aBrowserSeesWhatIsDeliveredButNotAcknowledged() throws Exception {
        Client client = connect();
        sendAll(client.session(), queue, numbered(4));
        MessageConsumer consumer = client.individualSession().createConsumer(queue);
        receive(consumer);
        receive(consumer).acknowledge();
        client.roundTrip();

        assertEquals(List.of("m0", "m2", "m3"), browse(connect().session(), queue, null));
    }

    @Test
    void anAbandonedBrowserHoldsNothingBackAndMarksNothingRedelivered() throws Exception {
        Session session = connect().session();
        sendAll(session, queue, numbered(3));
        QueueBrowser browser = session.createBrowser(queue);
        assertEquals("m0", text((Message) browser.getEnumeration().nextElement()));

        browser.close();

        MessageConsumer consumer = session.createConsumer(queue);
        assertFalse(receive(consumer).getJMSRedelivered());
        assertEquals(numbered(1, 3), receiveTexts(consumer, 2));
    }

    @Test
    @NotOnArtemis
    void aDeepBacklogIsBrowsedToItsEnd() throws Exception {
        Session session = connect().transactedSession();
        sendAll(session, queue, numbered(3000));
        session.commit();

        assertEquals(numbered(3000), browse(connect().session(), queue, null));
    }
}
