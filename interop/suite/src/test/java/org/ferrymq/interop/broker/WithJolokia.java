package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;

/** Opens FerryMQ's admin port, or gives ActiveMQ its MBeans and Jolokia's own agent. */
public record WithJolokia(BrokerConfig inner, int adminPort) implements BrokerConfig {
    public static final String USER = "admin";
    public static final String PASSWORD = "only-for-tests";

    @Override
    public String fileName() {
        return inner.fileName();
    }

    @Override
    public String render(Path dataDirectory) {
        return inner.render(dataDirectory).replace("<jmx-management-enabled>false", "<jmx-management-enabled>true");
    }

    @Override
    public List<Connector> connectors() {
        return inner.connectors();
    }

    @Override
    public BrokerConfig forArtemis() {
        return new WithJolokia(inner.forArtemis(), adminPort);
    }
}
