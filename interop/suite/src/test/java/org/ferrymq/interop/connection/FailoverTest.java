package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A failover: client replays its state to a broker that has restarted. */
class FailoverTest extends InteropTest {
    @Test
    void producersAndConsumersCarryOnAfterARestart() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Client client = connectTo("failover:(" + broker.url() + ")", "maxReconnectDelay=100", "jms.closeTimeout=1");
        Session session = client.session();
        MessageProducer producer = session.createProducer(queue);
        MessageConsumer consumer = client.consumer(queue);
        MessageConsumer subscriber = client.consumer(topic);
        producer.send(session.createTextMessage("before"));
        assertEquals("before", receiveText(consumer));
        send(session, queue("waiting"), "stored");

        broker.restart();

        producer.send(session.createTextMessage("after"));
        assertEquals("after", receiveText(consumer));
        send(session, topic, "news");
        assertEquals("news", receiveText(subscriber));
        assertEquals("stored", receiveText(client.consumer(queue("waiting"))));
        client.close();
    }
}
