package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ConnectionId;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.RemoveInfo;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** ActiveMQ.Advisory.Connection. */
class ConnectionAdvisoryTest extends AdvisoryTest {
    private static final String[] CREDENTIALS = {"jms.userName=alice", "jms.password=secret"};

    @Test
    void aNewConnectionIsAnnouncedWithoutItsPassword() throws Exception {
        Listener listener = listen("Connection");

        Client client = connectWithClientId(CREDENTIALS);

        assertDescribes(client, listener.nextAbout(idOf(client)));
        listener.assertNothingMoreAbout(idOf(client));
    }

    @ParameterizedTest(name = "closed cleanly: {0}")
    @ValueSource(booleans = {true, false})
    void theEndOfAConnectionIsAnnouncedOnce(boolean cleanly) throws Exception {
        Listener listener = listen("Connection");
        Client client = connect();
        ConnectionId id = idOf(client);
        listener.nextAbout(id).data(ConnectionInfo.class);

        if (cleanly) {
            client.close();
        } else {
            breakSocket(client);
        }

        Advisory ended = listener.nextAbout(id);
        assertTrue(ended.data(RemoveInfo.class).isConnectionRemove());
        assertEquals(Map.of(), ended.details());
        listener.assertNothingMoreAbout(id);
    }

    @Test
    void aNewListenerAloneIsToldOfTheOpenConnections() throws Exception {
        Client closed = connect();
        ConnectionId closedId = idOf(closed);
        Client open = connectWithClientId(CREDENTIALS);
        Listener earlier = listen("Connection");
        earlier.nextAbout(idOf(open));
        closed.close();

        assertDescribes(open, listen("Connection").nextAbout(idOf(open)));

        listen("Connection").assertNothingMoreAbout(closedId);
        earlier.assertNothingMoreAbout(idOf(open));
    }

    @Test
    void aListenerIsToldOfItsOwnConnection() throws Exception {
        Client client = connect();

        Advisory own = new Listener(client, advisoryTopic("Connection"), null).nextAbout(idOf(client));

        assertEquals(client.connection().getClientID(), own.data(ConnectionInfo.class).getClientId());
    }

    @Test
    void aRefusedConnectionIsNotAnnounced() throws Exception {
        Client holder = connectWithClientId();
        String clientId = holder.connection().getClientID();
        Listener listener = listen("Connection");
        listener.nextAbout(idOf(holder));

        assertFalse(canConnectTo(broker().url(), "jms.clientID=" + clientId));

        assertEquals(List.of(), listener.drain().stream()
            .filter(each -> each.message().getDataStructure() instanceof ConnectionInfo info
                && clientId.equals(info.getClientId()))
            .toList());
    }

    private static void assertDescribes(Client client, Advisory advisory) throws Exception {
        ConnectionInfo info = advisory.data(ConnectionInfo.class);
        assertEquals(client.connection().getClientID(), info.getClientId());
        assertEquals("alice", info.getUserName());
        assertEquals("", info.getPassword());
        assertEquals("tcp://127.0.0.1:" + client.socket().getLocalPort(), info.getClientIp());
        assertEquals(Map.of(), advisory.details());
    }
}
