package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.CompletionListener;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.activemq.artemis.api.core.ActiveMQExceptionType;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SendGuaranteeTest extends CoreTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 1 << 20})
    void sendsAreAcknowledgedOnceAndInOrder(int window) throws Exception {
        ClientSession session = session("confirmationWindowSize=" + window);
        ClientProducer producer = producer(session);
        List<Integer> acknowledged = new CopyOnWriteArrayList<>();
        session.setSendAcknowledgementHandler(each -> acknowledged.add(each.getIntProperty("n")));
        for (int number = 0; number < 500; number++) {
            String content = padded(number, number % 100 == 7 ? 150_000 : 10);
            producer.send(message(session, content).putIntProperty("n", number).setDurable(number % 3 > 0));
        }
        Await.until("all are acknowledged", () -> acknowledged.size() >= 500);
        session.close();
        assertEquals(IntStream.range(0, 500).boxed().toList(), acknowledged);
    }

    @Test
    void whatACompletionListenerHasHeardOfSurvivesAKill() throws Exception {
        startBroker(new XmlConfig());
        Session session = connect("confirmationWindowSize=65536").session();
        MessageProducer producer = session.createProducer(queue);
        CountDownLatch completed = new CountDownLatch(300);
        CompletionListener listener = new CompletionListener() {
            @Override
            public void onCompletion(Message message) {
                completed.countDown();
            }

            @Override
            public void onException(Message message, Exception cause) {
                throw new AssertionError(cause);
            }
        };
        for (String content : numbered(300)) {
            producer.send(session.createTextMessage(content), listener);
        }
        assertTrue(completed.await(PATIENCE, TimeUnit.MILLISECONDS));
        broker().crash();
        broker().start();
        assertQueueHolds(queue, numbered(300));
    }

    @Test
    void aRepeatedDuplicateIdIsDroppedOrFailsItsTransaction() throws Exception {
        ClientSession session = session();
        ClientProducer producer = producer(session);
        for (String content : numbered(2)) {
            producer.send(message(session, content).putStringProperty("_AMQ_DUPL_ID", "once"));
        }
        ClientSession transacted = factory().createTransactedSession();
        ClientProducer repeating = transacted.createProducer(name());
        repeating.send(message(transacted, "new"));
        repeating.send(message(transacted, "again").putStringProperty("_AMQ_DUPL_ID", "once"));
        assertRefused(ActiveMQExceptionType.DUPLICATE_ID_REJECTED, transacted::commit);
        assertQueueHolds(queue, numbered(1));
    }

    @Test
    void aBlockingAcknowledgementSurvivesAKill() throws Exception {
        startBroker(new XmlConfig());
        Client client = connect("blockOnAcknowledge=true");
        sendAll(client.session(), queue, numbered(5));
        assertEquals(numbered(3), receiveTexts(client.consumer(queue), 3));
        broker().crash();
        broker().start();
        assertQueueHolds(queue, numbered(3, 5));
    }

    @Test
    @FerryMqOnly
    void aFullQueueHoldsItsProducerBackForLongerThanACallMayTake() throws Exception {
        Session session = connectToSmallQueues("", "callTimeout=500", "blockOnNonDurableSend=true").session();
        List<String> texts = IntStream.range(0, 300).mapToObj(number -> padded(number, 5000)).toList();
        AtomicInteger sent = new AtomicInteger();
        CompletableFuture<Void> sending = CompletableFuture.runAsync(() -> {
            try (MessageProducer producer = session.createProducer(queue)) {
                for (String content : texts) {
                    producer.send(session.createTextMessage(content), DeliveryMode.NON_PERSISTENT, 4, 0);
                    sent.incrementAndGet();
                }
            } catch (JMSException failed) {
                throw new AssertionError(failed);
            }
        });
        Await.untilStalled("the producer waits", sent::get);
        assertFalse(sending.isDone());
        assertQueueHolds(queue, texts);
        sending.get();
    }

    @Test
    @FerryMqOnly
    void aFullQueueThatFailsSaysThatTheAddressIsFull() throws Exception {
        connectToSmallQueues("sendFailIfNoSpace='true'");
        ClientSession session = session();
        ClientProducer producer = producer(session);
        assertRefused(ActiveMQExceptionType.ADDRESS_FULL, () -> {
            for (int number = 0; number < 1000; number++) {
                producer.send(message(session, padded(number, 5000)).setDurable(false));
            }
        });
    }

    private Client connectToSmallQueues(String usage, String... options) throws Exception {
        startBroker(new XmlConfig().systemUsage(usage, "64mb", "1gb", "1gb").policy("queue", ">",
            "memoryLimit='256kb'", "<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>"));
        return connect(options);
    }
}
