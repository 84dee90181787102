package org.ferrymq.interop.transports;

import jakarta.jms.JMSException;
import jakarta.jms.XAConnection;
import javax.transaction.xa.XAException;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.XATransactionId;
import org.ferrymq.interop.client.Client;

/** Provokes refusals and prints them. It has a JVM of its own, whose options decide what XStream may rebuild. */
public final class HttpErrorProbe {
    private HttpErrorProbe() {}

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0];
        try (Client client = Client.open(url, "jms.clientID=taken")) {
            try {
                client.requestConsumer(new ActiveMQQueue("probed"), "size >");
            } catch (JMSException refused) {
                System.out.println("selector: " + refused.getClass().getSimpleName());
            }
            try {
                Client.open(url, "jms.clientID=taken");
            } catch (JMSException refused) {
                System.out.println("client id: " + refused.getClass().getSimpleName());
                System.out.println("names it: " + refused.getMessage().contains("taken"));
            }
        }
        XATransactionId unknown = new XATransactionId();
        unknown.setGlobalTransactionId(new byte[] {1});
        unknown.setBranchQualifier(new byte[] {2});
        try (XAConnection connection = new ActiveMQXAConnectionFactory(url).createXAConnection()) {
            connection.createXASession().getXAResource().commit(unknown, false);
        } catch (XAException refused) {
            System.out.println("xa: " + refused.errorCode);
        }
    }
}
