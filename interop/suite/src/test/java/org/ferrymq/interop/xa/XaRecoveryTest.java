package org.ferrymq.interop.xa;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import javax.transaction.xa.XAException;
import javax.transaction.xa.Xid;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;

/** Prepared branches survive kill -9. Classic starts slowly, so each test takes several through the same crashes. */
class XaRecoveryTest extends XaTest {
    private static final int DEPTH = 5000;

    @Test
    void branchesAreRecoveredExactlyAndTheirOutcomesSurviveASecondCrash() throws Exception {
        startBroker(new XmlConfig());
        // Each differs from the first in one part only; the ids have the greatest length, and are not text.
        Xid committed = xid(0x20005, descending(Xid.MAXGTRIDSIZE), descending(Xid.MAXBQUALSIZE));
        Xid rolledBack = xid(0, descending(Xid.MAXGTRIDSIZE), descending(Xid.MAXBQUALSIZE));
        Xid inDoubt = xid(0x20005, descending(Xid.MAXGTRIDSIZE), new byte[0]);
        Xid unprepared = xid(0x20005, descending(1), descending(Xid.MAXBQUALSIZE));
        move(committed, "committed").prepare(committed);
        move(rolledBack, "rolledBack").prepare(rolledBack);
        move(inDoubt, "inDoubt").prepare(inDoubt);
        move(unprepared, "unprepared");
        assertRecovers(committed, rolledBack, inDoubt);

        crashAndStart();

        assertRecovers(committed, rolledBack, inDoubt);
        for (String name : List.of("committed", "rolledBack", "inDoubt")) {
            assertBrowses(name, numbered(3, 5), List.of());
        }
        assertXaError(XAException.XAER_NOTA, () -> connectXa().resource().commit(unprepared, true));
        resolve(committed, true);
        resolve(rolledBack, false);
        assertBrowses("committed", numbered(3, 5), numbered(3));
        // Classic puts them behind the messages that the browser has made it read already.
        assertEquals(numbered(5), browse(connect().session(), queue("rolledBack-in"), null).stream().sorted().toList());

        crashAndStart();

        assertRecovers(inDoubt);
        assertHolds("committed", numbered(3, 5), numbered(3));
        assertHolds("rolledBack", numbered(5), List.of());
        assertHolds("unprepared", numbered(5), List.of());
        assertHolds("inDoubt", numbered(3, 5), List.of());
        resolve(inDoubt, false);
        assertHolds("inDoubt", numbered(3), List.of());
        assertRecovers();
    }

    @Test
    void largeBranchesDeepQueuesAndDurableSubscriptionsAreRecovered() throws Exception {
        startBroker(new XmlConfig().smallSegments());
        Backlog backlog = Backlog.ofMebibytes(6);
        XaClient sender = connectXa();
        sender.work(xid, () -> backlog.sendTo(sender.session(), queue));
        sender.prepare(xid);
        Xid removed = prepareReceiveFromTheMiddle(queue("removed"));
        Xid returned = prepareReceiveFromTheMiddle(queue("returned"));
        Xid consumed = prepareDurableReceiveOfTheFirstOfTwo();
        Xid published = newXid();
        prepareSends(published, topic, numbered(2, 4));

        crashAndStart();

        assertRecovers(xid, removed, returned, consumed, published);
        assertQueueHolds(queue, List.of());
        resolve(xid, true);
        MessageConsumer consumer = connect().consumer(queue);
        backlog.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);

        List<String> others = new ArrayList<>(numbered(DEPTH));
        others.remove(DEPTH / 2);
        assertDrains(queue("removed"), others);
        resolve(removed, true);
        assertQueueHolds(queue("removed"), List.of());
        resolve(returned, false);
        assertDrains(queue("returned"), numbered(DEPTH));

        resolve(consumed, true);
        resolve(published, true);
        MessageConsumer durable = connectWithClientId().durableSubscriber(topic, "enlisted", null);
        assertEquals(numbered(1, 4), receiveTexts(durable, 3));
        assertNothingMore(durable, topic);
    }

    /** Moves three of five messages from one queue to another, in a branch that is left ended. */
    private XaClient move(Xid branch, String name) throws Exception {
        sendAll(connect().session(), queue(name + "-in"), numbered(5));
        XaClient client = connectXa();
        MessageConsumer consumer = client.consumer(queue(name + "-in"));
        client.work(branch, () -> sendAll(client.session(), queue(name + "-out"), receiveTexts(consumer, 3)));
        return client;
    }

    /** A selector would not reach that deep in Classic, so another consumer holds the first half meanwhile. */
    private Xid prepareReceiveFromTheMiddle(Queue source) throws Exception {
        Session filling = connect().transactedSession();
        sendAll(filling, source, numbered(DEPTH));
        filling.commit();
        Xid branch = newXid();
        try (Client holder = connect("jms.prefetchPolicy.all=0")) {
            receiveTexts(holder.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(source), DEPTH / 2);
            prepareReceives(branch, source, List.of("m" + DEPTH / 2));
        }
        return branch;
    }

    private Xid prepareDurableReceiveOfTheFirstOfTwo() throws Exception {
        XaClient client = connectXa("jms.clientID=" + topic.getPhysicalName());
        MessageConsumer durable = client.session().createDurableSubscriber(topic, "enlisted");
        sendAll(connect().session(), topic, numbered(2));
        Xid branch = newXid();
        client.work(branch, () -> assertEquals("m0", receiveText(durable)));
        client.prepare(branch);
        return branch;
    }

    /** Drains in one transaction, which spares the broker a sync for each message. */
    private void assertDrains(Queue source, List<String> expected) throws Exception {
        try (Session session = connect("jms.prefetchPolicy.all=100").transactedSession()) {
            MessageConsumer consumer = session.createConsumer(source);
            assertIterableEquals(expected, receiveTexts(consumer, expected.size()));
            assertNothingMore(consumer, source);
            session.commit();
        }
    }

    private void assertRecovers(Xid... expected) throws Exception {
        List<Xid> recovered = connectXa().recover();
        assertEquals(Set.of(expected), Set.copyOf(recovered));
        assertEquals(expected.length, recovered.size());
    }

    private void assertBrowses(String name, List<String> in, List<String> out) throws Exception {
        Session session = connect().session();
        assertEquals(in, browse(session, queue(name + "-in"), null), name);
        assertEquals(out, browse(session, queue(name + "-out"), null), name);
    }

    private void assertHolds(String name, List<String> in, List<String> out) throws Exception {
        assertQueueHolds(queue(name + "-in"), in);
        assertQueueHolds(queue(name + "-out"), out);
    }

    private void crashAndStart() throws Exception {
        broker().crash();
        broker().start();
    }

    private static byte[] descending(int length) {
        byte[] bytes = new byte[length];
        for (int index = 0; index < length; index++) {
            bytes[index] = (byte) -index;
        }
        return bytes;
    }
}
