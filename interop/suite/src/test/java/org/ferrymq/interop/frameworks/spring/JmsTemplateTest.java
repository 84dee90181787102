package org.ferrymq.interop.frameworks.spring;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.util.ClassUtils;

/** The JmsTemplate that Spring Boot configures, which opens a consumer for each receive on a cached session. */
class JmsTemplateTest extends SpringTest {
    private JmsTemplate template;
    private String queueName;

    @BeforeEach
    void startApplication() throws Exception {
        template = run(Application.class).getBean(JmsTemplate.class);
        queueName = queue.getQueueName();
    }

    @Test
    void itSendsToTheBrokerUnderTest() throws Exception {
        assertFalse(ClassUtils.isPresent("org.apache.activemq.broker.BrokerService", null), "a broker can be embedded");

        numbered(3).forEach(text -> template.convertAndSend(queueName, text));

        assertQueueHolds(queue, numbered(3));
    }

    @Test
    void convertedBodiesComeBackInOrder() throws Exception {
        Map<String, Object> order = Map.of("item", "rope", "metres", 30);
        byte[] bytes = {0, 1, -1};
        template.convertAndSend(queueName, "text");
        template.convertAndSend(queueName, order);
        template.convertAndSend(queueName, bytes);

        assertEquals("text", template.receiveAndConvert(queueName));
        assertEquals(order, template.receiveAndConvert(queueName));
        assertArrayEquals(bytes, (byte[]) template.receiveAndConvert(queueName));
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aSelectedReceiveLeavesTheOtherMessages() throws Exception {
        Session session = connect().session();
        for (String colour : List.of("red", "green", "blue")) {
            sendWith(session, queue, colour, "colour", colour);
        }

        assertEquals("green", text(template.receiveSelected(queueName, "colour = 'green'")));

        assertQueueHolds(queue, List.of("red", "blue"));
    }

    @Test
    void browsingConsumesNothing() throws Exception {
        sendAll(connect().session(), queue, numbered(5));

        List<String> seen = template.browse(queueName, (session, browser) -> {
            List<String> texts = new ArrayList<>();
            for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements(); ) {
                texts.add(text((Message) messages.nextElement()));
            }
            return texts;
        });

        assertEquals(numbered(5), seen);
        assertQueueHolds(queue, numbered(5));
    }
}
