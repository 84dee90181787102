package org.ferrymq.interop.frameworks.spring;

import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.AfterEach;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jms.config.JmsListenerEndpointRegistry;
import org.springframework.jms.listener.DefaultMessageListenerContainer;

/** The base of the tests that run a Spring Boot application, which the ActiveMQ starter configures. */
abstract class SpringTest extends JmsTest {
    private final List<ConfigurableApplicationContext> applications = new ArrayList<>();

    /** An application with no beans of its own. */
    @EnableAutoConfiguration
    static class Application {}

    @AfterEach
    void closeApplications() {
        applications.forEach(ConfigurableApplicationContext::close);
    }

    /** Starts an application with this bean, which names its destinations ${test.input} and ${test.output}. */
    protected ConfigurableApplicationContext run(Class<?> bean, String... properties) throws Exception {
        String url = broker().url();
        ConfigurableApplicationContext application = new SpringApplicationBuilder(Application.class, bean)
            .bannerMode(Banner.Mode.OFF)
            .registerShutdownHook(false)
            .initializers(context -> {
                // The starter stands back for an application's own factory.
                if (!(PROVIDER instanceof ClassicProvider)) {
                    context.getBeanFactory().registerSingleton("connectionFactory", PROVIDER.factory(url));
                }
            })
            .properties(
                "spring.activemq.broker-url=" + url,
                // By default a template waits for ever.
                "spring.jms.template.receive-timeout=" + Await.PATIENCE,
                "test.input=" + queue.getQueueName(),
                "test.output=" + queue("output").getQueueName())
            .properties(properties)
            .run();
        applications.add(application);
        return application;
    }

    /** Waits until each listener has a consumer at the broker. */
    protected static void awaitListeners(ConfigurableApplicationContext application) throws Exception {
        JmsListenerEndpointRegistry registry = application.getBean(JmsListenerEndpointRegistry.class);
        Await.until("the listeners have subscribed", () -> registry.getListenerContainers().stream()
            .allMatch(each -> ((DefaultMessageListenerContainer) each).isRegisteredWithDestination()));
    }
}
