package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A broker.xml without persistence, the same for FerryMQ and Artemis. Each connector is an acceptor. */
public record CoreElements(List<Connector> connectors, String elements, Map<String, String> neighbours)
        implements BrokerConfig {
    @Override
    public String render(Path dataDirectory) {
        StringBuilder acceptors = new StringBuilder();
        connectors.forEach(each -> acceptors.append(ArtemisConfig.acceptor(each)));
        return """
            <configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
              <persistence-enabled>false</persistence-enabled><acceptors>%s</acceptors>%s
            </core></configuration>""".formatted(acceptors, elements);
    }

    @Override
    public String fileName() {
        return "broker.xml";
    }

    @Override
    public CoreElements forArtemis() {
        return this;
    }
}
