package org.ferrymq.interop.scripts;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;

/**
 * Classic's client for the Python tests. The only argument is the broker's URI. It answers each line of standard
 * input with one line. A body is {@code text} or {@code bytes}, a space, and the content in Base64.
 *
 * <pre>
 * subscribe DESTINATION     ok
 * unsubscribe DESTINATION   ok
 * send DESTINATION BODY     ok
 * receive DESTINATION       BODY
 * </pre>
 */
public final class OpenWirePeer {
    private static final long WAIT_MILLIS = 30_000;

    private final Session session;
    private final MessageProducer producer;
    private final Map<Destination, MessageConsumer> consumers = new HashMap<>();

    private OpenWirePeer(Session session) throws JMSException {
        this.session = session;
        producer = session.createProducer(null);
    }

    public static void main(String[] arguments) throws JMSException, IOException {
        try (Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection()) {
            connection.start();
            OpenWirePeer peer = new OpenWirePeer(connection.createSession(false, Session.AUTO_ACKNOWLEDGE));
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                System.out.println(peer.answer(line.split(" ", -1)));
            }
        }
    }

    private String answer(String[] words) throws JMSException {
        Destination destination = ActiveMQDestination.createDestination(words[1], ActiveMQDestination.QUEUE_TYPE);
        switch (words[0]) {
            case "subscribe" -> consumers.put(destination, session.createConsumer(destination));
            case "unsubscribe" -> consumers.remove(destination).close();
            case "send" -> producer.send(destination, message(words[2], Base64.getDecoder().decode(words[3])));
            case "receive" -> {
                return describe(consumers.get(destination).receive(WAIT_MILLIS));
            }
            default -> throw new IllegalArgumentException("'" + words[0] + "' is not a command");
        }
        return "ok";
    }

    private Message message(String kind, byte[] content) throws JMSException {
        if ("text".equals(kind)) {
            return session.createTextMessage(new String(content, StandardCharsets.UTF_8));
        }
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(content);
        return message;
    }

    private static String describe(Message message) throws JMSException {
        if (message instanceof TextMessage text) {
            return "text " + Base64.getEncoder().encodeToString(text.getText().getBytes(StandardCharsets.UTF_8));
        }
        if (message instanceof BytesMessage bytes) {
            byte[] content = new byte[Math.toIntExact(bytes.getBodyLength())];
            bytes.readBytes(content);
            return "bytes " + Base64.getEncoder().encodeToString(content);
        }
        return message == null ? "nothing" : message.getClass().getSimpleName();
    }
}
