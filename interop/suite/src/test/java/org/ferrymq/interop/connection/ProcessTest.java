package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** What a script that starts and stops the broker can rely on. */
@FerryMqOnly
class ProcessTest extends InteropTest {
    @Test
    void everyConnectorIsAnnouncedBeforeTheBrokerIsReady() throws Exception {
        Broker broker = startBroker(new XmlConfig().connector("second", "tcp"));

        List<String> lines = broker.process().output().lines().takeWhile(line -> !line.endsWith("is ready")).toList();

        for (String connector : List.of("openwire", "second")) {
            String announcement = "listening on " + broker.connector(connector).url();
            assertEquals(1, lines.stream().filter(line -> line.contains(announcement)).count(), broker::logTail);
        }
    }

    @Test
    void sigtermStopsItCleanlyWhileClientsAreConnected() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        connect().consumer(queue);
        send(connect().session(), queue, "in flight");

        assertEquals(0, broker.stop(), broker::logTail);
    }
}
