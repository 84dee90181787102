package org.ferrymq.interop.frameworks.spring;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import jakarta.jms.Message;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.messaging.handler.annotation.SendTo;

/** A listener whose return value is the reply. */
class SpringRequestReplyTest extends SpringTest {
    static class Responder {
        @JmsListener(destination = "${test.input}")
        @SendTo("${test.output}")
        String respond(String request) {
            return "re: " + request;
        }
    }

    @ParameterizedTest(name = "pooled: {0}")
    @ValueSource(booleans = {false, true})
    @ClassicClientOnly
    void eachReplyComesBackOnATemporaryQueue(boolean pooled) throws Exception {
        JmsTemplate template = run(Responder.class, "spring.activemq.pool.enabled=" + pooled)
            .getBean(JmsTemplate.class);

        for (String text : numbered(20)) {
            Message reply = template.sendAndReceive(queue, session -> session.createTextMessage(text));

            assertEquals("re: " + text, text(reply));
            assertInstanceOf(TemporaryQueue.class, reply.getJMSDestination());
        }
    }

    @Test
    void aRequestWithoutAReplyAddressIsAnsweredWhereTheListenerSays() throws Exception {
        run(Responder.class);
        Session session = connect().session();
        Message request = session.createTextMessage("hello");

        session.createProducer(queue).send(request);

        Message reply = receive(session.createConsumer(queue("output")));
        assertEquals("re: hello", text(reply));
        assertEquals(request.getJMSMessageID(), reply.getJMSCorrelationID());
    }
}
