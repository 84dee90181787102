package org.ferrymq.interop.amqp.wire;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import java.io.IOException;
import java.util.List;
import org.apache.qpid.protonj2.types.Binary;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.Rejected;
import org.apache.qpid.protonj2.types.messaging.Target;
import org.apache.qpid.protonj2.types.transactions.Coordinator;
import org.apache.qpid.protonj2.types.transactions.Declare;
import org.apache.qpid.protonj2.types.transactions.Declared;
import org.apache.qpid.protonj2.types.transactions.Discharge;
import org.apache.qpid.protonj2.types.transactions.TransactionErrors;
import org.apache.qpid.protonj2.types.transactions.TransactionalState;
import org.apache.qpid.protonj2.types.transactions.TxnCapability;
import org.apache.qpid.protonj2.types.transport.DeliveryState;
import org.apache.qpid.protonj2.types.transport.Disposition;
import org.apache.qpid.protonj2.types.transport.Flow;
import org.apache.qpid.protonj2.types.transport.Role;
import org.apache.qpid.protonj2.types.transport.Transfer;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The transaction coordinator, frame by frame. */
class CoordinatorTest extends WireTest {
    private Peer peer;
    private int coordinator;

    @BeforeEach
    void attachTheCoordinator() throws Exception {
        peer = peer();
        coordinator = peer.sender(new Coordinator().setCapabilities(TxnCapability.LOCAL_TXN));
    }

    @Test
    void oneLinkCarriesTheSendsOfSeveralTransactions() throws Exception {
        int link = peer.sender(address());
        Binary kept = declare();
        Binary dropped = declare();
        post(link, kept, "kept");
        post(link, dropped, "dropped");
        peer.deliver(peer.newDelivery(link), message("outside"));

        assertInstanceOf(Accepted.class, discharge(dropped, true));
        assertInstanceOf(Accepted.class, discharge(kept, false));

        assertQueueHolds(queue, List.of("outside", "kept"));
    }

    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void aRangeIsAcceptedInATransaction(boolean commit) throws Exception {
        fill(3);
        int link = peer.receiver(address(), 2);
        Binary transaction = declare();

        peer.settle(peer.next().id(), peer.next().id(),
            new TransactionalState().setTxnId(transaction).setOutcome(Accepted.getInstance()));
        assertInstanceOf(Accepted.class, discharge(transaction, !commit));

        peer.closeLink(link);
        assertQueueHolds(queue, numbered(commit ? 2 : 0, 3));
    }

    @Test
    @NotOnArtemis
    void closingTheCoordinatorRollsBack() throws Exception {
        enqueue("input");
        Binary transaction = declare();
        post(peer.sender(queue("out").getQueueName()), transaction, "output");
        peer.receiver(address(), 1);
        int id = peer.next().id();
        peer.settle(id, id, new TransactionalState().setTxnId(transaction).setOutcome(Accepted.getInstance()));

        peer.closeLink(coordinator);

        assertQueueHolds(queue, List.of("input"));
        assertQueueHolds(queue("out"), List.of());
    }

    @Test
    @NotOnArtemis
    void aTransactionIsDischargedOnlyOnce() throws Exception {
        Binary transaction = declare();
        discharge(transaction, false);

        Rejected refusal = assertInstanceOf(Rejected.class, discharge(transaction, false));

        assertError(TransactionErrors.UNKNOWN_ID, refusal.getError());
        assertInstanceOf(Accepted.class, discharge(declare(), false));
    }

    @Test
    @FerryMqOnly
    void aSendInAnUnknownTransactionIsRejected() throws Exception {
        Binary finished = declare();
        discharge(finished, false);
        Transfer transfer =
            peer.newDelivery(peer.sender(address())).setState(new TransactionalState().setTxnId(finished));

        DeliveryState state = peer.deliver(transfer, message("late"));

        Object outcome = state instanceof TransactionalState transactional ? transactional.getOutcome() : state;
        assertError(TransactionErrors.UNKNOWN_ID, assertInstanceOf(Rejected.class, outcome).getError());
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aTransactionSpansTheSessionsOfItsConnection() throws Exception {
        Binary transaction = declare();
        peer.wire.send(1, Peer.begin(Peer.WIDE_WINDOW));
        peer.wire.send(1, peer.newAttach(Role.SENDER).setHandle(0).setTarget(new Target().setAddress(address())));
        peer.wire.expect(Flow.class, Flow::hasHandle);

        peer.wire.send(1, new Transfer().setHandle(0).setDeliveryId(0).setDeliveryTag(new byte[1]).setMessageFormat(0)
            .setState(new TransactionalState().setTxnId(transaction)), message("from elsewhere"));

        assertInstanceOf(TransactionalState.class, peer.wire.expect(Disposition.class).getState());
        assertInstanceOf(Accepted.class, discharge(transaction, false));
        assertQueueHolds(queue, List.of("from elsewhere"));
    }

    private Binary declare() throws IOException {
        DeliveryState state = peer.deliver(peer.newDelivery(coordinator), new AmqpValue<>(new Declare()));
        return assertInstanceOf(Declared.class, state).getTxnId();
    }

    private DeliveryState discharge(Binary transaction, boolean fail) throws IOException {
        Discharge discharge = new Discharge().setTxnId(transaction).setFail(fail);
        return peer.deliver(peer.newDelivery(coordinator), new AmqpValue<>(discharge));
    }

    private void post(int link, Binary transaction, String text) throws IOException {
        Transfer transfer = peer.newDelivery(link).setState(new TransactionalState().setTxnId(transaction));
        TransactionalState state = assertInstanceOf(TransactionalState.class, peer.deliver(transfer, message(text)));
        assertEquals(transaction, state.getTxnId());
        assertInstanceOf(Accepted.class, state.getOutcome());
    }
}
