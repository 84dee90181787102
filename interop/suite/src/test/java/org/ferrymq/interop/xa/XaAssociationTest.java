package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import java.util.List;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Suspending, resuming and joining a branch. */
class XaAssociationTest extends XaTest {
    @Test
    void anotherBranchCommitsWhileOneIsSuspended() throws Exception {
        XaClient client = connectXa();
        Xid inner = newXid();
        client.work(xid, XAResource.TMNOFLAGS, XAResource.TMSUSPEND, () -> send(client.session(), queue, "m0"));
        client.work(inner, () -> send(client.session(), queue, "inner"));
        Outcome.TWO_PHASE_COMMIT.apply(client, inner);
        assertQueueHolds(queue, List.of("inner"));

        client.work(xid, XAResource.TMRESUME, XAResource.TMSUCCESS, () -> send(client.session(), queue, "m1"));
        Outcome.TWO_PHASE_COMMIT.apply(client, xid);

        assertQueueHolds(queue, numbered(2));
    }

    @ParameterizedTest
    @EnumSource
    void receivesBeforeAndAfterASuspensionShareTheOutcome(Outcome outcome) throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue);
        client.work(xid, XAResource.TMNOFLAGS, XAResource.TMSUSPEND, () -> assertEquals("m0", receiveText(consumer)));
        client.work(xid, XAResource.TMRESUME, XAResource.TMSUCCESS, () -> assertEquals("m1", receiveText(consumer)));

        outcome.apply(client, xid);
        client.close();

        assertQueueHolds(queue, numbered(outcome.commits() ? 2 : 0, 3));
    }

    @ParameterizedTest
    @EnumSource
    void aSecondSessionJoinsABranch(Outcome outcome) throws Exception {
        XaClient first = connectXa();
        XaClient second = new XaClient(first.connection(), first.connection().createXASession());

        assertJoinedWorkShares(outcome, first, second, first);
    }

    @ParameterizedTest
    @EnumSource
    void aSecondConnectionJoinsABranch(Outcome outcome) throws Exception {
        XaClient first = connectXa();

        assertJoinedWorkShares(outcome, first, connectXa(), first);
    }

    @Test
    void theConnectionThatJoinedCanPrepareAndCommit() throws Exception {
        XaClient second = connectXa();

        assertJoinedWorkShares(Outcome.TWO_PHASE_COMMIT, connectXa(), second, second);
    }

    @Test
    void sendsOfAJoinedConnectionStayInTheBranchWhenItCloses() throws Exception {
        XaClient first = connectXa();
        XaClient second = connectXa();
        first.work(xid, () -> send(first.session(), queue, "m0"));
        second.work(xid, XAResource.TMJOIN, XAResource.TMSUCCESS, () -> send(second.session(), queue, "m1"));

        second.close();
        Outcome.TWO_PHASE_COMMIT.apply(first, xid);

        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void closingTheConnectionThatStartedABranchRollsBackJoinedWorkToo() throws Exception {
        XaClient first = connectXa();
        XaClient second = connectXa();
        first.work(xid, () -> send(first.session(), queue, "m0"));
        second.work(xid, XAResource.TMJOIN, XAResource.TMSUCCESS, () -> send(second.session(), queue, "m1"));

        first.close();

        assertXaError(XAException.XAER_NOTA, () -> second.resource().prepare(xid));
        assertQueueHolds(queue, List.of());
    }

    @Test
    void branchesOfOneGlobalTransactionAreIndependent() throws Exception {
        Xid sibling = xid(xid.getFormatId(), xid.getGlobalTransactionId(), new byte[] {2});
        prepareSends(xid, queue, List.of("rolled back"));
        prepareSends(sibling, queue, List.of("committed"));

        resolve(xid, false);
        resolve(sibling, true);

        assertQueueHolds(queue, List.of("committed"));
    }

    private void assertJoinedWorkShares(Outcome outcome, XaClient first, XaClient second, XaClient finisher)
            throws Exception {
        sendAll(connect().session(), queue("in"), numbered(2));
        assertTrue(first.resource().isSameRM(second.resource()), "a transaction manager would not join them");
        first.work(xid, () -> {
            send(first.session(), queue, "first");
            second.work(xid, XAResource.TMJOIN, XAResource.TMSUCCESS, () -> {
                assertEquals("m0", receiveText(second.consumer(queue("in"))));
                send(second.session(), queue("out"), "second");
            });
        });

        outcome.apply(finisher, xid);
        second.close();

        assertQueueHolds(queue, outcome.commits() ? List.of("first") : List.of());
        assertQueueHolds(queue("out"), outcome.commits() ? List.of("second") : List.of());
        assertQueueHolds(queue("in"), numbered(outcome.commits() ? 1 : 0, 2));
    }
}
