package org.ferrymq.interop.subscriptions;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A noLocal subscriber gets nothing that its own connection sent. */
class NoLocalTest extends JmsTest {
    @ParameterizedTest(name = "durable: {0}")
    @ValueSource(booleans = {false, true})
    void onlyTheSubscriberThatAsksIsSpared(boolean durable) throws Exception {
        Client client = connectWithClientId();
        Session session = client.session();
        MessageConsumer noLocal = durable
            ? session.createDurableSubscriber(topic, "news", null, true)
            : session.createConsumer(topic, null, true);
        MessageConsumer plain = client.consumer(topic);

        send(client.session(), topic, "local");
        send(connect().session(), topic, "remote");

        assertEquals("remote", receiveText(noLocal));
        assertEquals(List.of("local", "remote"), receiveTexts(plain, 2));
    }

    @Test
    void aDurableSubscriptionSkipsLocalMessagesWhileItsSubscriberIsClosed() throws Exception {
        Session session = connectWithClientId().session();
        session.createDurableSubscriber(topic, "news", null, true).close();

        send(session, topic, "local");
        send(connect().session(), topic, "remote");

        assertEquals("remote", receiveText(session.createDurableSubscriber(topic, "news", null, true)));
    }
}
