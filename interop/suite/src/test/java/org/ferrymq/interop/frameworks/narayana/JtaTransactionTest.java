package org.ferrymq.interop.frameworks.narayana;

import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.frameworks.narayana.Branches.Step.COMMIT;
import static org.ferrymq.interop.frameworks.narayana.Branches.Step.PREPARE;
import static org.ferrymq.interop.frameworks.narayana.Branches.Step.ROLLBACK;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.arjuna.ats.arjuna.common.Uid;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import java.util.List;
import org.jboss.narayana.jta.jms.ConnectionFactoryProxy;
import org.jboss.narayana.jta.jms.TransactionHelperImpl;
import org.junit.jupiter.api.Test;

/** JTA transactions that receive on one connection and send on another. */
class JtaTransactionTest extends NarayanaTest {
    @Test
    void twoBranchesCommitInTwoPhases() throws Exception {
        send(connect().session(), queue, "moved", "left");
        Uid transaction = begin();
        move(newBranch(), newBranch());

        manager.commit();

        assertEquals(List.of(PREPARE, PREPARE, COMMIT, COMMIT), branches.steps());
        assertFalse(Narayana.hasLogged(transaction), "a branch failed to commit");
        disconnect();
        assertQueueHolds(queue("output"), List.of("moved"));
        assertQueueHolds(queue, List.of("left"));
    }

    @Test
    void aRollbackUndoesBothBranchesSoThatTheWorkCanBeRepeated() throws Exception {
        send(connect().session(), queue, "order");
        begin();
        move(newBranch(), newBranch());

        manager.rollback();

        assertEquals(List.of(ROLLBACK, ROLLBACK), branches.steps());
        disconnect();
        assertQueueHolds(queue("output"), List.of());

        begin();
        move(newBranch(), newBranch());
        manager.commit();
        disconnect();
        assertQueueHolds(queue("output"), List.of("order"));
        assertQueueHolds(queue, List.of());
    }

    /** Both connections name the same broker, so the second joins the branch of the first. */
    @Test
    void narayanasConnectionFactoryEnlistsEachSession() throws Exception {
        send(connect().session(), queue, "order");

        beginAndMoveThroughProxy();
        manager.rollback();
        assertQueueHolds(queue("output"), List.of());

        beginAndMoveThroughProxy();
        manager.commit();
        assertQueueHolds(queue("output"), List.of("order"));
        assertQueueHolds(queue, List.of());
    }

    private void beginAndMoveThroughProxy() throws Exception {
        ConnectionFactory factory = new ConnectionFactoryProxy(factory(), new TransactionHelperImpl(manager));
        begin();
        try (Connection receiver = factory.createConnection(); Connection sender = factory.createConnection()) {
            receiver.start();
            move(receiver.createSession(), sender.createSession());
        }
    }
}
