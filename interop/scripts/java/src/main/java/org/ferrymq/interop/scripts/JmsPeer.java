package org.ferrymq.interop.scripts;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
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
import org.apache.activemq.artemis.jms.client.ActiveMQJMSConnectionFactory;

/**
 * A JMS client for the Python tests. The arguments are {@code OpenWire} or {@code Core}, and the broker's URI. It
 * answers each line of standard input with one line. A body is {@code text} or {@code bytes}, a space, and the content
 * in Base64.
 *
 * <pre>
 * subscribe DESTINATION     ok
 * unsubscribe DESTINATION   ok
 * send DESTINATION BODY     ok
 * receive DESTINATION       BODY
 * </pre>
 */
public final class JmsPeer {
    private static final long WAIT_MILLIS = 30_000;

    private final Session session;
    private final MessageProducer producer;
    private final Map<Destination, MessageConsumer> consumers = new HashMap<>();

    private JmsPeer(Session session) throws JMSException {
        this.session = session;
        producer = session.createProducer(null);
    }

    public static void main(String[] arguments) throws JMSException, IOException {
        ConnectionFactory factory = "Core".equals(arguments[0])
            ? new ActiveMQJMSConnectionFactory(arguments[1])
            : new ActiveMQConnectionFactory(arguments[1]);
        try (Connection connection = factory.createConnection()) {
            connection.start();
            JmsPeer peer = new JmsPeer(connection.createSession(false, Session.AUTO_ACKNOWLEDGE));
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                System.out.println(peer.answer(line.split(" ", -1)));
            }
        }
    }

    private String answer(String[] words) throws JMSException {
        String name = words[1].replaceFirst("^(queue|topic)://", "");
        Destination destination =
            words[1].startsWith("topic://") ? session.createTopic(name) : session.createQueue(name);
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
