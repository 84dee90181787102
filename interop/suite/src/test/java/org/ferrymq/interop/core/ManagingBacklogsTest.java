package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.UUID;
import javax.transaction.xa.XAResource;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.core.transaction.impl.XidImpl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ManagingBacklogsTest extends ManagingTest {
    @Test
    void messagesAreRemovedMovedAndRetriedByFilter() throws Exception {
        fill(5);
        String other = name() + "-other";
        session.createQueue(QueueConfiguration.of(other).setRoutingType(RoutingType.ANYCAST));
        call(own, "pause");
        assertEquals(2, number(call(own, "removeMessages", "n < 2")));
        assertEquals(2, number(call(own, "moveMessages", "n > 2", other)));
        assertEquals(2, number(call("queue." + other, "retryMessages")));
        assertEquals(true, attribute(own, "paused"));
        call(own, "resume");
        assertQueueHolds(queue, List.of("m2", "m3", "m4"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"commit", "rollback"})
    void aPreparedTransactionIsListedAndDecided(String decision) throws Exception {
        fill(0);
        XidImpl xid = new XidImpl(new byte[] {-5, -1}, 131_077, UUID.randomUUID().toString().getBytes("UTF-8"));
        try (ClientSession branch = session.getSessionFactory().createXASession()) {
            branch.start(xid, XAResource.TMNOFLAGS);
            branch.createProducer(name()).send(message(branch, "m"));
            branch.end(xid, XAResource.TMSUCCESS);
            branch.prepare(xid);
        }
        String id = XidImpl.toBase64String(xid);
        assertTrue(List.of((Object[]) call(BROKER, "listPreparedTransactions")).toString().contains(" base64: " + id));
        assertTrue(call(BROKER, "listPreparedTransactionDetailsAsJSON").toString()
            .contains("\"xid_as_base64\":\"" + id + "\""));
        assertEquals(true, call(BROKER, decision + "PreparedTransaction", id));
        assertEquals(false, call(BROKER, decision + "PreparedTransaction", id));
        assertQueueHolds(queue, decision.equals("commit") ? List.of("m") : List.of());
    }
}
