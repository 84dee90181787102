package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** destinationsPlugin, on a broker without a store, so that only the plugin's file can bring a destination back. */
class DestinationsFileTest extends InteropTest {
    @Test
    void destinationsComeBackAfterARestart(@TempDir Path directory) throws Exception {
        Path file = Files.writeString(directory.resolve("destinations"), "queue://app.listed\ntopic://app.listed\n");
        Broker broker = startBroker(new XmlConfig().attribute("persistent", "false")
            .element("<plugins><statisticsBrokerPlugin/><destinationsPlugin location=\"" + file + "\"/></plugins>"));
        try (Client client = connect()) {
            send(client.session(), new ActiveMQQueue("app.used"), "lost");
            client.consumer(new ActiveMQTopic("app.used"));
        }

        broker.restart();

        Statistics statistics = new Statistics(connect().session());
        assertEquals(Set.of("queue://app.listed", "queue://app.used"), statistics.names(new ActiveMQQueue("app.>")));
        assertEquals(Set.of("topic://app.listed", "topic://app.used"), statistics.names(new ActiveMQTopic("app.>")));
        assertTrue(Files.readAllLines(file).contains("queue://app.used"));
    }
}
