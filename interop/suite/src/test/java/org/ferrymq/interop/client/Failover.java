package org.ferrymq.interop.client;

import java.net.Socket;
import org.apache.activemq.ActiveMQConnection;
import org.ferrymq.interop.support.Await;

/** Makes a failover: connection lose its socket while the broker stays up. */
public final class Failover {
    private Failover() {}

    public static String url(String brokerUrl) {
        return "failover:(" + brokerUrl + ")";
    }

    /** Closes the socket without a goodbye, and waits until the client has replayed its state on a new one. */
    public static void reconnect(ActiveMQConnection connection) throws Exception {
        Socket broken = socket(connection);
        broken.close();
        Await.until("the client has reconnected", () -> {
            Socket current = socket(connection);
            return current != null && current != broken;
        });
    }

    private static Socket socket(ActiveMQConnection connection) {
        return connection.getTransport().narrow(Socket.class);
    }
}
