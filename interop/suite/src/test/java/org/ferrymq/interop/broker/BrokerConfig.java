package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;

/** A configuration file to start a broker from. */
public interface BrokerConfig {
    String fileName();

    String render(Path dataDirectory);

    List<Connector> connectors();

    /** What Artemis starts from in its place. */
    default BrokerConfig forArtemis() {
        return new ArtemisConfig(connectors(), true, "");
    }
}
