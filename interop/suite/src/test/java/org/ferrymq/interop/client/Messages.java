package org.ferrymq.interop.client;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.stream.IntStream;
import org.ferrymq.interop.support.Await;

/** Sends and receives text messages, which is all that most tests need. */
public final class Messages {
    private Messages() {}

    /** The texts "m0" up to but excluding "m" + count. */
    public static List<String> numbered(int count) {
        return numbered(0, count);
    }

    public static List<String> numbered(int from, int to) {
        return IntStream.range(from, to).mapToObj(number -> "m" + number).toList();
    }

    /** A body of the given length that differs from its neighbours' throughout, so that a mix-up shows. */
    public static String padded(int number, int length) {
        String unit = "m" + number + " ";
        return unit.repeat(length / unit.length() + 1).substring(0, length);
    }

    /** Sends persistent messages. */
    public static void send(Session session, Destination target, String... texts) throws JMSException {
        sendAll(session, target, DeliveryMode.PERSISTENT, List.of(texts));
    }

    /** Sends persistent messages. */
    public static void sendAll(Session session, Destination target, List<String> texts) throws JMSException {
        sendAll(session, target, DeliveryMode.PERSISTENT, texts);
    }

    public static void sendAll(Session session, Destination target, int deliveryMode, List<String> texts)
            throws JMSException {
        try (MessageProducer producer = session.createProducer(target)) {
            producer.setDeliveryMode(deliveryMode);
            for (String text : texts) {
                producer.send(session.createTextMessage(text));
            }
        }
    }

    /** Sends a persistent message that has one property. */
    public static void sendWith(Session session, Destination target, String text, String property, Object value)
            throws JMSException {
        Message message = session.createTextMessage(text);
        message.setObjectProperty(property, value);
        try (MessageProducer producer = session.createProducer(target)) {
            producer.send(message);
        }
    }

    /** The texts that a browser sees; the selector may be null. */
    public static List<String> browse(Session session, Queue source, String selector) throws JMSException {
        List<String> texts = new ArrayList<>();
        try (QueueBrowser browser = session.createBrowser(source, selector)) {
            Enumeration<?> messages = browser.getEnumeration();
            while (messages.hasMoreElements()) {
                texts.add(text((Message) messages.nextElement()));
            }
        }
        return texts;
    }

    /** The next message; fails if none comes. */
    public static Message receive(MessageConsumer consumer) throws JMSException {
        Message message = consumer.receive(Await.PATIENCE.toMillis());
        assertNotNull(message, "no message arrived");
        return message;
    }

    public static String receiveText(MessageConsumer consumer) throws JMSException {
        return text(receive(consumer));
    }

    public static List<String> receiveTexts(MessageConsumer consumer, int count) throws JMSException {
        List<String> texts = new ArrayList<>();
        while (texts.size() < count) {
            Message message = consumer.receive(Await.PATIENCE.toMillis());
            assertNotNull(message, () -> "only " + texts.size() + " of " + count + " messages arrived; the last were "
                + texts.subList(Math.max(0, texts.size() - 5), texts.size()));
            texts.add(text(message));
        }
        return texts;
    }

    public static String text(Message message) throws JMSException {
        return assertInstanceOf(TextMessage.class, message).getText();
    }

    /** Waits until this many messages lie unread in the consumer's buffer. */
    public static void awaitPrefetched(MessageConsumer consumer, int count) throws Exception {
        Await.until(count + " messages are prefetched", () -> prefetched(consumer) == count);
    }

    /** How many messages lie unread in the consumer's buffer. */
    public static int prefetched(MessageConsumer consumer) {
        return Provider.underTest().prefetched(consumer);
    }
}
