package org.ferrymq.interop.frameworks.narayana;

import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.frameworks.narayana.Branches.Step.COMMIT;
import static org.ferrymq.interop.frameworks.narayana.Branches.Step.PREPARE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.arjuna.ats.arjuna.common.Uid;
import com.arjuna.ats.jta.xa.XATxConverter;
import com.arjuna.ats.jta.xa.XidImple;
import jakarta.jms.Session;
import jakarta.jms.XAConnection;
import jakarta.transaction.RollbackException;
import java.net.Socket;
import java.util.List;
import java.util.stream.Stream;
import javax.transaction.xa.XAResource;
import org.apache.activemq.ActiveMQXAConnection;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** Prepared branches that their transaction could not finish, and that Narayana's recovery scan must. */
class JtaRecoveryTest extends NarayanaTest {
    @Test
    void aLoggedCommitIsCarriedOutOnceAfterTheBrokerCrashed() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        send(connect().session(), queue, "moved");
        Uid transaction = begin();
        move(newBranch(), newBranch());
        branches.before(COMMIT, 1, broker::crash);

        manager.commit();

        assertTrue(Narayana.hasLogged(transaction));
        broker.start();
        assertEquals(2, preparedBranches(transaction));
        assertQueuesHold(List.of(), List.of());

        Narayana.recover(factory());

        assertEquals(0, preparedBranches(transaction));
        assertFalse(Narayana.hasLogged(transaction));
        assertQueuesHold(List.of(), List.of("moved"));

        broker.crash();
        broker.start();
        assertEquals(0, preparedBranches(transaction));
        assertQueuesHold(List.of(), List.of());
    }

    @Test
    void aPreparedBranchWithoutALoggedCommitIsRolledBack() throws Exception {
        send(connect().session(), queue, "kept");
        Uid transaction = begin();
        Session orphan = newBranch();
        move(orphan, orphan);
        send(newBranch(), queue("output"), "never prepared");
        branches.before(PREPARE, 2, this::breakSockets);

        assertThrows(RollbackException.class, manager::commit);

        assertFalse(Narayana.hasLogged(transaction));
        assertEquals(1, preparedBranches(transaction));
        assertQueuesHold(List.of(), List.of());

        Narayana.recover(factory());

        assertEquals(0, preparedBranches(transaction));
        assertQueuesHold(List.of("kept"), List.of());
    }

    private void breakSockets() throws Exception {
        for (ActiveMQXAConnection connection : connections) {
            String clientId = connection.getClientID();
            connection.getTransport().narrow(Socket.class).close();
            Await.until("the broker has cleaned up", () -> canConnectTo(broker().url(), "jms.clientID=" + clientId));
        }
    }

    /** How many branches of the transaction the broker reports as prepared. */
    private long preparedBranches(Uid transaction) throws Exception {
        try (XAConnection connection = factory().createXAConnection()) {
            XAResource resource = connection.createXASession().getXAResource();
            return Stream.of(resource.recover(XAResource.TMSTARTRSCAN | XAResource.TMENDRSCAN))
                .filter(xid -> xid.getFormatId() == XATxConverter.FORMAT_ID)
                .filter(xid -> transaction.equals(new XidImple(xid).getTransactionUid()))
                .count();
        }
    }

    private void assertQueuesHold(List<String> input, List<String> output) throws Exception {
        assertQueueHolds(queue, input);
        assertQueueHolds(queue("output"), output);
    }
}
