package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.sendAll;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;

/** The base of the tests of what only AMQP has. Qpid JMS is at hand to fill queues and to check them. */
public abstract class AmqpTest extends JmsTest {
    protected static final int MAX_FRAME_BYTES = 4096;
    protected static final int MAX_MESSAGE_BYTES = 100_000;
    protected static final int IDLE_MILLIS = 2000;
    protected static final int CREDIT = 10;
    protected static final int DELIVERY_ATTEMPTS = 3;

    /** One of the listeners below. Those with Classic's options are plain ones on Artemis. */
    protected Connector listener(String name) throws Exception {
        return useSharedBroker("listeners", () -> new XmlConfig()
            .connector("auto", "auto")
            .connector("ws", "ws")
            .connector("no-sasl", "amqp", "wireFormat.allowNonSaslConnections=true")
            .connector("sasl-only", "amqp", "wireFormat.allowNonSaslConnections=false")
            .connector("plain-only", "amqp", "saslMechanisms=PLAIN")
            .connector("prefixes", "amqp", "anycastPrefix=any/", "multicastPrefix=multi/")
            .connector("schemes", "amqp", "anycastPrefix=queue://", "multicastPrefix=topic://")
            .connector("artemis-idle", "amqp", "amqpIdleTimeout=" + IDLE_MILLIS)
            .connector("classic-idle", "amqp", "wireFormat.idleTimeout=" + IDLE_MILLIS)
            .connector("artemis-limits", "amqp",
                "maxFrameSize=" + MAX_FRAME_BYTES, "amqpCredits=" + CREDIT, "amqpLowCredits=3")
            .connector("classic-limits", "amqp", "wireFormat.maxAmqpFrameSize=" + MAX_FRAME_BYTES,
                "wireFormat.maxFrameSize=" + MAX_MESSAGE_BYTES, "wireFormat.producerCredit=" + CREDIT)
            .connector("impatient", "amqp", "transport.connectAttemptTimeout=500")).connector(name);
    }

    /** Uses a broker with the defaults of ferrymq.toml, which are Artemis's, and a limit on deliveries. */
    protected void useTomlBroker() throws Exception {
        useSharedBroker("toml", () -> new TomlConfig("""
            [[policy]]
            queue = "limited.>"
            max_delivery_attempts = %d
            """.formatted(DELIVERY_ATTEMPTS)).onArtemis("""
            <address-setting match="limited.>"><max-delivery-attempts>%d</max-delivery-attempts></address-setting>
            """.formatted(DELIVERY_ATTEMPTS)));
    }

    /** The name of this test's queue, and of its topic. */
    protected String address() throws JMSException {
        return queue.getQueueName();
    }

    /** Sends a persistent message to this test's queue. */
    protected Message enqueue(String text) throws Exception {
        try (Client client = connect()) {
            Session session = client.session();
            Message message = session.createTextMessage(text);
            session.createProducer(queue).send(message);
            return message;
        }
    }

    /** Sends numbered persistent messages to this test's queue. */
    protected void fill(int count) throws Exception {
        sendAll(connect().session(), queue, numbered(count));
    }
}
