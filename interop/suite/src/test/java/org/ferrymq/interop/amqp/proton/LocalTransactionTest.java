package org.ferrymq.interop.amqp.proton;

import java.util.List;
import org.apache.qpid.protonj2.client.Connection;
import org.apache.qpid.protonj2.client.Receiver;
import org.apache.qpid.protonj2.client.ReceiverOptions;
import org.apache.qpid.protonj2.client.Sender;
import org.apache.qpid.protonj2.client.Session;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Transactions as ProtonJ2's client runs them. */
class LocalTransactionTest extends ProtonTest {
    @ParameterizedTest(name = "commit: {0}")
    @ValueSource(booleans = {true, false})
    void anAcceptanceAndASendEndTogether(boolean commit) throws Exception {
        enqueue("input");
        Connection connection = open();
        Session session = connection.openSession();
        Sender sender = session.openSender(queue("out").getQueueName());
        session.beginTransaction();
        Receiver receiver = session.openReceiver(address(), new ReceiverOptions().autoAccept(false));

        take(receiver);
        await(sender.send(durable("output")).settlementFuture());
        if (commit) {
            session.commitTransaction();
        } else {
            session.rollbackTransaction();
        }

        connection.close();
        assertQueueHolds(queue, commit ? List.of() : List.of("input"));
        assertQueueHolds(queue("out"), commit ? List.of("output") : List.of());
    }
}
