package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MapMessage;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** statisticsBrokerPlugin: ActiveMQ.Statistics.Broker and ActiveMQ.Statistics.Subscription. */
class BrokerStatisticsTest extends PluginTest {
    private Client client;
    private Statistics statistics;

    @BeforeEach
    void usePlugin() throws Exception {
        use(Chain.SELECTIVE);
        client = connectWithClientId();
        statistics = new Statistics(client.session());
    }

    @Test
    void theBrokerDescribesItself() throws Exception {
        Map<String, Object> entries = statistics.broker();

        Statistics.assertHas(Map.of("brokerName", XmlConfig.BROKER_NAME, "stomp", "", "ssl", "", "stomp+ssl", "",
            "brokerId", client.connection().getBrokerInfo().getBrokerId().toString(),
            "dataDirectory", broker().dataDirectory().toRealPath().toString()), entries);
        String port = broker().url().substring(broker().url().lastIndexOf(':'));
        assertTrue(((String) entries.get("openwire")).matches("tcp://.*" + port + "\\b.*"), entries::toString);
        Statistics.assertTypes(String.class, "vm", entries);
        Statistics.assertTypes(Long.class, "size enqueueCount dequeueCount dispatchCount expiredCount inflightCount"
            + " averageMessageSize messagesCached consumerCount producerCount"
            + " memoryUsage memoryLimit storeUsage storeLimit tempUsage tempLimit", entries);
        Statistics.assertTypes(Integer.class, "memoryPercentUsage storePercentUsage tempPercentUsage", entries);
        Statistics.assertTypes(Double.class, "averageEnqueueTime minEnqueueTime maxEnqueueTime", entries);
    }

    /** Advisories and the replies count as well, so the broker's totals are not exact. */
    @Test
    void aResetClearsTheBrokersTotalsButNotADestinations() throws Exception {
        Session session = client.transactedSession();
        sendAll(session, queue, numbered(100));
        session.commit();
        assertTrue((Long) statistics.broker().get("enqueueCount") >= 100);

        Map<String, Object> entries = statistics.broker("ActiveMQ.Statistics.Broker.Reset");

        assertTrue((Long) entries.get("enqueueCount") < 100, entries::toString);
        assertTrue((Long) entries.get("size") >= 100, entries::toString);
        Statistics.assertHas(Map.of("enqueueCount", 100L, "size", 100L), statistics.of(queue));
    }

    @Test
    void eachSubscriptionHasAReply() throws Exception {
        Session session = client.session();
        session.createConsumer(topic);
        MessageConsumer consumer =
            session.createConsumer(queueWith("consumer.prefetchSize=7&consumer.exclusive=true"), "colour IS NULL");
        sendAll(session, queue, numbered(3));
        awaitPrefetched(consumer, 3);
        receive(consumer);
        Await.until("the acknowledgement is counted", () -> statistics.of(queue).get("size").equals(2L));

        List<Map<String, Object>> own = new ArrayList<>();
        for (MapMessage reply : statistics.ask(new ActiveMQQueue("ActiveMQ.Statistics.Subscription"))) {
            if (queue.getPhysicalName().equals(reply.getString("destinationName"))) {
                own.add(Statistics.entries(reply));
            }
        }

        assertEquals(2, own.size());
        Map<String, Object> entries = own.get(0);
        Statistics.assertHas(Map.of("brokerName", XmlConfig.BROKER_NAME, "clientId", client.connection().getClientID(),
            "selector", "colour IS NULL", "prefetchSize", 7, "exclusive", true, "retroactive", false,
            "enqueueCounter", 3L, "dispatchedCounter", 3L, "dequeueCounter", 1L, "dispatchedQueueSize", 2L), entries);
        Statistics.assertTypes(String.class, "brokerId connectionId", entries);
        Statistics.assertTypes(Long.class, "sessionId", entries);
        Statistics.assertTypes(Integer.class, "maximumPendingMessageLimit", entries);
        Statistics.assertTypes(Boolean.class, "slowConsumer", entries);
        assertNull(own.get(1).get("selector"));
    }
}
