package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.MessageConsumer;
import java.util.List;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;

/** The votes and error codes that a transaction manager acts on. */
class XaProtocolTest extends XaTest {
    @Test
    void anEmptyBranchVotesReadOnlyAndIsFinished() throws Exception {
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue);
        client.work(xid, () -> assertNull(consumer.receiveNoWait()));

        assertEquals(XAResource.XA_RDONLY, client.resource().prepare(xid));

        assertFalse(isPrepared(xid));
        assertXaError(XAException.XAER_NOTA, () -> client.resource().commit(xid, false));
    }

    @Test
    void anEmptyBranchCommitsInOnePhase() throws Exception {
        XaClient client = connectXa();
        client.work(xid, () -> {});

        client.resource().commit(xid, true);

        assertXaError(XAException.XAER_NOTA, () -> client.resource().rollback(xid));
    }

    @Test
    void anUnknownXidCannotBeCommittedRolledBackOrForgotten() throws Exception {
        XaClient client = connectXa();

        assertXaError(XAException.XAER_NOTA, () -> client.resource().commit(xid, true));
        assertXaError(XAException.XAER_NOTA, () -> client.resource().commit(xid, false));
        assertXaError(XAException.XAER_NOTA, () -> client.resource().rollback(xid));
        assertXaError(XAException.XAER_NOTA, () -> client.resource().forget(xid));

        assertStillUsable(client);
    }

    /** Classic's answer carries no XA code, so its client reports XAER_RMFAIL. */
    @Test
    @FerryMqOnly
    void anUnknownXidCannotBePrepared() throws Exception {
        XaClient client = connectXa();

        assertXaError(XAException.XAER_NOTA, () -> client.resource().prepare(xid));

        assertStillUsable(client);
    }

    @Test
    void aConnectionThatTookNoPartCanCommitABranchInOnePhase() throws Exception {
        XaClient client = connectXa();
        client.work(xid, () -> send(client.session(), queue, "m0"));

        connectXa().resource().commit(xid, true);

        assertQueueHolds(queue, numbered(1));
    }

    /** Classic prepares a branch only for a connection that has joined it. */
    @Test
    @FerryMqOnly
    void aConnectionThatTookNoPartCanPrepareABranch() throws Exception {
        XaClient client = connectXa();
        client.work(xid, () -> send(client.session(), queue, "m0"));

        Outcome.TWO_PHASE_COMMIT.apply(connectXa(), xid);

        assertQueueHolds(queue, numbered(1));
    }

    @Test
    void aRepeatedPrepareVotesAgainButARepeatedCommitFindsNothing() throws Exception {
        XaClient client = prepareSends(xid, queue, numbered(2));

        assertEquals(XAResource.XA_OK, client.resource().prepare(xid));
        client.resource().commit(xid, false);
        assertXaError(XAException.XAER_NOTA, () -> client.resource().commit(xid, false));

        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void aOnePhaseCommitOfAPreparedBranchCommitsIt() throws Exception {
        XaClient client = prepareSends(xid, queue, numbered(2));

        client.resource().commit(xid, true);

        assertFalse(isPrepared(xid));
        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void aTwoPhaseCommitOfAnUnpreparedBranchIsRefusedAndLeavesItOpen() throws Exception {
        XaClient client = connectXa();
        client.work(xid, () -> sendAll(client.session(), queue, numbered(2)));

        assertXaError(XAException.XAER_PROTO, () -> client.resource().commit(xid, false));

        assertQueueHolds(queue, List.of());
        client.resource().commit(xid, true);
        assertQueueHolds(queue, numbered(2));
    }

    private void assertStillUsable(XaClient client) throws Exception {
        client.work(xid, () -> send(client.session(), queue, "still usable"));
        Outcome.TWO_PHASE_COMMIT.apply(client, xid);
        assertQueueHolds(queue, List.of("still usable"));
    }
}
