package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.artemis.core.transaction.impl.XidImpl;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CoreXaTest extends CoreTest {
    private final Xid xid = newXid();
    private final List<XAConnection> connections = new ArrayList<>();
    private XAResource resource;
    private XASession session;

    @AfterEach
    void closeConnections() throws JMSException {
        for (XAConnection connection : connections) {
            connection.close();
        }
    }

    @ParameterizedTest
    @CsvSource({"false,true", "true,true", "false,false", "true,false"})
    void aBranchMovesAMessageOrLeavesIt(boolean prepares, boolean commits) throws Exception {
        MessageConsumer consumer = moveInBranch();
        if (prepares) {
            assertEquals(XAResource.XA_OK, resource.prepare(xid));
        }
        if (commits) {
            resource.commit(xid, !prepares);
            assertNull(consumer.receiveNoWait());
        } else {
            resource.rollback(xid);
            assertEquals(2, receive(consumer).getIntProperty("JMSXDeliveryCount"));
        }
        assertQueueHolds(queue("out"), commits ? List.of("m") : List.of());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPreparedBranchIsRecoveredAfterAKill(boolean commits) throws Exception {
        startBroker(new XmlConfig());
        moveInBranch();
        resource.prepare(xid);
        broker().crash();
        broker().start();
        open();
        assertEquals(List.of(xid), List.of(resource.recover(XAResource.TMSTARTRSCAN)));
        assertQueueHolds(queue, List.of());
        if (commits) {
            resource.commit(xid, false);
        } else {
            resource.rollback(xid);
        }
        assertQueueHolds(commits ? queue("out") : queue, List.of("m"));
        assertQueueHolds(commits ? queue : queue("out"), List.of());
    }

    @Test
    void aRollbackFromAnotherConnectionRedelivers() throws Exception {
        MessageConsumer consumer = moveInBranch();
        resource.prepare(xid);
        open();
        resource.rollback(xid);
        assertTrue(receive(consumer).getJMSRedelivered());
    }

    @Test
    void aBranchCanBeSuspendedResumedAndJoined() throws Exception {
        open();
        resource.start(xid, XAResource.TMNOFLAGS);
        send(session, queue, "m0");
        resource.end(xid, XAResource.TMSUSPEND);
        assertFails(XAException.XAER_PROTO, () -> resource.prepare(xid));
        resource.start(xid, XAResource.TMRESUME);
        send(session, queue, "m1");
        resource.end(xid, XAResource.TMSUCCESS);
        XAResource first = resource;
        open();
        assertTrue(first.isSameRM(resource));
        resource.start(xid, XAResource.TMJOIN);
        send(session, queue, "m2");
        resource.end(xid, XAResource.TMSUCCESS);
        first.commit(xid, true);
        assertQueueHolds(queue, numbered(3));
    }

    @Test
    void mistakesHaveTheirCodes() throws Exception {
        open();
        assertFails(XAException.XAER_NOTA, () -> resource.commit(xid, false));
        assertFails(XAException.XAER_NOTA, () -> resource.rollback(xid));
        assertFails(XAException.XAER_NOTA, () -> resource.start(xid, XAResource.TMJOIN));
        assertFails(XAException.XAER_NOTA, () -> resource.forget(xid));
        resource.start(xid, XAResource.TMNOFLAGS);
        assertFails(XAException.XAER_PROTO, () -> resource.prepare(xid));
        resource.end(xid, XAResource.TMSUCCESS);
        assertFails(XAException.XAER_DUPID, () -> resource.start(xid, XAResource.TMNOFLAGS));
    }

    @Test
    void aBranchThatTimesOutGivesItsMessageBack() throws Exception {
        open();
        assertEquals(300, resource.getTransactionTimeout());
        assertTrue(resource.setTransactionTimeout(2));
        MessageConsumer consumer = moveInBranch();
        assertTrue(receive(consumer).getJMSRedelivered());
        assertFails(XAException.XAER_NOTA, () -> resource.prepare(xid));
    }

    private static Xid newXid() {
        return new XidImpl(new byte[] {1, 2}, 7, UUID.randomUUID().toString().getBytes(StandardCharsets.UTF_8));
    }

    private void open() throws Exception {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(broker().url());
        XAConnection connection = factory.createXAConnection();
        connections.add(connection);
        connection.start();
        session = connection.createXASession();
        resource = session.getXAResource();
    }

    private MessageConsumer moveInBranch() throws Exception {
        send(connect().session(), queue, "m");
        if (session == null) {
            open();
        }
        MessageConsumer consumer = session.createConsumer(queue);
        resource.start(xid, XAResource.TMNOFLAGS);
        send(session, queue("out"), receiveText(consumer));
        resource.end(xid, XAResource.TMSUCCESS);
        return consumer;
    }

    private static void assertFails(int code, Executable step) {
        assertEquals(code, assertThrows(XAException.class, step).errorCode);
    }
}
