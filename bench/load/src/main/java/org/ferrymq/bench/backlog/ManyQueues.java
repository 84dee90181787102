package org.ferrymq.bench.backlog;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;

/** Keeps one persistent message in each of many queues. */
final class ManyQueues {
    private static final int BATCH = 100;

    private ManyQueues() {
    }

    static void fill(Client client, int count) throws InterruptedException {
        Lanes.run(client, (lane, session) -> {
            MessageProducer producer = session.createProducer(null);
            for (int index = lane; index < count; index += Lanes.COUNT) {
                producer.send(queue(session, index), new Body(0, index).toMessage(session, Body.USUAL_BYTES));
                if (index / Lanes.COUNT % BATCH == BATCH - 1) {
                    session.commit();
                }
            }
        });
    }

    static void drain(Client client, int count) throws InterruptedException {
        Lanes.run(client, (lane, session) -> {
            for (int index = lane; index < count; index += Lanes.COUNT) {
                try (MessageConsumer consumer = session.createConsumer(queue(session, index))) {
                    new Body(0, index).expect(Client.receive(consumer, "the message of queue " + index));
                    if (consumer.receiveNoWait() != null) {
                        throw new IllegalStateException("duplicate: queue " + index + " held a second message");
                    }
                    session.commit();
                }
            }
        });
    }

    private static Queue queue(Session session, int index) throws JMSException {
        return session.createQueue("many." + index);
    }
}
