package org.ferrymq.interop.core.old;

import java.util.Collections;
import java.util.Enumeration;
import java.util.Objects;
import javax.jms.JMSConsumer;
import javax.jms.JMSContext;
import javax.jms.Queue;
import javax.jms.Topic;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/** Uses each packet whose layout has changed. It runs from its source, with an older client as its classpath. */
public final class OldClient {
    private static final long PATIENCE = 20_000;

    private OldClient() {}

    public static void main(String[] arguments) throws Exception {
        String name = arguments[1];
        String url = arguments[0] + "?confirmationWindowSize=2048";
        try (ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url);
                JMSContext context = factory.createContext(JMSContext.SESSION_TRANSACTED)) {
            context.setClientID(name);
            Queue queue = context.createQueue(name);
            Topic topic = context.createTopic(name + "-topic");
            JMSConsumer durable = context.createDurableConsumer(topic, "own");
            JMSConsumer shared = context.createSharedConsumer(topic, "shared", "JMSPriority = 4");
            String large = "x".repeat(1_500_000);
            context.createProducer().send(queue, "small").send(queue, large).send(topic, "published");
            context.commit();
            expect(2, Collections.list((Enumeration<?>) context.createBrowser(queue).getEnumeration()).size());

            JMSConsumer consumer = context.createConsumer(queue);
            expect("small", consumer.receiveBody(String.class, PATIENCE));
            context.rollback();
            expect(true, consumer.receive(PATIENCE).getJMSRedelivered());
            expect(true, large.equals(consumer.receiveBody(String.class, PATIENCE)));
            expect(null, consumer.receiveNoWait());
            expect("published", durable.receiveBody(String.class, PATIENCE));
            expect("published", shared.receiveBody(String.class, PATIENCE));
            context.commit();
            consumer.close();
            try (JMSContext plain = context.createContext(JMSContext.AUTO_ACKNOWLEDGE)) {
                plain.createProducer().send(queue, "from " + name);
            }
        }
    }

    private static void expect(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("expected " + expected + ", and got " + actual);
        }
    }
}
