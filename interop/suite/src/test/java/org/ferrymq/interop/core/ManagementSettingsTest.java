package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.List;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientRequestor;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

class ManagementSettingsTest extends CoreTest {
    private record BrokerXml(List<Connector> connectors) implements BrokerConfig {
        @Override
        public BrokerConfig forArtemis() {
            return this;
        }

        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public String render(Path dataDirectory) {
            return """
                <configuration xmlns="urn:activemq">
                  <core xmlns="urn:activemq:core">
                    <security-enabled>false</security-enabled>
                    <management-address>operations</management-address>
                    <max-disk-usage>99</max-disk-usage>
                    <acceptors><acceptor name="core">%s</acceptor></acceptors>
                  </core>
                </configuration>
                """.formatted(connectors.get(0).url());
        }
    }

    @Test
    void theAddressAndTheDisksLimitAreThoseOfTheFile() throws Exception {
        startBroker(new BrokerXml(List.of(PROVIDER.connector())));
        ClientSession session = session();
        ClientRequestor requestor = new ClientRequestor(session, "operations");
        ClientMessage request = session.createMessage(false);
        ManagementHelper.putAttribute(request, "broker", "MaxDiskUsage");
        assertEquals(99L, ManagementHelper.getResult(requestor.request(request, PATIENCE)));
        ManagementHelper.putAttribute(request, "broker", "DiskStoreUsage");
        // Artemis measures it only now and then.
        Await.until("it is a share", () -> ManagementHelper.getResult(requestor.request(request, PATIENCE))
            instanceof Double share && share > 0 && share <= 1);
    }
}
