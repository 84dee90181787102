package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A prepared branch belongs to no connection, and hides its messages until somebody resolves it. */
class XaPreparedTest extends XaTest {
    @ParameterizedTest(name = "connection closes: {0}, commit: {1}")
    @CsvSource({"false, true", "false, false", "true, true", "true, false"})
    void preparedSendsStayHiddenUntilAnotherConnectionResolvesThem(boolean closes, boolean commit) throws Exception {
        XaClient client = prepareSends(xid, queue, numbered(3));
        if (closes) {
            client.close();
        }
        assertEquals(List.of(), browse(connect().session(), queue, null));
        MessageConsumer waiting = connect().consumer(queue);
        assertNothingMore(waiting, queue);

        resolve(xid, commit);

        List<String> expected = numbered(commit ? 3 : 0);
        assertEquals(expected, receiveTexts(waiting, expected.size()));
        assertNothingMore(waiting, queue);
    }

    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void preparedReceivesStayHiddenWhileTheirConsumerIsOpen(boolean commit) throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        XaClient client = prepareReceives(xid, queue, numbered(2));
        assertEquals(numbered(2, 4), browse(connect().session(), queue, null));
        assertQueueHolds(queue, numbered(2, 4));

        resolve(xid, commit);
        client.close();

        assertQueueHolds(queue, numbered(commit ? 0 : 2));
    }

    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void preparedReceivesStayHiddenAfterTheirConnectionCloses(boolean commit) throws Exception {
        sendAll(connect().session(), queue, numbered(4));
        prepareReceives(xid, queue, numbered(2)).close();
        assertEquals(numbered(2, 4), browse(connect().session(), queue, null));
        MessageConsumer waiting = connect().consumer(queue);
        assertEquals(numbered(2, 4), receiveTexts(waiting, 2));
        assertNothingMore(waiting, queue);

        resolve(xid, commit);

        List<String> expected = numbered(commit ? 0 : 2);
        assertEquals(expected, receiveTexts(waiting, expected.size()));
        assertNothingMore(waiting, queue);
    }

    @Test
    void committedSendsQueueBehindWhatWasSentWhileTheyWerePrepared() throws Exception {
        prepareSends(xid, queue, List.of("prepared"));
        send(connect().session(), queue, "meanwhile");

        resolve(xid, true);

        assertQueueHolds(queue, List.of("meanwhile", "prepared"));
    }

    @Test
    void recoveryListsABranchOnlyBetweenPrepareAndCommit() throws Exception {
        XaClient client = connectXa();
        client.work(xid, () -> send(client.session(), queue, "m0"));
        assertFalse(isPrepared(xid));

        client.prepare(xid);
        assertTrue(isPrepared(xid));

        client.resource().commit(xid, false);
        assertFalse(isPrepared(xid));
    }

    @Test
    void forgettingAPreparedBranchRollsItBack() throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        XaClient client = connectXa();
        client.work(xid, () -> sendAll(client.session(), queue("out"), receiveTexts(client.consumer(queue), 2)));
        client.prepare(xid);
        client.close();

        connectXa().resource().forget(xid);

        assertFalse(isPrepared(xid));
        assertQueueHolds(queue, numbered(3));
        assertQueueHolds(queue("out"), List.of());
    }
}
