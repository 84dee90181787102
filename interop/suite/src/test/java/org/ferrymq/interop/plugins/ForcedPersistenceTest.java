package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.Test;

/** forcePersistencyModeBrokerPlugin. */
class ForcedPersistenceTest extends PluginTest {
    @Test
    void byDefaultEveryMessageBecomesNonPersistent() throws Exception {
        use(Chain.SWEEPING);

        send(connect().session(), queue, "sent persistent");

        assertEquals(DeliveryMode.NON_PERSISTENT, receive(connect().consumer(queue)).getJMSDeliveryMode());
    }

    @Test
    void withTheFlagANonPersistentMessageSurvivesARestart() throws Exception {
        Broker broker = startBroker(
            new XmlConfig().element("<plugins><forcePersistencyModeBrokerPlugin persistenceFlag=\"true\"/></plugins>"));
        sendAll(connect("jms.alwaysSyncSend=true").session(), queue, DeliveryMode.NON_PERSISTENT, List.of("kept"));

        broker.restart();

        Message message = receive(connect().consumer(queue));
        assertEquals("kept", text(message));
        assertEquals(DeliveryMode.PERSISTENT, message.getJMSDeliveryMode());
    }
}
