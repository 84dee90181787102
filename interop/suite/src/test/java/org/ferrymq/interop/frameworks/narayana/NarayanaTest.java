package org.ferrymq.interop.frameworks.narayana;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.arjuna.ats.arjuna.common.Uid;
import com.arjuna.ats.jta.transaction.Transaction;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import jakarta.jms.XASession;
import jakarta.transaction.TransactionManager;
import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.ActiveMQXAConnection;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;

/** The base of the tests whose transactions Narayana coordinates. */
abstract class NarayanaTest extends InteropTest {
    protected final TransactionManager manager = Narayana.transactionManager();
    protected final Branches branches = new Branches();
    protected final List<ActiveMQXAConnection> connections = new ArrayList<>();

    /** Closes the branches' connections, so that their consumers take no further message. */
    @AfterEach
    protected void disconnect() {
        for (ActiveMQXAConnection connection : connections) {
            try {
                connection.close();
            } catch (JMSException failure) {
                assertTrue(connection.isTransportFailed(), () -> "a sound connection failed to close: " + failure);
            }
        }
        connections.clear();
    }

    protected ActiveMQXAConnectionFactory factory() throws Exception {
        return new ActiveMQXAConnectionFactory(broker().url());
    }

    /** Begins a transaction, and returns the id that Narayana logs it under. */
    protected Uid begin() throws Exception {
        manager.begin();
        return ((Transaction) manager.getTransaction()).get_uid();
    }

    /** A session on a new connection, enlisted in the current transaction as a branch of its own. */
    protected Session newBranch() throws Exception {
        ActiveMQXAConnection connection = (ActiveMQXAConnection) factory().createXAConnection();
        connections.add(connection);
        connection.start();
        XASession session = connection.createXASession();
        assertTrue(manager.getTransaction().enlistResource(branches.separate(session.getXAResource())),
            "the broker refused to start a branch");
        return session;
    }

    /** Receives from the test's queue in one session, and sends the same text to the output queue in the other. */
    protected void move(Session receiver, Session sender) throws JMSException {
        String text = receiveText(receiver.createConsumer(queue));
        sender.createProducer(queue("output")).send(sender.createTextMessage(text));
    }
}
