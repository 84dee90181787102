package org.ferrymq.interop.mqtt;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CrashTest extends MqttTest {
    private static final int BURST = 200;

    @Test
    void persistentSessionSurvivesAKill() throws Exception {
        Broker broker = ownBroker();
        device("s").persistent().connect().subscribe(own + "/+", 2).disconnect();
        Device publisher = device("p").connect();
        publisher.publish(own + "/a", "1", 1);
        publisher.publish(own + "/a", "2", 2);
        broker.crash();
        broker.start();

        Device returned = device("s").persistent().connect();
        assertEquals(own + "/a 1 qos=1", returned.next());
        assertEquals(own + "/a 2 qos=2", returned.next());
    }

    /** Classic has both only in memory. */
    @Test
    @FerryMqOnly
    void retainedMessagesAndWillsSurviveAKillAndAStop() throws Exception {
        Broker broker = ownBroker();
        device("s").persistent().connect().subscribe(own + "/will", 1).disconnect();
        device("p").will(own + "/will", "killed").connect().retain(own + "/kept", "x".repeat(5 << 20));
        broker.crash();
        broker.start();
        device("q").will(own + "/will", "stopped").connect();
        broker.restart();

        Device returned = device("s").persistent().connect();
        assertEquals("killed", returned.take().text());
        assertEquals("stopped", returned.take().text());
        assertEquals(5 << 20, returned.subscribe(own + "/kept", 1).take().text().length());
    }

    /** Classic has the packet ids of QoS 2 only in memory. */
    @ParameterizedTest
    @ValueSource(strings = {"", "$share/g/"})
    @FerryMqOnly
    void qos2IsExactlyOnceAndInOrderAcrossKillsInMidFlight(String share) throws Exception {
        Broker broker = ownBroker();
        Device subscriber = device("s").persistent().connect().subscribe(share + own, 2);
        Device publisher = device("p").persistent().connect();
        int sent = 0;
        int received = 0;
        for (int kill = 0; kill < 3; kill++) {
            for (int count = 0; count < BURST; count++) {
                publisher.start(own, Integer.toString(sent++), 2);
            }
            assertEquals(Integer.toString(received++), subscriber.take().text());
            broker.crash();
            broker.start();
            subscriber.reconnect();
            publisher.reconnect();
            while (received < sent) {
                assertEquals(Integer.toString(received++), subscriber.take().text());
            }
        }
        publisher.publish(own, "end", 2);
        assertEquals("end", subscriber.take().text());
    }
}
