package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The attributes of the virtualTopic element. */
class ConfiguredVirtualTopicTest extends InteropTest {
    @BeforeEach
    void useTheVirtualTopicBroker() throws Exception {
        useSharedBroker("virtual-topics", () -> Interceptors.withVirtualDestinations(
            "<virtualTopic name='Named.>'/>",
            "<virtualTopic name='Prefixed.>' prefix='Group.*.*.'/>",
            "<virtualTopic name='Postfixed.>' prefix='In.*.' postfix='.copy'/>",
            "<virtualTopic name='Selective.>' selectorAware='true'/>",
            "<virtualTopic name='Unchanged.>' setOriginalDestination='false'/>",
            "<virtualTopic name='Transacted.>' transactedSend='true'/>",
            "<virtualTopic name='Concurrent.>' concurrentSend='true'/>"));
    }

    @ParameterizedTest(name = "{1} but not {2}")
    @CsvSource({
        "Named, Consumer.a.%s, Consumer.a.b.%s",
        "Prefixed, Group.a.b.%s, Consumer.a.%s",
        "Postfixed, In.a.%s.copy, In.a.%s"})
    void thePrefixAndThePostfixChooseTheQueues(String family, String chosen, String other) throws Exception {
        moveTopicTo(family);
        Queue copies = createQueue(chosen);
        Queue unrelated = createQueue(other);
        MessageConsumer subscriber = connect().consumer(topic);

        send(connect().session(), topic, "order");

        Message copy = receive(connect().consumer(copies));
        assertEquals("order", text(copy));
        assertEquals(copies, copy.getJMSDestination());
        assertEquals(topic, ((ActiveMQMessage) copy).getOriginalDestination());
        assertEquals("order", receiveText(subscriber));
        assertQueueHolds(unrelated, List.of());
    }

    @Test
    void configuringAnyReplacesTheDefault() throws Exception {
        moveTopicTo("VirtualTopic");
        Queue copies = createQueue("Consumer.a.%s");

        send(connect().session(), topic, "order");

        assertQueueHolds(copies, List.of());
    }

    @Test
    void whatNoConsumerSelectsIsCopiedAllTheSame() throws Exception {
        moveTopicTo("Named");
        Queue copies = createQueue("Consumer.a.%s");
        connect().session().createConsumer(copies, "colour = 'red'");

        sendWith(connect().session(), topic, "blue", "colour", "blue");

        assertQueueHolds(copies, List.of("blue"));
    }

    @Test
    void selectorAwareCopiesOnlyWhatOneOfTheQueuesConsumersSelects() throws Exception {
        moveTopicTo("Selective");
        Queue copies = createQueue("Consumer.a.%s");
        MessageConsumer red = connect().session().createConsumer(copies, "colour = 'red'");
        MessageConsumer green = connect().session().createConsumer(copies, "colour = 'green'");
        Session session = connect().session();

        for (String colour : List.of("blue", "red", "green")) {
            sendWith(session, topic, colour, "colour", colour);
        }

        assertEquals("red", receiveText(red));
        assertEquals("green", receiveText(green));
        assertQueueHolds(copies, List.of());
    }

    @Test
    void selectorAwareCopiesNothingToAQueueWithoutConsumers() throws Exception {
        moveTopicTo("Selective");
        Queue copies = createQueue("Consumer.a.%s");
        Session session = connect().session();

        send(session, topic, "missed");

        assertNothingMore(connect().consumer(copies), topic);
    }

    @Test
    void withoutSetOriginalDestinationACopyIsAddressedToTheTopic() throws Exception {
        moveTopicTo("Unchanged");
        Queue copies = createQueue("Consumer.a.%s");

        send(connect().session(), topic, "order");

        try (Client client = connect()) {
            Message copy = receive(client.consumer(copies));
            assertEquals(topic, copy.getJMSDestination());
            assertNull(((ActiveMQMessage) copy).getOriginalDestination());
        }
        assertQueueHolds(copies, List.of());
    }

    @ParameterizedTest
    @ValueSource(strings = {"Transacted", "Concurrent"})
    void theWayOfSendingChangesNeitherOrderNorTransactions(String family) throws Exception {
        moveTopicTo(family);
        List<Queue> queues = List.of(createQueue("Consumer.a.%s"), createQueue("Consumer.b.%s"));
        Session transacted = connect().transactedSession();

        sendAll(connect().session(), topic, numbered(5));
        send(transacted, topic, "rolled back");
        transacted.rollback();

        for (Queue each : queues) {
            assertQueueHolds(each, numbered(5));
        }
    }

    private void moveTopicTo(String family) {
        topic = new ActiveMQTopic(family + "." + topic.getPhysicalName());
    }

    private Queue createQueue(String format) throws Exception {
        Queue created = new ActiveMQQueue(format.formatted(topic.getPhysicalName()));
        try (Client client = connect()) {
            client.consumer(created);
        }
        return created;
    }
}
