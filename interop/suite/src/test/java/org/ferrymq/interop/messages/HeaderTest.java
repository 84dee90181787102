package org.ferrymq.interop.messages;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Headers and properties arrive as they were sent. */
class HeaderTest extends JmsTest {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void everyHeaderArrivesUnchanged(int deliveryMode) throws Exception {
        Session session = connect().session();
        Message sent = session.createMessage();
        sent.setJMSCorrelationID("order \0 17 🚢");
        sent.setJMSType("größe");
        sent.setJMSReplyTo(queue("replies"));

        session.createProducer(queue).send(sent, deliveryMode, 7, TimeUnit.HOURS.toMillis(1));

        Message received = receive(connect().consumer(queue));
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(sent.getJMSTimestamp(), received.getJMSTimestamp());
        assertEquals(sent.getJMSExpiration(), received.getJMSExpiration());
        assertEquals("order \0 17 🚢", received.getJMSCorrelationID());
        assertEquals("größe", received.getJMSType());
        assertEquals(queue("replies"), received.getJMSReplyTo());
        assertEquals(queue, received.getJMSDestination());
        assertEquals(deliveryMode, received.getJMSDeliveryMode());
        assertEquals(7, received.getJMSPriority());
        assertFalse(received.getJMSRedelivered());
        assertEquals(1, received.getIntProperty("JMSXDeliveryCount"));
    }

    @Test
    void headersThatWereNotSetStayUnset() throws Exception {
        Session session = connect().session();
        MessageProducer producer = session.createProducer(queue);
        producer.setDisableMessageTimestamp(true);

        producer.send(session.createMessage());

        Message received = receive(connect().consumer(queue));
        assertNull(received.getJMSCorrelationID());
        assertNull(received.getJMSType());
        assertNull(received.getJMSReplyTo());
        assertEquals(0, received.getJMSTimestamp());
        assertEquals(0, received.getJMSExpiration());
        assertEquals(Set.of(), propertyNames(received));
    }

    @Test
    void everyPropertyTypeArrivesUnchanged() throws Exception {
        Map<String, Object> properties = new HashMap<>(Map.of(
            "aBoolean", true, "aByte", (byte) -1, "aShort", Short.MIN_VALUE, "anInt", Integer.MAX_VALUE,
            "aLong", Long.MIN_VALUE, "aFloat", -0.25f, "aDouble", Math.E,
            "aString", "grüße 世界", "emptyString", "", "longString", padded(1, 70_000)));
        properties.put("nothing", null);
        assertPropertiesArrive(properties);
    }

    @Test
    @ClassicClientOnly
    void aPropertyMayBeAListOrAMap() throws Exception {
        assertPropertiesArrive(Map.of("aList", List.of(1, 2L), "aMap", Map.of("inner", 3)));
    }

    private void assertPropertiesArrive(Map<String, Object> properties) throws Exception {
        Session session = connect().session();
        Message sent = session.createMessage();
        for (Map.Entry<String, Object> property : properties.entrySet()) {
            sent.setObjectProperty(property.getKey(), property.getValue());
        }

        session.createProducer(queue).send(sent);

        Message received = receive(connect().consumer(queue));
        assertEquals(properties.keySet(), propertyNames(received));
        for (Map.Entry<String, Object> property : properties.entrySet()) {
            assertEquals(property.getValue(), received.getObjectProperty(property.getKey()), property.getKey());
        }
    }

    @Test
    void aDestinationNameMayBeNonAscii() throws Exception {
        Queue foreign = queue("größe 世界 🚢");

        send(connect().session(), foreign, "found");

        assertEquals(foreign, receive(connect().consumer(foreign)).getJMSDestination());
    }

    private static Set<String> propertyNames(Message message) throws JMSException {
        Set<String> names = new HashSet<>();
        for (Enumeration<?> each = message.getPropertyNames(); each.hasMoreElements();) {
            names.add((String) each.nextElement());
        }
        // Only some clients list it.
        names.remove("JMSXDeliveryCount");
        return names;
    }
}
