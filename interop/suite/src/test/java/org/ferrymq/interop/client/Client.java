package org.ferrymq.interop.client;

import static org.junit.jupiter.api.Assertions.assertNotNull;

import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConsumerId;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.openwire.OpenWireFormat;
import org.ferrymq.interop.support.Await;

/** A started JMS connection, and the errors that reached its ExceptionListener. */
public final class Client implements AutoCloseable {
    private final Connection connection;
    private final BlockingQueue<JMSException> errors = new LinkedBlockingQueue<>();

    private Client(Connection connection) {
        this.connection = connection;
    }

    /** Connects with the client under test. */
    public static Client open(String url, String... options) throws JMSException {
        return open(Provider.underTest(), url, options);
    }

    public static Client open(Provider provider, String url, String... options) throws JMSException {
        String query = options.length == 0 ? "" : "?" + String.join("&", options);
        Client client = new Client(provider.factory(url + query).createConnection());
        try {
            client.connection.setExceptionListener(client.errors::add);
            client.connection.start();
        } catch (JMSException refused) {
            client.discard();
            throw refused;
        }
        return client;
    }

    public Connection jmsConnection() {
        return connection;
    }

    /** The connection as Classic's client has it. This, and the methods that use it, are for that client only. */
    public ActiveMQConnection connection() {
        return (ActiveMQConnection) connection;
    }

    /** A new session that acknowledges automatically. */
    public Session session() throws JMSException {
        return session(Session.AUTO_ACKNOWLEDGE);
    }

    public Session session(int acknowledgeMode) throws JMSException {
        return connection.createSession(acknowledgeMode == Session.SESSION_TRANSACTED, acknowledgeMode);
    }

    /** A new session in which acknowledge() covers one message. */
    public Session individualSession() throws JMSException {
        return session(Provider.underTest().individualAcknowledge());
    }

    public Session transactedSession() throws JMSException {
        return session(Session.SESSION_TRANSACTED);
    }

    /** A consumer in a session of its own that acknowledges automatically. */
    public MessageConsumer consumer(Destination source) throws JMSException {
        return session().createConsumer(source);
    }

    /** A durable subscriber in a session of its own that acknowledges automatically; the selector may be null. */
    public MessageConsumer durableSubscriber(Topic source, String name, String selector) throws JMSException {
        return session().createDurableSubscriber(source, name, selector, false);
    }

    /** Asks for a consumer without the client's own checks, so that a refusal is the broker's. */
    public void requestConsumer(Destination source, String selector) throws JMSException {
        ConsumerId sibling = ((ActiveMQMessageConsumer) session().createConsumer(new ActiveMQTopic("idle")))
            .getConsumerId();
        ConsumerInfo request = new ConsumerInfo(new ConsumerId(sibling.getParentId(), Integer.MAX_VALUE));
        request.setDestination((ActiveMQDestination) source);
        request.setSelector(selector);
        connection().syncSendPacket(request);
    }

    /** Returns once the broker has read everything sent so far: creating a producer waits for its answer. */
    public void roundTrip() throws JMSException {
        try (Session session = session()) {
            session.createProducer(null);
        }
    }

    /** The encoding that the two sides agreed on. */
    public OpenWireFormat wireFormat() {
        return (OpenWireFormat) connection().getTransport().getWireFormat();
    }

    public Socket socket() {
        return connection().getTransport().narrow(Socket.class);
    }

    public JMSException awaitError() throws InterruptedException {
        JMSException error = errors.poll(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        assertNotNull(error, "nothing reached the ExceptionListener");
        return error;
    }

    public List<JMSException> errors() {
        return List.copyOf(errors);
    }

    @Override
    public void close() throws JMSException {
        connection.close();
    }

    /** Closes a connection that may be broken already, and tells whether it closed cleanly. */
    public boolean discard() {
        try {
            connection.close();
            return true;
        } catch (JMSException | RuntimeException broken) {
            return false;
        }
    }
}
