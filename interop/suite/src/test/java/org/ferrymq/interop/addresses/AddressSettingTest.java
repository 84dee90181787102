package org.ferrymq.interop.addresses;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;

class AddressSettingTest extends AddressTest {
    @Test
    void aMessageComesBackLaterEachTimeAndThenGetsItsOwnDeadLetterQueue() throws Exception {
        send(connect().session(), queueNamed("retry.poison"), "poison");
        long start = System.currentTimeMillis();
        for (int attempt = 1; attempt <= 3; attempt++) {
            try (Client client = connect()) {
                Session session = client.session(Session.CLIENT_ACKNOWLEDGE);
                Message message = receive(session.createConsumer(queueNamed("retry.poison")));
                assertEquals(attempt, message.getIntProperty("JMSXDeliveryCount"));
            }
        }
        assertTrue(System.currentTimeMillis() - start >= 300 + 600, "the two delays have passed");
        Await.until("it is a dead letter", () -> holdsAMessage("dead::DLQ.retry.poison"));
    }

    @Test
    void aDelayedMessageReturnsToTheFrontAndKeepsItsExpiry() throws Exception {
        Session session = connect().session();
        MessageProducer producer = session.createProducer(queueNamed("retry.order"));
        producer.setTimeToLive(600_000);
        Message first = session.createTextMessage("first");
        producer.send(first);
        leaveUnacknowledged(queueNamed("retry.order"));
        producer.send(session.createTextMessage("second"));
        Await.until("it is back in front", () -> browse("retry.order").equals(List.of("first", "second")));
        Message again = receive(connect().consumer(queueNamed("retry.order")));
        assertEquals(first.getJMSExpiration(), again.getJMSExpiration());
    }

    @Test
    @FerryMqOnly
    void aDeadLetterThatIsRejectedAgainStaysInItsQueue() throws Exception {
        String deadLetters = "again.dead::DLQ.again";
        send(connect().session(), queueNamed("again"), "poison");
        leaveUnacknowledged(queueNamed("again"));
        // A consumer that came first would create a queue without the filter.
        Await.until("the dead letter has left", () -> browse("again").isEmpty());
        leaveUnacknowledged(topicNamed(deadLetters));
        assertEquals("poison", receiveText(subscriber(deadLetters)));
    }

    @Test
    void aBlockedProducerGoesOnOnceThereIsRoom() throws Exception {
        // More than the 1,000 credits that Artemis gives an AMQP sender at once.
        List<String> texts = IntStream.range(0, 1100).mapToObj(number -> padded(number, 1000)).toList();
        Session session = connect().session();
        AtomicLong sent = new AtomicLong();
        Background sender = Background.start("blocked", () -> {
            MessageProducer producer = session.createProducer(queueNamed("block"));
            for (String text : texts) {
                producer.send(session.createTextMessage(text));
                sent.incrementAndGet();
            }
        });
        Await.until("the first have been sent", () -> sent.get() > 1);
        Await.untilStalled("the producer is blocked", sent::get);
        assertFalse(sender.isDone());
        assertEquals(texts, receiveTexts(connect().consumer(queueNamed("block")), texts.size()));
        sender.join();
    }

    @Test
    void aSlowConsumerLosesItsConnectionAndItsMessagesStay() throws Exception {
        sendAll(connect().session(), queueNamed("slow"), numbered(20));
        Client slow = connect();
        slow.consumer(queueNamed("slow"));
        slow.awaitError();
        Await.until("its messages are back", () -> browse("slow").size() == 20);
    }

    @Test
    void aTransactionCannotOverfillAnAddressThatFails() throws Exception {
        Session session = connect().transactedSession();
        assertThrows(JMSException.class, () -> {
            sendAll(session, queueNamed("full.transacted"), numbered(20));
            session.commit();
        });
        assertEquals(List.of(), browse("full.transacted"));
    }

    @Test
    void aMessageIsStampedWithTheTimeOfItsArrival() throws Exception {
        long before = System.currentTimeMillis();
        send(connect().session(), queueNamed("stamped.a"), "when?");
        long stamp = PROVIDER.ingressTime(receive(connect().consumer(queueNamed("stamped.a"))));
        assertTrue(before <= stamp && stamp <= System.currentTimeMillis());
    }

    @Test
    void notificationsGoToTheAddressThatIsNamedForThem() throws Exception {
        MessageConsumer listener = connect().session()
            .createConsumer(topicNamed("events"), "_AMQ_NotifType = 'CONSUMER_CREATED' AND _AMQ_Address = 'watched'");
        connect().consumer(queueNamed("watched"));
        assertEquals("watched", receive(listener).getStringProperty("_AMQ_Address"));
    }

    @Test
    void aMessageGetsTheAddressesTimeToLiveAndThenGoesToTheExpiryAddress() throws Exception {
        send(connect().session(), queueNamed("brief"), "soon over");
        assertEquals("soon over", receiveText(connect().consumer(queueNamed("expired"))));
    }

    @Test
    void aFullAddressFailsASend() throws Exception {
        Session session = connect().session();
        assertThrows(JMSException.class, () -> sendAll(session, queueNamed("full.fail"), numbered(10)));
        assertTrue(browse("full.fail").containsAll(numbered(3)));
    }

    @Test
    void aFullAddressDropsWhatComesLater() throws Exception {
        sendAll(connect().session(), queueNamed("full.drop"), numbered(10));
        assertEquals(numbered(3), browse("full.drop"));
    }

    @Test
    void aQueueThatAClientCreatedGoesWithItsLastConsumer() throws Exception {
        send(connect().session(), queueNamed("passing"), "left behind");
        connect().session().createConsumer(queueNamed("passing"), "nothing = 1").close();
        Await.until("the queue has been deleted", () -> isEmptyOrGone("passing"));
    }

    private void leaveUnacknowledged(Destination source) throws Exception {
        try (Client client = connect()) {
            receive(client.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(source));
        }
    }

    private boolean isEmptyOrGone(String queueName) throws Exception {
        try {
            return browse(queueName).isEmpty();
        } catch (InvalidDestinationException deletedMeanwhile) {
            return true;
        }
    }

    private boolean holdsAMessage(String fullName) throws Exception {
        try (Client client = connect()) {
            return client.consumer(topicNamed(fullName)).receive(100) != null;
        } catch (JMSException notYet) {
            return false;
        }
    }
}
