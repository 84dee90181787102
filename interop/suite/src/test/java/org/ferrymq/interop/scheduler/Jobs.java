package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_END_TIME;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_START_TIME;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQTopic;

/** Schedules messages, and manages them through ActiveMQ.Scheduler.Management. */
public final class Jobs {
    private static final Topic MANAGEMENT = new ActiveMQTopic(AMQ_SCHEDULER_MANAGEMENT_DESTINATION);
    private static final String END = "end of the jobs";

    private final Session session;
    private final MessageProducer producer;

    public Jobs(Session session) throws JMSException {
        this.session = session;
        this.producer = session.createProducer(null);
    }

    /** Sets the delivery mode and time to live of what is scheduled next. */
    MessageProducer producer() {
        return producer;
    }

    /** Sends the properties as they are, without the client's own conversions and checks. */
    public Message schedule(Destination target, String text, Map<String, ?> properties) throws JMSException {
        Message message = message(text, properties);
        producer.send(target, message);
        return message;
    }

    /** Every job, as the broker reports it. */
    List<Message> list() throws JMSException {
        return list(Map.of());
    }

    public List<String> texts() throws JMSException {
        return textsOf(list());
    }

    List<String> textsDue(long start, long end) throws JMSException {
        return textsOf(list(range(start, end)));
    }

    List<String> textsWith(Map<String, ?> options) throws JMSException {
        return textsOf(list(options));
    }

    String idOf(String text) throws JMSException {
        for (Message job : list()) {
            if (text.equals(text(job))) {
                return job.getStringProperty(AMQ_SCHEDULED_ID);
            }
        }
        throw new AssertionError("there is no job " + text);
    }

    void remove(String id) throws JMSException {
        request("REMOVE", Map.of(AMQ_SCHEDULED_ID, id), null);
    }

    void removeAll() throws JMSException {
        request("REMOVEALL", Map.of(), null);
    }

    void removeDue(long start, long end) throws JMSException {
        request("REMOVEALL", range(start, end), null);
    }

    private List<Message> list(Map<String, ?> options) throws JMSException {
        Queue replies = session.createTemporaryQueue();
        try (MessageConsumer consumer = session.createConsumer(replies)) {
            request("BROWSE", options, replies);
            // Nothing marks the last reply, but all are queued by the time the request is confirmed.
            sendAll(session, replies, DeliveryMode.NON_PERSISTENT, List.of(END));
            List<Message> found = new ArrayList<>();
            for (Message reply = receive(consumer); !END.equals(text(reply)); reply = receive(consumer)) {
                found.add(reply);
            }
            return found;
        }
    }

    private void request(String action, Map<String, ?> options, Destination replyTo) throws JMSException {
        Message request = message(action, options);
        request.setStringProperty(AMQ_SCHEDULER_ACTION, action);
        request.setJMSReplyTo(replyTo);
        producer.send(MANAGEMENT, request, DeliveryMode.PERSISTENT, Message.DEFAULT_PRIORITY, 0);
    }

    private Message message(String text, Map<String, ?> properties) throws JMSException {
        ActiveMQMessage message = (ActiveMQMessage) session.createTextMessage(text);
        for (Map.Entry<String, ?> property : properties.entrySet()) {
            try {
                message.setProperty(property.getKey(), property.getValue());
            } catch (IOException impossible) {
                throw new AssertionError(impossible);
            }
        }
        return message;
    }

    /** Applications send the times as strings or as longs, so this sends one of each. */
    private static Map<String, ?> range(long start, long end) {
        return Map.of(AMQ_SCHEDULER_ACTION_START_TIME, String.valueOf(start), AMQ_SCHEDULER_ACTION_END_TIME, end);
    }

    private static List<String> textsOf(List<Message> messages) throws JMSException {
        List<String> texts = new ArrayList<>();
        for (Message message : messages) {
            texts.add(text(message));
        }
        return texts;
    }
}
