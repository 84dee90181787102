package org.ferrymq.interop.amqp.proton;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.qpid.protonj2.client.Client;
import org.apache.qpid.protonj2.client.Connection;
import org.apache.qpid.protonj2.client.ConnectionOptions;
import org.apache.qpid.protonj2.client.Delivery;
import org.apache.qpid.protonj2.client.ErrorCondition;
import org.apache.qpid.protonj2.client.Message;
import org.apache.qpid.protonj2.client.Receiver;
import org.apache.qpid.protonj2.client.ReceiverOptions;
import org.apache.qpid.protonj2.client.Sender;
import org.apache.qpid.protonj2.client.SenderOptions;
import org.apache.qpid.protonj2.client.exceptions.ClientException;
import org.apache.qpid.protonj2.client.exceptions.ClientResourceRemotelyClosedException;
import org.ferrymq.interop.amqp.AmqpTest;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** The base of the tests that use ProtonJ2's client, which knows nothing of JMS. */
abstract class ProtonTest extends AmqpTest {
    private static final long PATIENCE_SECONDS = Await.PATIENCE.toSeconds();

    private final Client container = Client.create();

    @AfterEach
    void closeConnections() {
        container.close();
    }

    Connection open() throws Exception {
        return open(broker().connector("amqp"));
    }

    Connection open(Connector connector) throws Exception {
        ConnectionOptions options = new ConnectionOptions().closeTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS);
        return await(container.connect("127.0.0.1", connector.port(), options).openFuture());
    }

    /** A receiver that the broker has attached, and that settles nothing by itself. */
    static Receiver receiver(Connection connection, String source, String... capabilities) throws Exception {
        ReceiverOptions options = new ReceiverOptions().autoAccept(false);
        if (capabilities.length > 0) {
            options.sourceOptions().capabilities(capabilities);
        }
        return await(connection.openReceiver(source, options).openFuture());
    }

    static Sender sender(Connection connection, String target, String... capabilities) throws Exception {
        SenderOptions options = new SenderOptions();
        if (capabilities.length > 0) {
            options.targetOptions().capabilities(capabilities);
        }
        return await(connection.openSender(target, options).openFuture());
    }

    static Message<String> durable(String text) throws ClientException {
        return Message.create(text).durable(true);
    }

    static void put(Sender sender, Message<?> message) throws ClientException {
        sender.send(message).awaitAccepted(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    static Delivery next(Receiver receiver) throws ClientException {
        Delivery delivery = receiver.receive(PATIENCE_SECONDS, TimeUnit.SECONDS);
        assertNotNull(delivery, "no message arrived");
        return delivery;
    }

    /** Accepts the next message and returns its body. */
    static Object take(Receiver receiver) throws ClientException {
        return next(receiver).accept().message().body();
    }

    static <T> T await(Future<T> future) throws Exception {
        return future.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    /** Checks that the broker refuses a link with this condition, and says why. */
    static void assertRefused(String condition, Executable attach) {
        Throwable cause = assertThrows(ExecutionException.class, attach).getCause();
        ErrorCondition error = assertInstanceOf(ClientResourceRemotelyClosedException.class, cause).getErrorCondition();
        assertEquals(condition, error.condition(), error.description());
        assertFalse(error.description().isEmpty());
    }
}
