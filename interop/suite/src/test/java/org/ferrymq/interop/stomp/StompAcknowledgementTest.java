package org.ferrymq.interop.stomp;

import static org.ferrymq.interop.stomp.StompClient.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StompAcknowledgementTest extends StompTest {
    @ParameterizedTest
    @CsvSource({
        "1.0, client, c", "1.1, client, c", "1.2, client, c",
        "1.0, client-individual, a c", "1.1, client-individual, a c", "1.2, client-individual, a c"})
    void whatIsNotAcknowledgedComesAgain(String version, String mode, String left) throws Exception {
        StompClient client = stompAt("stomp", version);
        client.sendEach(queuePath, "a", "b", "c");
        client.subscribe(queuePath, "ack:" + mode);
        assertNull(client.receive().header("redelivered"));
        Frame second = client.receive();
        client.receive();
        client.request("ACK", naming(second));
        client.request("DISCONNECT");
        assertQueueHolds(queue, List.of(left.split(" ")));
    }

    @Test
    void autoNeedsNoAcknowledgement() throws Exception {
        StompClient client = stomp();
        client.sendEach(queuePath, "a", "b");
        client.subscribe(queuePath);
        assertEquals(List.of("a", "b"), client.receiveTexts(2));
        client.request("UNSUBSCRIBE", "id:s");
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aMessageThatComesAgainSaysSo() throws Exception {
        StompClient client = stomp();
        client.send(queuePath, "a");
        client.subscribe(queuePath, "ack:client");
        String id = client.receive().header("message-id");
        client.request("UNSUBSCRIBE", "id:s");
        client.subscribe(queuePath);
        Frame again = client.receive();
        assertEquals(List.of(id, "true"), List.of(again.header("message-id"), again.header("redelivered")));
    }

    @Test
    void aSecondAcknowledgementIsAnError() throws Exception {
        StompClient client = stomp();
        client.send(queuePath, "a");
        client.subscribe(queuePath, "ack:client-individual");
        Frame message = client.receive();
        client.request("ACK", naming(message));
        assertTrue(client.refused("ACK", naming(message)).contains("message"));
    }

    @Test
    void thePrefetchLeavesTheRestToOthers() throws Exception {
        StompClient client = stomp();
        client.sendEach(queuePath, "a", "b", "c");
        client.subscribe(queuePath, "ack:client", "activemq.prefetchSize:1");
        client.request("ACK", naming(client.receive()));
        assertEquals("b", client.receive().text());
        assertQueueHolds(queue, List.of("c"));
    }

    @Test
    void aRejectedMessageIsADeadLetter() throws Exception {
        StompClient client = stomp();
        client.send(queuePath, "poison", "persistent:true", "origin:" + queuePath);
        client.subscribe(queuePath, "ack:client-individual");
        client.request("NACK", naming(client.receive()));

        StompClient undertaker = stomp();
        undertaker.subscribe("/queue/ActiveMQ.DLQ", "selector:origin = '" + queuePath + "'");
        Frame dead = undertaker.receive();
        assertEquals(List.of("poison", "/queue/ActiveMQ.DLQ", queuePath),
            List.of(dead.text(), dead.header("destination"), dead.header("original-destination")));
    }

    @Test
    void onlyCommittedSendsArrive() throws Exception {
        StompClient client = stomp();
        for (String name : List.of("aborted", "committed", "abandoned")) {
            client.request("BEGIN", "transaction:" + name);
            client.send(queuePath, name, "transaction:" + name);
        }
        client.request("ABORT", "transaction:aborted");
        client.request("COMMIT", "transaction:committed");
        client.request("DISCONNECT");
        assertQueueHolds(queue, List.of("committed"));
    }

    @Test
    void anAbortedAcknowledgementCanBeGivenAgain() throws Exception {
        StompClient client = stomp();
        client.sendEach(queuePath, "a", "b");
        client.subscribe(queuePath, "ack:client");
        Frame first = client.receive();
        Frame second = client.receive();
        client.request("BEGIN", "transaction:t");
        client.request("ACK", with("transaction:t", naming(second)));
        client.request("ABORT", "transaction:t");
        client.request("BEGIN", "transaction:t");
        client.request("ACK", with("transaction:t", naming(first)));
        client.request("COMMIT", "transaction:t");
        client.request("DISCONNECT");
        assertQueueHolds(queue, List.of("b"));
    }

    /** Classic commits the rest. */
    @Test
    @FerryMqOnly
    void aTransactionWithARefusedSendCannotCommit() throws Exception {
        StompClient client = stomp();
        client.request("BEGIN", "transaction:t");
        client.send(queuePath, "half", "transaction:t");
        client.refused("SEND", "transaction:t");
        assertTrue(client.refused("COMMIT", "transaction:t").contains("rolled back"));
        assertQueueHolds(queue, List.of());
    }

    private static String[] naming(Frame message) {
        if (message.header("ack") != null) {
            return new String[] {"id:" + message.header("ack")};
        }
        return new String[] {"message-id:" + message.header("message-id"), "subscription:s"};
    }
}
