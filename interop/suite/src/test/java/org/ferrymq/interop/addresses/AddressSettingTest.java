package org.ferrymq.interop.addresses;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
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
        Await.until("the queue has been deleted", () -> browse("passing").equals(List.of()));
    }

    private boolean holdsAMessage(String fullName) throws Exception {
        try (Client client = connect()) {
            return client.consumer(topicNamed(fullName)).receive(100) != null;
        } catch (JMSException notYet) {
            return false;
        }
    }
}
