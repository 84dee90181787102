package org.ferrymq.interop.broker;

import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;

/** Runs Artemis from a broker.xml. It uses reflection because the broker's jars are not on the tests' classpath. */
public final class ArtemisMain {
    private ArtemisMain() {}

    public static void main(String[] arguments) throws Exception {
        Class<?> type = Class.forName("org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ");
        Object broker = type.getConstructor().newInstance();
        type.getMethod("setConfigResourcePath", String.class).invoke(broker, Path.of(arguments[0]).toUri().toString());
        // This is what the jaas-security of a bootstrap.xml does.
        if (Files.exists(Path.of(arguments[0]).resolveSibling("login.config"))) {
            String security = "org.apache.activemq.artemis.spi.core.security.";
            Object manager = Class.forName(security + "ActiveMQJAASSecurityManager")
                .getConstructor(String.class).newInstance("activemq");
            type.getMethod("setSecurityManager", Class.forName(security + "ActiveMQSecurityManager"))
                .invoke(broker, manager);
        }
        type.getMethod("start").invoke(broker);
        Method stop = type.getMethod("stop");
        Runtime.getRuntime().addShutdownHook(new Thread(new FutureTask<>(() -> stop.invoke(broker))));
        System.out.println("Artemis is ready");
        Thread.currentThread().join();
    }
}
