package org.ferrymq.interop.frameworks.camel;

import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;

/** The base of the tests that run Camel routes over its JMS component. */
abstract class CamelTest extends InteropTest {
    private final CamelContext camel = new DefaultCamelContext();

    @AfterEach
    void stopCamel() {
        camel.stop();
    }

    /** Starts the routes, with the client's URL options, and returns a template that sends into them. */
    protected ProducerTemplate startRoutes(LambdaRouteBuilder routes, String... options) throws Exception {
        String query = options.length == 0 ? "" : "?" + String.join("&", options);
        camel.addComponent("jms", JmsComponent.jmsComponent(new ActiveMQConnectionFactory(broker().url() + query)));
        RouteBuilder.addRoutes(camel, routes);
        camel.start();
        ProducerTemplate template = camel.createProducerTemplate();
        camel.addService(template);
        return template;
    }

    protected static String endpoint(ActiveMQQueue queue) {
        return "jms:queue:" + queue.getPhysicalName();
    }
}
