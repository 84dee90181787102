package org.ferrymq.interop.jolokia;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.management.ObjectName;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.NotOnClassic;
import org.jolokia.json.parser.JSONParser;
import org.junit.jupiter.api.Test;

@NotOnClassic
class ArtemisBeansTest extends JolokiaTest {
    private static final String BROKER = "org.apache.activemq.artemis:broker=\"interop\"";

    @Override
    String basePath() {
        return "/console/jolokia";
    }

    private static String addressBean(Queue named) throws Exception {
        return BROKER + ",component=addresses,address=" + ObjectName.quote(named.getQueueName());
    }

    private static String bean(Queue named) throws Exception {
        return addressBean(named) + ",subcomponent=queues,routing-type=\"anycast\",queue="
            + ObjectName.quote(named.getQueueName());
    }

    private void create(Queue named) throws Exception {
        exec(BROKER, "createAddress(" + S + "," + S + ")", named.getQueueName(), "ANYCAST");
        exec(BROKER, "createQueue(" + S + ",boolean)",
            "{\"name\":\"" + named.getQueueName() + "\",\"routing-type\":\"ANYCAST\"}", false);
    }

    @Test
    void kedaAndDatadogGetTheirValues() throws Exception {
        Client client = connect();
        sendAll(client.session(), queue, numbered(4));
        receive(client.individualSession().createConsumer(queue)).acknowledge();
        assertAttributes(bean(queue), "MessageCount=3 ConsumerCount=1 MaxConsumers=-1 MessagesAdded=4 "
            + "MessagesExpired=0 MessagesAcknowledged=1 MessagesKilled=0 DeliveringCount=3 RoutingType=ANYCAST");
        assertAttributes(addressBean(queue),
            "NumberOfPages=0 NumberOfMessages=3 RoutedMessageCount=4 UnRoutedMessageCount=0 QueueCount=1");
        Object reply = http("/console/jolokia/read/" + bean(queue).replace("\"", "%22") + "/MessageCount", null);
        assertEquals(List.of(200L, 3L), List.of(at(reply, "status"), at(reply, "value")));
        assertAttributes(BROKER, "Name=interop Active=true ReplicaSync=false Backup=false PersistenceEnabled=true");
        assertLists(BROKER, "AddressMemoryUsage AddressMemoryUsagePercentage MaxDiskUsage DiskStoreUsage "
            + "ConnectionCount TotalConnectionCount TotalMessageCount TotalMessagesAdded TotalMessagesAcknowledged "
            + "TotalConsumerCount NodeID Uptime QueueNames QueueCount", "listNetworkTopology() listQueues(S,int,int) "
            + "closeConnectionWithID(S) closeSessionWithID(S,S) closeConsumerWithID(S,S) listPreparedTransactions()");
        assertLists(addressBean(queue), "AddressSize NumberOfBytesPerPage",
            "sendMessage(java.util.Map,int,S,boolean,S,S)");
        assertLists(bean(queue), "ID Paused", "pause() pause(boolean) retryMessages() retryMessage(long) "
            + "removeMessage(long) removeMessages(int,S) moveMessages(int,S,S,boolean,int)");
        String acceptor = BROKER + ",component=acceptors,name=\"" + broker().connectors().get(0).name() + "\"";
        assertEquals(String.valueOf(broker().connectors().get(0).port()), at(read(acceptor, "Parameters"), "port"));
    }

    @Test
    void theConsoleFindsTheBrokerAndWorksOnAQueue() throws Exception {
        assertEquals(Set.of(new ObjectName(BROKER)), search("org.apache.activemq.artemis:broker=*"));
        Queue other = queue("other, with *");
        String own = bean(queue);
        create(queue);
        create(other);
        exec(own, "sendMessage(java.util.Map,int," + S + ",boolean," + S + "," + S + ",boolean)",
            Map.of("colour", "red"), 3, "first", true, "", "", true);
        Object message = at(exec(own, "browse(int,int," + S + ")", 1, 10, ""), 0);
        assertEquals(List.of("first", "red", true), List.of(
            at(message, "text"), at(message, "StringProperties", "colour"), at(message, "durable")));
        String filter = "{\"field\":\"name\",\"operation\":\"EQUALS\",\"value\":\"" + queue.getQueueName() + "\"}";
        Object page = new JSONParser().parse((String) exec(BROKER, "listQueues(" + S + ",int,int)", filter, 1, 10));
        assertEquals("1", at(page, "data", 0, "messageCount"));
        assertEquals(true, exec(own, "copyMessage", at(message, "messageID"), other.getQueueName()));
        assertEquals(true, exec(own, "removeMessage", at(message, "messageID")));
        assertEquals(List.of(0L, 1L), List.of(exec(own, "countMessages()"), read(bean(other), "MessageCount")));
        assertEquals(1L, exec(bean(other), "removeAllMessages"));
        assertTrue(((List<?>) exec(BROKER, "getQueueNames(" + S + ")", "ANYCAST")).contains(other.getQueueName()));
        exec(BROKER, "destroyQueue(" + S + ")", other.getQueueName());
        assertFails(404, "javax.management.InstanceNotFoundException", () -> read(bean(other), "MessageCount"));
    }

    @Test
    void messagesAreMovedRemovedAndRetriedByFilter() throws Exception {
        Queue other = queue("other");
        String own = bean(queue);
        create(other);
        Session session = connect().session();
        for (int number = 0; number < 6; number++) {
            sendWith(session, queue, "m" + number, "n", number);
        }
        assertEquals(2L, exec(own, "removeMessages(" + S + ")", "n > 3"));
        assertEquals(1L, exec(own, "moveMessages(int," + S + "," + S + ",boolean,int)",
            100, "n > 1", other.getQueueName(), false, 1));
        assertEquals(3L, exec(own, "moveMessages(" + S + "," + S + ")", "", other.getQueueName()));
        exec(own, "pause()");
        MessageConsumer consumer = session.createConsumer(queue);
        assertEquals(4L, exec(bean(other), "retryMessages()"));
        assertAttributes(own, "Paused=true MessageCount=4 DeliveringCount=0 ConsumerCount=1");
        exec(own, "resume");
        assertEquals("m2", receiveText(consumer));
    }
}
