package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ProducerInfo;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Background;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ActiveMQ.Advisory.FULL.* and FastProducer.*, which a send to a destination at its memory limit sets off. */
class FullDestinationAdvisoryTest extends AdvisoryTest {
    /** Two of these exceed the limit. */
    private static final String LARGE = padded(0, 600 * 1024);
    private static final int COUNT = 6;
    private static final String WHEN_FULL = "advisoryWhenFull";
    private static final String FAST_PRODUCERS = "advisoryForFastProducers";

    private MessageConsumer idle;
    private MessageProducer producer;
    private Background sending;

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aFullDestinationIsReportedWithItsUsage(Kind kind) throws Exception {
        limitMemoryWith(WHEN_FULL);
        ActiveMQDestination target = kind == Kind.QUEUE ? queue : topic;
        Listener full = listen("FULL." + kind.word(), target);
        Listener fast = listen("FastProducer." + kind.word(), target);

        overfill(target);

        Advisory advisory = full.next();
        assertNull(advisory.message().getDataStructure());
        Map<String, Object> details = advisory.details();
        assertEquals(Set.of("usageName", "usageCount"), details.keySet());
        String name = assertInstanceOf(String.class, details.get("usageName"));
        assertTrue(name.endsWith(target.getQualifiedName() + ":memory"), name);
        assertTrue(assertInstanceOf(Long.class, details.get("usageCount")) >= LARGE.length(), details::toString);
        relieve();
        fast.assertNothingMore();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void theProducerThatMeetsTheLimitIsReported(Kind kind) throws Exception {
        limitMemoryWith(FAST_PRODUCERS);
        ActiveMQDestination target = kind == Kind.QUEUE ? queue : topic;
        Listener full = listen("FULL." + kind.word(), target);
        Listener fast = listen("FastProducer." + kind.word(), target);

        overfill(target);

        Advisory advisory = fast.next();
        assertEquals(idOf(producer), advisory.data(ProducerInfo.class).getProducerId());
        assertEquals(Map.of("producerId", idOf(producer).toString()), advisory.details());
        relieve();
        full.assertNothingMore();
    }

    @Test
    void aDestinationBelowItsLimitIsNotReported() throws Exception {
        limitMemoryWith(WHEN_FULL);
        Listener full = listen("FULL.Queue", queue);

        sendAll(connect("jms.alwaysSyncSend=true").session(), queue, DeliveryMode.NON_PERSISTENT, numbered(20));

        full.assertNothingMore();
    }

    /** The broker has no store, or else Classic might move the backlog to disk and never be full. */
    private void limitMemoryWith(String setting) throws Exception {
        useSharedBroker("advisories-full", () -> {
            XmlConfig config = new XmlConfig().attribute("persistent", "false");
            for (String each : List.of(WHEN_FULL, FAST_PRODUCERS)) {
                String attributes = "memoryLimit='1mb' " + each + "='true'";
                config.policy("queue", each + ".>", attributes, "").policy("topic", each + ".>", attributes, "");
            }
            return config;
        });
        queue = new ActiveMQQueue(setting + "." + queue.getPhysicalName());
        topic = new ActiveMQTopic(setting + "." + topic.getPhysicalName());
    }

    private void overfill(Destination target) throws Exception {
        idle = connect("jms.prefetchPolicy.all=2").consumer(target);
        Session session = connect("jms.alwaysSyncSend=true").session();
        producer = session.createProducer(target);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        sending = Background.start("producer", () -> {
            for (int sent = 0; sent < COUNT; sent++) {
                producer.send(session.createTextMessage(LARGE));
            }
        });
    }

    private void relieve() throws Exception {
        receiveTexts(idle, COUNT);
        sending.join();
    }
}
