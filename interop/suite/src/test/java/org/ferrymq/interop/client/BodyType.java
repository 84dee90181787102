package org.ferrymq.interop.client;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.TextMessage;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.command.ActiveMQBlobMessage;

/** Each kind of message: how to put a string into one, and how to check that it came through. */
public enum BodyType {
    PLAIN {
        @Override
        public Message create(Session session, String content) throws JMSException {
            return session.createMessage();
        }

        @Override
        public void assertCarries(String content, Message message) {
            Stream.of(TextMessage.class, BytesMessage.class, MapMessage.class, StreamMessage.class, ObjectMessage.class)
                .forEach(type -> assertFalse(type.isInstance(message), "it has become a " + type.getSimpleName()));
        }
    },
    TEXT {
        @Override
        public Message create(Session session, String content) throws JMSException {
            return session.createTextMessage(content);
        }

        @Override
        public void assertCarries(String content, Message message) throws JMSException {
            assertArrayEquals(utf8(content), utf8(assertInstanceOf(TextMessage.class, message).getText()));
        }
    },
    BYTES {
        @Override
        public Message create(Session session, String content) throws JMSException {
            BytesMessage message = session.createBytesMessage();
            if (content != null) {
                message.writeBytes(utf8(content));
            }
            return message;
        }

        @Override
        public void assertCarries(String content, Message message) throws JMSException {
            BytesMessage bytesMessage = assertInstanceOf(BytesMessage.class, message);
            byte[] body = new byte[(int) bytesMessage.getBodyLength()];
            bytesMessage.readBytes(body);
            assertArrayEquals(utf8(content == null ? "" : content), body);
        }
    },
    MAP {
        @Override
        public Message create(Session session, String content) throws JMSException {
            MapMessage message = session.createMapMessage();
            if (content != null) {
                message.setBytes("content", utf8(content));
            }
            return message;
        }

        @Override
        public void assertCarries(String content, Message message) throws JMSException {
            assertArrayEquals(utf8(content), assertInstanceOf(MapMessage.class, message).getBytes("content"));
        }
    },
    STREAM {
        @Override
        public Message create(Session session, String content) throws JMSException {
            StreamMessage message = session.createStreamMessage();
            message.writeObject(utf8(content));
            return message;
        }

        @Override
        public void assertCarries(String content, Message message) throws JMSException {
            assertArrayEquals(utf8(content), (byte[]) assertInstanceOf(StreamMessage.class, message).readObject());
        }
    },
    OBJECT {
        @Override
        public Message create(Session session, String content) throws JMSException {
            return session.createObjectMessage(content);
        }

        @Override
        public void assertCarries(String content, Message message) throws JMSException {
            assertArrayEquals(utf8(content), utf8((String) assertInstanceOf(ObjectMessage.class, message).getObject()));
        }
    },
    /** Only the URL travels, and nobody opens it. */
    BLOB {
        private static final String LOCATION = "file:/blobs/report.pdf";

        @Override
        public Message create(Session session, String content) throws Exception {
            ActiveMQBlobMessage message =
                (ActiveMQBlobMessage) ((ActiveMQSession) session).createBlobMessage(URI.create(LOCATION).toURL());
            message.setMimeType("application/pdf");
            return message;
        }

        @Override
        public void assertCarries(String content, Message message) {
            ActiveMQBlobMessage blob = assertInstanceOf(ActiveMQBlobMessage.class, message);
            assertEquals(LOCATION, blob.getRemoteBlobUrl());
            assertEquals("application/pdf", blob.getMimeType());
        }
    };

    /** The types that the client under test can make. */
    public static List<BodyType> available() {
        return Stream.of(values())
            .filter(type -> type != BLOB || Provider.underTest() instanceof ClassicProvider)
            .toList();
    }

    public abstract Message create(Session session, String content) throws Exception;

    public abstract void assertCarries(String content, Message message) throws JMSException;

    // Comparing bytes keeps a failure's report short when the body is megabytes long.
    private static byte[] utf8(String content) {
        return content == null ? null : content.getBytes(StandardCharsets.UTF_8);
    }
}
