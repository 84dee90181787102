package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.List;
import org.apache.activemq.ActiveMQConnection;
import org.ferrymq.interop.client.Failover;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A failover: client replays an unfinished branch on its new socket, and the branch's work must count once. */
class XaFailoverTest extends XaTest {
    private XaClient client;

    @BeforeEach
    void sendInABranch() throws Exception {
        client = connectXaTo(Failover.url(broker().url()), "jms.closeTimeout=1000");
        client.work(xid, () -> send(client.session(), queue, "once"));
    }

    @Test
    void aBranchSurvivesAReconnectBetweenEndAndPrepare() throws Exception {
        Failover.reconnect((ActiveMQConnection) client.connection());

        client.prepare(xid);

        assertCommitDeliversOnce();
    }

    @Test
    void aBranchSurvivesAReconnectBetweenPrepareAndCommit() throws Exception {
        client.prepare(xid);

        Failover.reconnect((ActiveMQConnection) client.connection());

        assertCommitDeliversOnce();
    }

    // The queue is read without failover:, whose consumers filter duplicates by themselves.
    private void assertCommitDeliversOnce() throws Exception {
        assertQueueHolds(queue, List.of());
        client.resource().commit(xid, false);
        assertQueueHolds(queue, List.of("once"));
        assertFalse(isPrepared(xid));
    }
}
