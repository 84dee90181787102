package org.ferrymq.bench.artemis;

import java.nio.file.Path;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.FileDeploymentManager;
import org.apache.activemq.artemis.core.config.impl.FileConfiguration;
import org.apache.activemq.artemis.core.io.aio.AIOSequentialFileFactory;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.server.JournalType;

/** Runs Artemis from a broker.xml. Arguments: the file, and the journal type that must be in effect. */
public final class ArtemisMain {
    private ArtemisMain() {
    }

    public static void main(String[] arguments) throws Exception {
        ActiveMQServer server = ActiveMQServers.newActiveMQServer(read(Path.of(arguments[0])));
        server.start();

        // Artemis falls back to NIO by itself, which would be measured under the wrong name.
        boolean usesLibaio =
                server.getStorageManager().getJournalSequentialFileFactory() instanceof AIOSequentialFileFactory;
        if (JournalType.valueOf(arguments[1]) == JournalType.ASYNCIO && !usesLibaio) {
            System.err.println("Artemis fell back from ASYNCIO to NIO: install libaio, and keep the target "
                    + "directory on a file system with direct I/O, or measure --broker artemis-nio");
            System.exit(1);
        }
        Thread.currentThread().join();
    }

    private static Configuration read(Path file) throws Exception {
        FileConfiguration configuration = new FileConfiguration();
        new FileDeploymentManager(file.toUri().toString()).addDeployable(configuration).readConfiguration();
        return configuration;
    }
}
