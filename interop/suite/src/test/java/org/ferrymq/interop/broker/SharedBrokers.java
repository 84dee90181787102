package org.ferrymq.interop.broker;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Brokers that start on first use and end with the JVM. */
public final class SharedBrokers {
    private static final Map<String, Broker> RUNNING = new HashMap<>();
    private static int starts;

    private SharedBrokers() {}

    /** A broker that died is replaced, so that only the test which brought it down fails. */
    public static synchronized Broker get(String name, Supplier<BrokerConfig> config) throws Exception {
        Broker broker = RUNNING.get(name);
        if (broker == null || broker.hasDied()) {
            starts++;
            broker = new Broker("shared-" + name + "-" + starts, config.get(), List.of());
            broker.start();
            RUNNING.put(name, broker);
        }
        return broker;
    }
}
