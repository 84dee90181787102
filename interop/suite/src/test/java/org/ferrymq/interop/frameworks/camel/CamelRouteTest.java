package org.ferrymq.interop.frameworks.camel;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.ProducerTemplate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One-way routes from queue to queue. */
class CamelRouteTest extends CamelTest {
    @Test
    void aRouteForwardsBodiesAndHeadersInOrder() throws Exception {
        ProducerTemplate template = startRoutes(routes -> routes.from(endpoint(queue))
            .transform().simple("routed ${body}")
            .to(endpoint(queue("output"))));

        numbered(10).forEach(text -> template.sendBodyAndHeader(endpoint(queue), text, "origin", text));

        MessageConsumer output = connect().consumer(queue("output"));
        for (String text : numbered(10)) {
            Message message = receive(output);
            assertEquals("routed " + text, text(message));
            assertEquals(text, message.getStringProperty("origin"));
        }
        assertNothingMore(output, queue("output"));
    }

    /** Camel's own transaction manager connects anew for each message, so only the broker can count the deliveries. */
    @ParameterizedTest(name = "with a transaction manager: {0}")
    @ValueSource(booleans = {true, false})
    void aTransactedRouteThatKeepsFailingSendsNothingAndDeadLetters(boolean managed) throws Exception {
        List<Integer> deliveryCounts = new CopyOnWriteArrayList<>();
        Session session = connect().session();
        String marker = queue.getPhysicalName();
        sendWith(session, queue, "poison", "marker", marker);

        startRoutes(routes -> routes.from(endpoint(queue) + "?transacted=true&lazyCreateTransactionManager=" + managed)
            .to(endpoint(queue("output")))
            .filter(routes.body().isEqualTo("poison"))
            .process(exchange -> deliveryCounts.add(exchange.getIn().getHeader("JMSXDeliveryCount", Integer.class)))
            .throwException(IllegalStateException.class, "the route refuses the message"),
            "jms.redeliveryPolicy.maximumRedeliveries=2",
            "jms.redeliveryPolicy.initialRedeliveryDelay=0",
            "jms.redeliveryPolicy.redeliveryDelay=0");

        assertEquals("poison",
            receiveText(session.createConsumer(session.createQueue("ActiveMQ.DLQ"), "marker = '" + marker + "'")));
        assertEquals(List.of(1, 2, 3), deliveryCounts);
        send(session, queue, "healthy");
        assertQueueHolds(queue("output"), List.of("healthy"));
    }
}
