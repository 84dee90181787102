package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.routing.Interceptors.composite;
import static org.ferrymq.interop.routing.Interceptors.toTopic;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A composite topic can turn an advisory into the cause of the next one. */
class ForwardedAdvisoryTest extends InteropTest {
    @Test
    @FerryMqOnly
    void forwardingNoConsumerAdvisoriesToATopicWithoutSubscribersDoesNotHangTheBroker() throws Exception {
        startBroker(Interceptors
            .withVirtualDestinations(composite("Topic", "ActiveMQ.Advisory.NoConsumer.>", "", toTopic("unheard")))
            .policy("topic", ">", "sendAdvisoryIfNoConsumers='true'", ""));
        Session session = connect("jms.alwaysSyncSend=true").session();

        Background.start("producer", () -> {
            sendAll(session, topic, DeliveryMode.NON_PERSISTENT, numbered(3));
            send(session, queue, "still served");
        }).join();

        assertQueueHolds(queue, List.of("still served"));
        assertNothingMore(connect().consumer(topic), topic);
    }
}
