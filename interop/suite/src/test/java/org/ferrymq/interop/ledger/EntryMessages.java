package org.ferrymq.interop.ledger;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;

/** An entry as a message, with a body that follows from the entry so that damage shows. */
final class EntryMessages {
    private static final int BODY_LENGTH = 1024;

    private EntryMessages() {}

    static Message write(Session session, Entry entry) throws JMSException {
        Message message = session.createTextMessage(body(entry));
        message.setStringProperty("producer", entry.producer());
        message.setIntProperty("number", entry.number());
        return message;
    }

    static Entry read(Message message, String queue) throws JMSException {
        Entry entry = new Entry(message.getStringProperty("producer"), message.getIntProperty("number"), queue);
        assertEquals(body(entry), text(message));
        return entry;
    }

    private static String body(Entry entry) {
        return entry + " " + padded(entry.number(), BODY_LENGTH);
    }
}
