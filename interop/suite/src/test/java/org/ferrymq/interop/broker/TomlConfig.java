package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;

/** A ferrymq.toml with one tcp:// listener, followed by the given tables. */
public final class TomlConfig implements BrokerConfig {
    private final Connector connector = Connector.onFreePort("openwire", "tcp");
    private final String tables;

    public TomlConfig(String tables) {
        this.tables = tables;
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
