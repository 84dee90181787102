package org.ferrymq.interop.delivery;

import static java.util.stream.Collectors.partitioningBy;
import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Order, sharing and prefetch on a queue. */
class QueueTest extends JmsTest {
    private static final String NO_PREFETCH = PROVIDER.prefetch(0);

    @Test
    void aListenerGetsMessagesInTheOrderSent() throws Exception {
        List<Message> heard = new CopyOnWriteArrayList<>();
        connect().consumer(queue).setMessageListener(heard::add);

        sendAll(connect(PROVIDER.asyncSends()).session(), queue, numbered(1500));

        Await.until("every message is heard", () -> heard.size() == 1500);
        for (int index = 0; index < heard.size(); index++) {
            assertEquals("m" + index, text(heard.get(index)));
        }
    }

    @ParameterizedTest(name = "consumer first: {0}")
    @ValueSource(booleans = {true, false})
    void mixedDeliveryModesEachKeepTheirOrder(boolean consumerFirst) throws Exception {
        MessageConsumer early = consumerFirst ? connect().consumer(queue) : null;
        Client sender = connect();
        Session session = sender.session();
        MessageProducer producer = session.createProducer(queue);
        Predicate<String> persistent = text -> Integer.parseInt(text.substring(1)) % 3 == 0;

        for (int index = 0; index < 90; index++) {
            int deliveryMode = persistent.test("m" + index) ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
            producer.send(session.createTextMessage("m" + index), deliveryMode, Message.DEFAULT_PRIORITY, 0);
        }
        sender.roundTrip();

        // JMS promises no order between the modes, and in Classic persistent messages do overtake.
        List<String> received = receiveTexts(consumerFirst ? early : connect().consumer(queue), 90);
        assertEquals(numbered(90).stream().collect(partitioningBy(persistent)),
            received.stream().collect(partitioningBy(persistent)));
    }

    @Test
    void consumersTakeTurns() throws Exception {
        List<MessageConsumer> consumers =
            List.of(connect().consumer(queue), connect().consumer(queue), connect().consumer(queue));

        sendAll(connect().session(), queue, numbered(9));

        Set<List<String>> shares = new HashSet<>();
        for (MessageConsumer consumer : consumers) {
            shares.add(receiveTexts(consumer, 3));
        }
        assertEquals(Set.of(List.of("m0", "m3", "m6"), List.of("m1", "m4", "m7"), List.of("m2", "m5", "m8")), shares);
    }

    @Test
    @NotWithCore("its window is in bytes")
    void aConsumerHoldsNoMoreThanItsPrefetch() throws Exception {
        MessageConsumer slow = connect(PROVIDER.prefetch(5)).consumer(queue);
        sendAll(connect().session(), queue, numbered(20));
        awaitPrefetched(slow, 5);

        assertQueueHolds(queue, numbered(5, 20));
        assertEquals(numbered(5), receiveTexts(slow, 5));
    }

    @Test
    void withoutPrefetchEachReceiveTakesOneMessage() throws Exception {
        MessageConsumer puller = connect(NO_PREFETCH).consumer(queue);
        sendAll(connect().session(), queue, numbered(5));

        assertEquals("m0", text(puller.receive()));
        assertEquals("m1", receiveText(puller));
        assertEquals("m2", text(puller.receiveNoWait()));

        assertQueueHolds(queue, numbered(3, 5));
    }

    @Test
    void withoutPrefetchAnEmptyQueueAnswersWithNothing() throws Exception {
        MessageConsumer puller = connect(NO_PREFETCH).consumer(queue);

        assertNull(puller.receiveNoWait());
        long startedAt = System.nanoTime();
        assertNull(puller.receive(300));
        assertTrue(Duration.ofNanos(System.nanoTime() - startedAt).toMillis() >= 250, "the time-out was cut short");

        // A pull that has been answered leaves no credit behind, so another consumer gets the next message.
        send(connect().session(), queue, "later");
        assertQueueHolds(queue, List.of("later"));
    }

    @ParameterizedTest(name = "time-out {0} ms")
    @ValueSource(longs = {0, 20_000})
    void withoutPrefetchAWaitingReceiveGetsALaterMessage(long timeoutMillis) throws Exception {
        Client client = connect(NO_PREFETCH);
        MessageConsumer puller = client.consumer(queue);
        Session sender = connect().session();
        Thread receiver = Thread.currentThread();
        Background sending = Background.start("late sender", () -> {
            Await.until("the receive is waiting", () -> Stream.of(receiver.getStackTrace())
                .anyMatch(frame -> frame.getMethodName().matches("dequeue|wait0?")));
            client.roundTrip();
            send(sender, queue, "later");
        });

        assertEquals("later", text(puller.receive(timeoutMillis)));
        sending.join();
    }

    @Test
    @NotWithCore("the client refuses a name that the broker has with the other routing type")
    void aQueueAndATopicOfOneNameStayApart() throws Exception {
        MessageConsumer subscriber = connect().consumer(topic);
        Session session = connect().session();

        send(session, queue, "for the queue");
        send(session, topic, "for the topic");

        assertQueueHolds(queue, List.of("for the queue"));
        assertEquals("for the topic", receiveText(subscriber));
        assertNothingMore(subscriber, topic);
    }
}
