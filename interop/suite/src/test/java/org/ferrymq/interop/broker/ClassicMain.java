package org.ferrymq.interop.broker;

import java.net.URI;

/** Runs Classic from an activemq.xml. It uses reflection because the broker's jars are not on the tests' classpath. */
public final class ClassicMain {
    private ClassicMain() {}

    public static void main(String[] arguments) throws Exception {
        URI config = new URI("xbean", arguments[0], null);
        Object broker = Class.forName("org.apache.activemq.broker.BrokerFactory")
            .getMethod("createBroker", URI.class, boolean.class)
            .invoke(null, config, true);
        System.out.println("Classic is ready");
        broker.getClass().getMethod("waitUntilStopped").invoke(broker);
    }
}
