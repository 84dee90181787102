package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;
import org.ferrymq.interop.client.Provider;

/** A ferrymq.toml with a listener for the client under test, followed by the given tables. */
public final class TomlConfig implements BrokerConfig {
    private final Connector connector = Provider.underTest().connector();
    private final String tables;
    private String addressSettings = "";

    public TomlConfig(String tables) {
        this.tables = tables;
    }

    /** Gives the address-setting elements with which Artemis does what the tables say. */
    public TomlConfig onArtemis(String xml) {
        addressSettings = xml;
        return this;
    }

    @Override
    public BrokerConfig forArtemis() {
        return new ArtemisConfig(connectors(), true, addressSettings);
    }

    @Override
    public String fileName() {
        return "ferrymq.toml";
    }

    @Override
    public List<Connector> connectors() {
        return List.of(connector);
    }

    @Override
    public String render(Path dataDirectory) {
        return """
            name = "interop"

            [[listener]]
            uri = "%s"

            %s""".formatted(connector.brokerUri(), tables);
    }
}
