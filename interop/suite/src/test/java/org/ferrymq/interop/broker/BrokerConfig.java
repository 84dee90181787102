package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A configuration file to start a broker from. */
public interface BrokerConfig {
    String fileName();

    String render(Path dataDirectory);

    List<Connector> connectors();

    /** Further files in its directory, by name. */
    default Map<String, String> neighbours() {
        return Map.of();
    }

    /** Where Jolokia answers on loopback, or 0 for nowhere. */
    default int adminPort() {
        return 0;
    }

    /** What Artemis starts from in its place. */
    default BrokerConfig forArtemis() {
        return new ArtemisConfig(connectors(), true, "");
    }
}
