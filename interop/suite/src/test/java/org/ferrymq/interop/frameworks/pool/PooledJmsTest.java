package org.ferrymq.interop.frameworks.pool;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.DestinationDoesNotExistException;
import org.apache.activemq.command.ActiveMQDestination;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.messaginghub.pooled.jms.JmsPoolConnection;
import org.messaginghub.pooled.jms.JmsPoolConnectionFactory;
import org.messaginghub.pooled.jms.JmsPoolSession;

/** The pooled-jms connection pool, whose borrowers share one connection and take turns with its sessions. */
class PooledJmsTest extends JmsTest {
    private static final int THREADS = 16;
    private static final int MESSAGES_PER_THREAD = 15;

    private final JmsPoolConnectionFactory pool = new JmsPoolConnectionFactory();

    @AfterEach
    void stopPool() {
        pool.stop();
    }

    @Test
    void manyThreadsBorrowForEachMessage() throws Exception {
        pointPoolAt(broker());
        List<String> received = new CopyOnWriteArrayList<>();
        List<Background> threads = new ArrayList<>();

        for (int thread = 0; thread < THREADS; thread++) {
            List<String> texts = numbered(thread * MESSAGES_PER_THREAD, (thread + 1) * MESSAGES_PER_THREAD);
            threads.add(Background.start("borrower " + thread, () -> {
                for (String text : texts) {
                    borrowAndSend(text);
                    received.add(borrowAndReceive());
                }
            }));
        }
        for (Background thread : threads) {
            thread.join();
        }

        assertEquals(numbered(THREADS * MESSAGES_PER_THREAD).stream().sorted().toList(),
            received.stream().sorted().toList());
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aReusedSessionCarriesNothingOverFromItsLastBorrower() throws Exception {
        pointPoolAt(broker());
        borrowAndSend("input");
        Session used;
        try (Connection connection = pool.createConnection(); Session session = transacted(connection)) {
            used = ((JmsPoolSession) session).getInternalSession();
            assertEquals("input", receiveText(session.createConsumer(queue)));
            send(session, queue("output"), "abandoned");
        }

        try (Connection connection = pool.createConnection(); Session session = transacted(connection)) {
            assertSame(used, ((JmsPoolSession) session).getInternalSession());
            send(session, queue("output"), "committed");
            session.commit();
        }

        assertQueueHolds(queue("output"), List.of("committed"));
        assertQueueHolds(queue, List.of("input"));
    }

    @Test
    @ClassicClientOnly
    void aTemporaryQueueEndsWithItsLoanWhileTheConnectionStays() throws Exception {
        pointPoolAt(broker());
        // Without the advisories the sender leaves the refusal to the broker.
        Session sender = connect("jms.watchTopicAdvisories=false").session();
        ActiveMQDestination temporary;
        try (Connection connection = pool.createConnection(); Session session = connection.createSession()) {
            connection.start();
            temporary = (ActiveMQDestination) session.createTemporaryQueue();
            send(sender, temporary, "in time");
            assertEquals("in time", receiveText(session.createConsumer(temporary)));
        }

        assertThrows(DestinationDoesNotExistException.class, () -> send(sender, temporary, "late"));
        assertEquals(1, pool.getNumConnections());
        assertFalse(pooledConnection().isClosed());
    }

    @Test
    @ClassicClientOnly
    void thePoolReplacesItsConnectionAfterABrokerRestart() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        pointPoolAt(broker);
        borrowAndSend("before");
        ActiveMQConnection lost = pooledConnection();

        broker.crash();
        Await.until("the pool closes the lost connection", lost::isClosed);
        assertThrows(JMSException.class, () -> borrowAndSend("while down"));
        broker.start();

        borrowAndSend("after");
        assertNotSame(lost, pooledConnection());
        assertEquals("before", borrowAndReceive());
        assertEquals("after", borrowAndReceive());
    }

    private void pointPoolAt(Broker broker) {
        pool.setConnectionFactory(PROVIDER.factory(broker.url()));
    }

    private ActiveMQConnection pooledConnection() throws JMSException {
        try (Connection connection = pool.createConnection()) {
            return (ActiveMQConnection) ((JmsPoolConnection) connection).getConnection();
        }
    }

    private void borrowAndSend(String text) throws JMSException {
        try (Connection connection = pool.createConnection(); Session session = connection.createSession()) {
            send(session, queue, text);
        }
    }

    private String borrowAndReceive() throws JMSException {
        try (Connection connection = pool.createConnection(); Session session = connection.createSession()) {
            connection.start();
            return receiveText(session.createConsumer(queue));
        }
    }

    private static Session transacted(Connection connection) throws JMSException {
        connection.start();
        return connection.createSession(Session.SESSION_TRANSACTED);
    }
}
