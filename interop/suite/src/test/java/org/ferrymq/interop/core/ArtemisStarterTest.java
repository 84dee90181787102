package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Message;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.messaging.handler.annotation.SendTo;

/** A Spring Boot application that only the Artemis starter's properties point at the broker. */
class ArtemisStarterTest extends CoreTest {
    @EnableAutoConfiguration(excludeName = "org.springframework.boot.activemq.autoconfigure.ActiveMQAutoConfiguration")
    static class Application {
        private final AtomicInteger attempts = new AtomicInteger();

        @JmsListener(destination = "${test.input}")
        @SendTo("${test.output}")
        String shout(String request) {
            if (attempts.getAndIncrement() == 0) {
                throw new IllegalStateException("the first attempt fails, and is rolled back");
            }
            return request + "!";
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aListenerAnswersATemplate(boolean isPooled) throws Exception {
        try (ConfigurableApplicationContext application = new SpringApplicationBuilder(Application.class)
                .bannerMode(Banner.Mode.OFF)
                .properties("spring.artemis.broker-url=" + broker().url(), "spring.artemis.pool.enabled=" + isPooled,
                    "spring.jms.template.receive-timeout=" + Await.PATIENCE,
                    "test.input=" + name(), "test.output=" + name() + "-out")
                .run()) {
            JmsTemplate template = application.getBean(JmsTemplate.class);
            template.convertAndSend(name(), "hello");
            assertEquals("hello!", template.receiveAndConvert(name() + "-out"));
            Message reply = template.sendAndReceive(name(), session -> session.createTextMessage("again"));
            assertEquals("again!", text(reply));
        }
    }
}
