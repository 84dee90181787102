package org.ferrymq.interop.mqtt;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PahoTest extends MqttTest {
    @ParameterizedTest
    @CsvSource({"3, mqtt", "4, mqtt", "3, auto", "4, auto", "4, ws", "4, virtual"})
    void deliveryHasTheLowerQos(int level, String connector) throws Exception {
        Device subscriber = device("s", connector).version(level).connect();
        Device publisher = device("p", connector).version(level).connect();
        for (int granted = 0; granted <= 2; granted++) {
            String name = own + "/" + granted;
            subscriber.subscribe(name, granted);
            for (int sent = 0; sent <= 2; sent++) {
                publisher.publish(name, "é🚢", sent);
                assertEquals(name + " é🚢 qos=" + Math.min(granted, sent), subscriber.next());
            }
        }
    }

    @Test
    void retainedMessageGreetsSubscribersUntilItIsCleared() throws Exception {
        Device publisher = device("p").connect();
        publisher.retain(own + "/a", "old");
        publisher.retain(own + "/a", "new");
        assertEquals(own + "/a new qos=1 retained", device("s").connect().subscribe(own + "/+", 1).next());

        publisher.retain(own + "/a", "");
        Device late = device("late").connect().subscribe(own + "/a", 1);
        publisher.publish(own + "/a", "live", 1);
        assertEquals(own + "/a live qos=1", late.next());
    }

    @Test
    void willIsPublishedOnlyWithoutADisconnect() throws Exception {
        Device watcher = device("w").connect().subscribe(own, 1);
        device("polite").will(own, "polite").connect().disconnect();
        device("rude").will(own, "rude").connect().vanish();
        assertEquals(own + " rude qos=1", watcher.next());
    }

    @ParameterizedTest
    @CsvSource({"mqtt, 1", "mqtt, 2", "virtual, 1"})
    void persistentSessionQueuesWhileItsClientIsAway(String connector, int qos) throws Exception {
        device("s", connector).persistent().connect().subscribe(own + "/#", qos).disconnect();
        Device publisher = device("p", connector).connect();
        publisher.publish(own + "/a", "1", 2);
        publisher.publish(own + "/a", "2", 2);

        Device returned = device("s", connector).persistent().connect();
        assertEquals(own + "/a 1 qos=" + qos, returned.next());
        assertEquals(own + "/a 2 qos=" + qos, returned.next());
    }

    /** Classic never sets the flag. */
    @Test
    @FerryMqOnly
    void connackSaysWhetherThereWasASession() throws Exception {
        Device first = device("s").persistent().connect();
        assertFalse(first.foundSession());
        first.disconnect();
        assertTrue(device("s").persistent().connect().foundSession());
    }

    @Test
    void cleanSessionDiscardsWhatWasQueued() throws Exception {
        device("s").persistent().connect().subscribe(own, 1).disconnect();
        Device publisher = device("p").connect();
        publisher.publish(own, "queued", 1);

        Device clean = device("s").connect().subscribe(own, 1);
        publisher.publish(own, "live", 1);
        assertEquals("live", clean.take().text());
    }

    @Test
    void newerConnectionTakesTheClientIdOver() throws Exception {
        Device older = device("s").connect();
        Device newer = device("s").connect().subscribe(own, 1);
        Await.until("the older connection is closed", () -> !older.isConnected());
        newer.publish(own, "x", 1);
        assertEquals("x", newer.take().text());
    }

    @Test
    void unsubscribingStopsOnlyThatFilter() throws Exception {
        Device device = device("s").connect().subscribe(own + "/a", 1).subscribe(own + "/b", 1);
        device.unsubscribe(own + "/a");
        device.publish(own + "/a", "a", 1);
        device.publish(own + "/b", "b", 1);
        assertEquals("b", device.take().text());
    }

    @Test
    void dollarTopicsTakeNoMessages() throws Exception {
        Device device = device("s").connect().subscribe("$" + own, 1).subscribe(own, 1);
        device.publish("$" + own, "dropped", 1);
        device.publish(own, "next", 1);
        assertEquals("next", device.take().text());
    }

    /** Classic takes a comma for a list of topics. */
    @Test
    @FerryMqOnly
    void similarTopicsStayDistinct() throws Exception {
        List<String> names = List.of("/a/b", "/a.b", "/a//b", "/a/b/", "/a/*", "/a/>", "/a,b");
        Device device = device("s").connect();
        for (String name : names) {
            device.subscribe(own + name, 1);
        }
        for (String name : names) {
            device.publish(own + name, "x", 1);
            assertEquals(own + name, device.take().topic());
        }
    }
}
