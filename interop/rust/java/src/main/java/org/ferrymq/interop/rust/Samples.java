package org.ferrymq.interop.rust;

import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.TextMessage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.activemq.command.ActiveMQMessage;

/** A message of each type. tests/java.rs has the same. */
final class Samples {
    private static final String AWKWARD = "nul \0, é, € and 🚢";

    private final Session session;
    private final boolean converts;
    private final Map<String, Object> named = new TreeMap<>();

    /** A message, and what {@link #content} makes of one like it. */
    record Sample(Message message, Object content) {
    }

    Samples(Session session, boolean converts) {
        this.session = session;
        this.converts = converts;
        values(converts ? "é and €" : AWKWARD).forEach(value -> named.put("v" + named.size(), value));
        if (!converts) {
            named.put("v" + named.size(), List.of(Map.of("one", 1), 2L));
        }
    }

    List<Sample> all() throws JMSException, IOException {
        Sample text = new Sample(session.createTextMessage(AWKWARD), AWKWARD);
        Sample object = new Sample(session.createObjectMessage("hi"), List.of("hi"));
        return List.of(plain(), text, bytes(), map(), stream(), object);
    }

    /** What a received message holds, in a form that can be compared. */
    static Object content(Message message) throws JMSException {
        if (message instanceof TextMessage text) {
            return text.getText();
        } else if (message instanceof ObjectMessage object) {
            return List.of(object.getObject());
        } else if (message instanceof BytesMessage bytes) {
            byte[] all = new byte[(int) bytes.getBodyLength()];
            bytes.readBytes(all);
            return comparable(all);
        } else if (message instanceof StreamMessage stream) {
            return readAll(stream);
        }
        Map<String, Object> found = new TreeMap<>();
        if (message instanceof MapMessage map) {
            for (Object name : Collections.list((Enumeration<?>) map.getMapNames())) {
                found.put((String) name, map.getObject((String) name));
            }
            return comparable(found);
        }
        for (Object name : Collections.list((Enumeration<?>) message.getPropertyNames())) {
            if (((String) name).matches("v\\d+")) {
                found.put((String) name, message.getObjectProperty((String) name));
            }
        }
        return Arrays.asList(message.getJMSCorrelationID(), message.getJMSType(), comparable(found));
    }

    private Sample plain() throws JMSException, IOException {
        ActiveMQMessage message = (ActiveMQMessage) session.createMessage();
        message.setJMSCorrelationID(AWKWARD);
        message.setJMSType("sample");
        for (Map.Entry<String, Object> entry : named.entrySet()) {
            // Not setObjectProperty, since JMS has no properties that are byte arrays.
            message.setProperty(entry.getKey(), entry.getValue());
        }
        Map<String, Object> expected = new TreeMap<>(named);
        if (converts) {
            expected.replaceAll((name, value) -> value instanceof byte[] ? "00FF" : value);
        }
        return new Sample(message, List.of(AWKWARD, "sample", comparable(expected)));
    }

    private Sample bytes() throws JMSException {
        byte[] all = new byte[256];
        for (int at = 0; at < all.length; at++) {
            all[at] = (byte) at;
        }
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(all);
        return new Sample(message, comparable(all));
    }

    private Sample map() throws JMSException {
        Map<String, Object> entries = new TreeMap<>(named);
        entries.put(AWKWARD, "a name");
        MapMessage message = session.createMapMessage();
        for (Map.Entry<String, Object> entry : entries.entrySet()) {
            message.setObject(entry.getKey(), entry.getValue());
        }
        return new Sample(message, comparable(entries));
    }

    private Sample stream() throws JMSException {
        StreamMessage message = session.createStreamMessage();
        for (Object value : values(AWKWARD)) {
            message.writeObject(value);
        }
        return new Sample(message, values(AWKWARD).stream().map(Samples::comparable).toList());
    }

    private static List<Object> values(String text) {
        return Arrays.asList(true, Byte.MIN_VALUE, Short.MIN_VALUE, Integer.MIN_VALUE, Long.MAX_VALUE, 1.5f, -2.25,
                '€', text, text.repeat(1000), new byte[] {0, -1}, null);
    }

    private static List<Object> readAll(StreamMessage stream) throws JMSException {
        List<Object> values = new ArrayList<>();
        try {
            while (true) {
                values.add(comparable(stream.readObject()));
            }
        } catch (MessageEOFException end) {
            return values;
        }
    }

    private static Object comparable(Object value) {
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new TreeMap<>();
            map.forEach((name, inner) -> copy.put(name, comparable(inner)));
            return copy;
        }
        return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
    }
}
