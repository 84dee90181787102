package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.Test;

/** traceBrokerPathPlugin. */
class BrokerPathTest extends PluginTest {
    @Test
    void theBrokersNameIsStampedOnADeliveredMessage() throws Exception {
        use(Chain.NO_FALLBACK);
        MessageConsumer subscriber = connect().consumer(topic);

        send(connect().session(), topic, "traced");

        assertEquals(XmlConfig.BROKER_NAME, receive(subscriber).getObjectProperty("BrokerPath"));
    }

    @Test
    void theNameIsAppendedToThePathInTheChosenProperty() throws Exception {
        use(Chain.SELECTIVE);

        sendWith(connect().session(), queue, "traced", "route", "east,west");

        Message message = receive(connect().consumer(queue));
        assertEquals("east,west," + XmlConfig.BROKER_NAME, message.getObjectProperty("route"));
        assertFalse(message.propertyExists("BrokerPath"));
    }
}
