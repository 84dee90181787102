package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.Command;
import org.apache.activemq.command.ConsumerId;
import org.apache.activemq.command.LocalTransactionId;
import org.apache.activemq.command.MessageAck;
import org.apache.activemq.command.MessageId;
import org.apache.activemq.command.TransactionInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Acknowledgements and commits that match nothing, sent as raw commands: they remove nothing and break nothing. */
class WrongAcknowledgementTest extends InteropTest {
    private final List<MessageId> delivered = new ArrayList<>();
    private Client client;
    private ActiveMQMessageConsumer consumer;

    @BeforeEach
    void receiveThreeMessagesWithoutAcknowledging() throws Exception {
        client = connect();
        sendAll(client.session(), queue, numbered(3));
        consumer = (ActiveMQMessageConsumer) client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);
        while (delivered.size() < 3) {
            delivered.add(((ActiveMQMessage) receive(consumer)).getMessageId());
        }
    }

    /** Shows that the raw commands of the other tests are wrong only where they mean to be. */
    @Test
    void aMatchingRangeIsRemoved() throws Exception {
        client.connection().syncSendPacket(standardAck(delivered.get(0), delivered.get(1), 2));

        assertGoesOnWith(List.of("m2"));
    }

    @Test
    void aRangeThatStartsOrEndsWithAnUndeliveredMessageIsRefused() throws Exception {
        assertRefused(standardAck(undelivered(), undelivered(), 1));
        assertRefused(standardAck(undelivered(), delivered.get(2), 3));
        assertRefused(standardAck(delivered.get(0), undelivered(), 3));
        assertRefused(standardAck(null, undelivered(), 3));

        assertGoesOnWith(numbered(3));
    }

    @ParameterizedTest(name = "count {0}")
    @ValueSource(ints = {1, 3})
    void aCountThatDiffersFromTheRangeIsRefused(int count) throws Exception {
        assertRefused(standardAck(delivered.get(0), delivered.get(1), count));

        assertGoesOnWith(numbered(3));
    }

    @Test
    void aWrongAcknowledgementThatAwaitsNoAnswerIsReportedToTheExceptionListener() throws Exception {
        client.connection().asyncSendPacket(standardAck(undelivered(), undelivered(), 1));

        assertEquals(JMSException.class, client.awaitError().getClass());
        assertGoesOnWith(numbered(3));
    }

    @Test
    void anIndividualAcknowledgementOfAnUndeliveredMessageIsIgnored() throws Exception {
        MessageAck ack = standardAck(undelivered(), undelivered(), 1);
        ack.setAckType(MessageAck.INDIVIDUAL_ACK_TYPE);

        client.connection().syncSendPacket(ack);

        assertGoesOnWith(numbered(3));
    }

    @Test
    void anAcknowledgementFromAnUnknownConsumerIsIgnored() throws Exception {
        MessageAck ack = standardAck(delivered.get(0), delivered.get(2), 3);
        ack.setConsumerId(new ConsumerId(consumer.getConsumerId().getParentId(), Integer.MAX_VALUE));

        client.connection().syncSendPacket(ack);

        assertGoesOnWith(numbered(3));
    }

    @Test
    void anAcknowledgementInAnUnknownTransactionIsRefused() throws Exception {
        MessageAck ack = standardAck(delivered.get(0), delivered.get(2), 3);
        ack.setTransactionId(unknownTransaction());

        assertRefused(ack);

        assertGoesOnWith(numbered(3));
    }

    @ParameterizedTest(name = "operation {0}")
    @ValueSource(bytes = {TransactionInfo.COMMIT_ONE_PHASE, TransactionInfo.ROLLBACK})
    void anUnknownTransactionCannotBeFinished(byte operation) throws Exception {
        LocalTransactionId unknown = unknownTransaction();

        assertRefused(new TransactionInfo(unknown.getConnectionId(), unknown, operation));

        assertGoesOnWith(numbered(3));
    }

    private MessageAck standardAck(MessageId first, MessageId last, int count) {
        MessageAck ack = new MessageAck();
        ack.setAckType(MessageAck.STANDARD_ACK_TYPE);
        ack.setConsumerId(consumer.getConsumerId());
        ack.setDestination(queue);
        ack.setFirstMessageId(first);
        ack.setLastMessageId(last);
        ack.setMessageCount(count);
        return ack;
    }

    private MessageId undelivered() {
        return new MessageId(delivered.get(0).getProducerId(), Integer.MAX_VALUE);
    }

    private LocalTransactionId unknownTransaction() {
        return new LocalTransactionId(client.connection().getConnectionInfo().getConnectionId(), Integer.MAX_VALUE);
    }

    private void assertRefused(Command command) {
        JMSException refusal = assertThrows(JMSException.class, () -> client.connection().syncSendPacket(command));
        assertEquals(JMSException.class, refusal.getClass());
    }

    /** The same connection still sends, the same consumer still receives, and closing it returns the rest. */
    private void assertGoesOnWith(List<String> remaining) throws Exception {
        send(client.session(), queue, "later");
        assertEquals("later", receiveText(consumer));
        assertEquals(List.of(), client.errors());
        client.close();
        assertQueueHolds(queue, Stream.concat(remaining.stream(), Stream.of("later")).toList());
    }
}
