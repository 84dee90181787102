package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.InvalidClientIDException;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.BrokerInfo;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Test;

/** Who the broker says it is, and who a client may say it is. */
class IdentityTest extends JmsTest {
    @Test
    @ClassicClientOnly
    void brokerAnnouncesItsConfiguredName() throws Exception {
        BrokerInfo info = brokerInfo();

        assertEquals(XmlConfig.BROKER_NAME, info.getBrokerName());
        assertFalse(info.getBrokerId().getValue().isEmpty());
    }

    @Test
    @FerryMqOnly
    @ClassicClientOnly
    void brokerIdSurvivesARestart() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        BrokerInfo before = brokerInfo();

        broker.restart();

        assertEquals(before.getBrokerId(), brokerInfo().getBrokerId());
    }

    @Test
    void aClientIdInUseIsRefusedUntilItsHolderCloses() throws Exception {
        String clientId = PROVIDER.clientId(queue.getQueueName());
        Client holder = connect(clientId);

        assertThrows(InvalidClientIDException.class, () -> connect(clientId));
        send(holder.session(), queue, "the holder is undisturbed");

        holder.close();
        assertEquals("the holder is undisturbed", receiveText(connect(clientId).consumer(queue)));
    }

    private BrokerInfo brokerInfo() throws Exception {
        ActiveMQConnection connection = connect().connection();
        Await.until("BrokerInfo arrives", () -> connection.getBrokerInfo() != null);
        return connection.getBrokerInfo();
    }
}
