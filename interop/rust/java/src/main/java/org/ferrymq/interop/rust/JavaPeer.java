package org.ferrymq.interop.rust;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSession;

/**
 * Compares what the Rust client sends with its own samples, and sends those in return. Arguments: the broker's URI,
 * the queue to read, the queue to write, and whether the broker converts messages to a format of its own.
 */
public final class JavaPeer {
    private static final long WAIT_MILLIS = 30_000;

    private JavaPeer() {
    }

    public static void main(String[] arguments) throws JMSException, IOException {
        boolean converts = Boolean.parseBoolean(arguments[3]);
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(arguments[0]);
        factory.setTrustedPackages(List.of("java.lang"));
        try (ActiveMQConnection connection = (ActiveMQConnection) factory.createConnection()) {
            connection.start();
            ActiveMQSession session = (ActiveMQSession) connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageConsumer consumer = session.createConsumer(session.createQueue(arguments[1]));
            MessageProducer producer = session.createProducer(session.createQueue(arguments[2]));

            List<String> differences = new ArrayList<>();
            for (boolean compresses : new boolean[] {false, true}) {
                connection.setUseCompression(compresses);
                for (Samples.Sample sample : new Samples(session, converts).all()) {
                    Object received = Samples.content(next(consumer));
                    if (!sample.content().equals(received)) {
                        differences.add(sample.content() + " came as " + received);
                    }
                    producer.send(sample.message());
                }
            }
            if (!converts) {
                producer.send(session.createBlobMessage(URI.create("file:/nowhere").toURL()));
            }

            Message request = next(consumer);
            Message verdict = session.createTextMessage("differences: " + differences);
            verdict.setJMSCorrelationID(request.getJMSMessageID());
            session.createProducer(request.getJMSReplyTo()).send(verdict);
        }
    }

    private static Message next(MessageConsumer consumer) throws JMSException {
        return Objects.requireNonNull(consumer.receive(WAIT_MILLIS), "the Rust client sent nothing");
    }
}
