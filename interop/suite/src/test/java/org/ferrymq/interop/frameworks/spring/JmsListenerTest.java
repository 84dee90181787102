package org.ferrymq.interop.frameworks.spring;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.messaging.handler.annotation.SendTo;

/** Methods marked as listeners, which Spring Boot runs in transacted sessions. */
class JmsListenerTest extends SpringTest {
    private static final int CONCURRENCY = 4;

    static class Workers {
        private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
        private final List<String> texts = new CopyOnWriteArrayList<>();

        @JmsListener(destination = "${test.input}", concurrency = CONCURRENCY + "-" + CONCURRENCY)
        void work(String text) {
            threads.add(Thread.currentThread());
            texts.add(text);
        }
    }

    static class FailsOnce {
        private final List<Boolean> redelivered = new CopyOnWriteArrayList<>();

        @Value("${test.output}")
        private String output;

        @JmsListener(destination = "${test.input}")
        void forward(TextMessage message, Session session) throws JMSException {
            redelivered.add(message.getJMSRedelivered());
            send(session, session.createQueue(output), "delivery " + message.getIntProperty("JMSXDeliveryCount"));
            if (redelivered.size() == 1) {
                throw new IllegalStateException("the first attempt fails");
            }
        }
    }

    static class Forwarder {
        @JmsListener(destination = "${test.input}", subscription = "forwarder")
        @SendTo("${test.output}")
        String forward(String text) {
            return text;
        }
    }

    @Test
    void concurrentListenersShareAQueue() throws Exception {
        ConfigurableApplicationContext application = run(Workers.class);
        Workers workers = application.getBean(Workers.class);
        Session session = connect().session();

        // A listener that subscribes late gets nothing of what the others have prefetched, so the sending goes on.
        List<String> sent = new CopyOnWriteArrayList<>();
        Await.until("each listener has worked", () -> {
            List<String> batch = numbered(sent.size(), sent.size() + 20);
            sendAll(session, queue, batch);
            sent.addAll(batch);
            return workers.threads.size() == CONCURRENCY;
        });

        Await.until("each message is handled", () -> workers.texts.size() >= sent.size());
        application.close();
        assertEquals(sent.stream().sorted().toList(), workers.texts.stream().sorted().toList());
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aListenerThatThrowsLosesItsSendAndGetsTheMessageAgain() throws Exception {
        MessageConsumer output = connect().consumer(queue("output"));
        ConfigurableApplicationContext application = run(FailsOnce.class);
        FailsOnce listener = application.getBean(FailsOnce.class);

        send(connect().session(), queue, "order");

        assertEquals("delivery 2", receiveText(output));
        application.close();
        assertEquals(List.of(false, true), listener.redelivered);
        assertNothingMore(output, queue("output"));
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aDurableListenerGetsWhatWasPublishedWhileItsApplicationWasDown() throws Exception {
        String[] durable = {
            "spring.jms.pub-sub-domain=true",
            "spring.jms.subscription-durable=true",
            "spring.jms.client-id=" + topic.getTopicName(),
        };
        Session session = connect().session();
        MessageConsumer output = session.createConsumer(session.createTopic(queue("output").getQueueName()));
        ConfigurableApplicationContext first = run(Forwarder.class, durable);
        awaitListeners(first);
        send(session, topic, "while up");
        assertEquals("while up", receiveText(output));
        first.close();

        sendAll(session, topic, numbered(3));
        run(Forwarder.class, durable);

        assertEquals(numbered(3), receiveTexts(output, 3));
        assertNothingMore(output, topic);
    }
}
