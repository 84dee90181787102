package org.ferrymq.interop.stomp;

import static org.ferrymq.interop.stomp.StompClient.expect;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StompConnectionTest extends StompTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "stomp | CONNECT | host:a | 1.0",
        "stomp | CONNECT | accept-version:1.0,1.1 | 1.1",
        "nio | STOMP | accept-version:1.1,1.2,2.0 | 1.2"})
    void theHighestCommonVersionIsSpoken(String connector, String command, String header, String version)
            throws Exception {
        StompClient client = open(connector);
        client.write(command, new byte[0], header, "client-id:" + queue.getPhysicalName());
        Frame connected = expect("CONNECTED", client.read());
        assertEquals(version, connected.header("version"));
        assertEquals(queue.getPhysicalName(), connected.header("session"));

        client.send(queuePath, "hello");
        client.subscribe(queuePath);
        assertEquals("hello", client.receive().text());
    }

    @Test
    void disconnectIsAnsweredAndThenTheSocketCloses() throws Exception {
        StompClient client = stomp();
        client.request("DISCONNECT");
        assertEquals("", client.readToEnd().replaceAll("RECEIPT\nreceipt-id:1\n\n\0", "").strip());
    }

    @Test
    void aClientIdBelongsToOneConnection() throws Exception {
        stomp("client-id:" + queue.getPhysicalName());
        StompClient second = open("stomp");
        second.write("CONNECT", new byte[0], "client-id:" + queue.getPhysicalName());
        assertTrue(expect("ERROR", second.read()).header("message").contains(queue.getPhysicalName()));
    }

    @Test
    void theBrokerSendsHeartBeats() throws Exception {
        StompClient client = open("stomp");
        client.write("CONNECT", new byte[0], "accept-version:1.2", "heart-beat:0,200");
        assertEquals("200,0", client.read().header("heart-beat"));
        for (int count = 0; count < 4; count++) {
            assertEquals('\n', client.readByte());
        }
    }

    @Test
    void aClientThatMissesItsHeartBeatsLosesItsMessages() throws Exception {
        stomp().send(queuePath, "taken");
        StompClient silent = stomp("heart-beat:1000,0");
        silent.subscribe(queuePath, "ack:client");
        assertEquals("taken", silent.receive().text());
        silent.readToEnd();
        assertQueueHolds(queue, List.of("taken"));
    }

    @Test
    void aSocketThatNeverConnectsIsClosed() throws Exception {
        assertTrue(open("strict").readToEnd().matches("(?s)(ERROR.*connectAttemptTimeout.*)?"));
    }

    @ParameterizedTest
    @ValueSource(strings = {
        "SEND\ndestination:/queue/a\ncontent-length:1001\n\n",
        "SEND\ndestination:/queue/a\ncontent-length:-1\n\n",
        "SEND\ndestination:/queue/a\ncontent-length:1\n\nab",
        "FETCH\n\n\0"})
    void aMalformedOrOversizedFrameGetsAnErrorAndAClose(String frame) throws Exception {
        StompClient client = stompAt("strict", "1.2");
        client.send(queuePath, "confirmed");
        client.writeRaw(frame);
        assertTrue(client.readToEnd().strip().startsWith("ERROR\n"));
        assertQueueHolds(queue, List.of("confirmed"));
    }

    @Test
    void aRefusedFrameLeavesTheConnectionOpen() throws Exception {
        StompClient client = stomp();
        assertTrue(client.refused("SEND").toLowerCase().contains("destination"));
        assertTrue(client.refused("COMMIT", "transaction:unheard-of").contains("unheard-of"));
        assertTrue(client.refused("SUBSCRIBE", "destination:" + queuePath).contains("id"));
        client.send(queuePath, "still here");
        assertQueueHolds(queue, List.of("still here"));
    }

    @Test
    void confirmedSendsAndDurableSubscriptionsSurviveAKill() throws Exception {
        Broker own = startBroker(new XmlConfig().connector("stomp", "stomp"));
        StompClient before = stomp("client-id:me");
        before.subscribe(topicPath, "activemq.subscriptionName:kept", "ack:client");
        before.send(queuePath, "plain", "persistent:true", "colour:r\\ced");
        before.send(queuePath, "transient");
        before.request("BEGIN", "transaction:t");
        before.send(queuePath, "committed", "persistent:true", "transaction:t");
        before.request("COMMIT", "transaction:t");
        before.send(topicPath, "published", "persistent:true");
        own.crash();
        own.start();

        StompClient after = stomp("client-id:me");
        after.subscribe(topicPath, "activemq.subscriptionName:kept");
        assertEquals("published", after.receive().text());
        StompClient consumer = stomp();
        consumer.subscribe(queuePath);
        assertEquals("r\\ced", consumer.receive().header("colour"));
        consumer.send(queuePath, "new");
        assertEquals(List.of("committed", "new"), consumer.receiveTexts(2));
    }
}
