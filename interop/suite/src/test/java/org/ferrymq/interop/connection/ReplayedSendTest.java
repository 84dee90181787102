package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.LoopbackProxy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A failover: client repeats a send whose confirm it never saw, and the broker must not store it twice. */
class ReplayedSendTest extends InteropTest {
    enum Interruption { CUT, CUT_AFTER_CONSUMPTION, CRASH }

    @ParameterizedTest
    @EnumSource
    void aSendWhoseConfirmWasLostIsDeliveredOnce(Interruption interruption) throws Exception {
        Broker broker = interruption == Interruption.CRASH ? startBroker(new XmlConfig()) : broker();
        try (LoopbackProxy proxy = new LoopbackProxy(broker.connector("openwire").port())) {
            Client client = connectTo("failover:(" + proxy.url() + "," + broker.url() + ")", "randomize=false",
                "maxReconnectDelay=100", "jms.watchTopicAdvisories=false", "jms.closeTimeout=1");
            Session session = client.session();
            MessageProducer producer = session.createProducer(queue);
            producer.send(session.createTextMessage("m0"));
            proxy.silenceBroker();
            int reads = proxy.readsFromBroker();
            Background sending = Background.start("send", () -> producer.send(session.createTextMessage("m1")));
            Await.until("the confirm is lost", () -> proxy.readsFromBroker() > reads);
            assertFalse(sending.isDone());

            int consumed = 0;
            if (interruption == Interruption.CUT_AFTER_CONSUMPTION) {
                consumed = 2;
                assertQueueHolds(queue, numbered(consumed));
            } else if (interruption == Interruption.CRASH) {
                broker.crash();
                broker.start();
            }
            proxy.cut();

            sending.join();
            producer.send(session.createTextMessage("m2"));
            client.close();
            // This consumer does not use failover:, so it does not filter duplicates by itself.
            assertQueueHolds(queue, numbered(consumed, 3));
        }
    }
}
