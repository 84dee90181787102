package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.List;

/** A configuration file to start a broker from. */
public interface BrokerConfig {
    String fileName();

    String render(Path dataDirectory);

    List<Connector> connectors();
}
