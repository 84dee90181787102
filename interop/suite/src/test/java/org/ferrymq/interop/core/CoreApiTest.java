package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.activemq.artemis.api.core.ActiveMQExceptionType;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.client.ClientSessionFactory;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CoreApiTest extends CoreTest {
    @Test
    void queriesDescribeWhatWasCreated() throws Exception {
        ClientSession session = session();
        SimpleString address = SimpleString.of(name());
        SimpleString member = address.concat(".red");
        assertFalse(session.addressQuery(address).isExists());
        assertFalse(session.queueQuery(member).isExists());

        session.createAddress(address, RoutingType.MULTICAST, false);
        session.createQueue(QueueConfiguration.of(member).setAddress(address).setRoutingType(RoutingType.MULTICAST)
            .setFilterString("colour  =  'red'").setMaxConsumers(3).setExclusive(true));
        session.createProducer(address).send(message(session, "m").putStringProperty("colour", "red"));
        session.createConsumer(member);

        ClientSession.AddressQuery found = session.addressQuery(address);
        assertEquals(List.of(member), found.getQueueNames());
        assertTrue(found.isSupportsMulticast() && !found.isSupportsAnycast() && found.isAutoCreateQueues());
        ClientSession.QueueQuery described = session.queueQuery(address.concat("::").concat(member));
        assertEquals(List.of(member, address, SimpleString.of("colour  =  'red'"), RoutingType.MULTICAST, 3, true),
            List.of(described.getName(), described.getAddress(), described.getFilterString(),
                described.getRoutingType(), described.getMaxConsumers(), described.isExclusive()));
        assertTrue(described.isDurable() && !described.isTemporary() && !described.isAutoCreated());
        assertEquals(1, described.getConsumerCount());
        Await.until("the message is counted", () -> session.queueQuery(member).getMessageCount() == 1);
    }

    @Test
    void refusalsHaveArtemisCodesAndLeaveTheSessionUsable() throws Exception {
        ClientSession session = session();
        QueueConfiguration own = QueueConfiguration.of(name()).setRoutingType(RoutingType.ANYCAST).setMaxConsumers(1);
        assertRefused(ActiveMQExceptionType.QUEUE_DOES_NOT_EXIST, () -> session.createConsumer(name()));
        assertRefused(ActiveMQExceptionType.QUEUE_DOES_NOT_EXIST, () -> session.deleteQueue(name()));
        session.createQueue(own);
        assertRefused(ActiveMQExceptionType.QUEUE_EXISTS, () -> session.createQueue(own));
        assertRefused(ActiveMQExceptionType.INVALID_FILTER_EXPRESSION, () -> session.createConsumer(name(), "a = "));
        ClientConsumer consumer = session.createConsumer(name());
        assertRefused(ActiveMQExceptionType.MAX_CONSUMER_LIMIT_EXCEEDED, () -> session.createConsumer(name()));
        assertRefused(ActiveMQExceptionType.ILLEGAL_STATE, () -> session.deleteQueue(name()));
        session.addUniqueMetaData("role", name());
        assertRefused(ActiveMQExceptionType.DUPLICATE_METADATA, () -> session().addUniqueMetaData("role", name()));

        session.createProducer(name()).send(message(session, "m"));
        assertEquals(List.of("m"), drain(consumer));
    }

    @ParameterizedTest
    @ValueSource(strings = {"AMQPriority = 7", "AMQDurable = 'DURABLE'", "AMQExpiration > AMQTimestamp",
        "AMQSize > 1000", "AMQGroupID = 'g'", "hyphenated_props:order-id = 5", "\"order-id\" = 5",
        "convert_string_expressions:digits > 9"})
    void filtersHaveArtemisSyntax(String filter) throws Exception {
        ClientSession session = session("blockOnNonDurableSend=true");
        ClientProducer producer = producer(session);
        producer.send(message(session, "other").setDurable(false));
        String wanted = padded(1, 1000);
        producer.send(message(session, wanted).putIntProperty("order-id", 5).putStringProperty("digits", "10")
            .setGroupID("g").setPriority((byte) 7).setExpiration(Long.MAX_VALUE));
        assertEquals(List.of(wanted), drain(session.createConsumer(name(), filter)));
    }

    @Test
    void aPreAcknowledgedMessageIsGoneOnceItIsDelivered() throws Exception {
        ClientSession session = session();
        producer(session).send(message(session, "m"));
        try (ClientSession taker = factory("preAcknowledge=true").createSession().start()) {
            next(taker.createConsumer(name()));
        }
        assertEquals(List.of(), drain(session.createConsumer(name())));
    }

    @Test
    void aBacklogIsAcknowledgedOneByOneFromItsEnd() throws Exception {
        ClientSession session = session("consumerWindowSize=-1", "blockOnDurableSend=false");
        ClientProducer producer = producer(session);
        ClientConsumer consumer = session.createConsumer(name());
        Deque<ClientMessage> newestFirst = new ArrayDeque<>();
        for (int number = 0; number < 20_000; number++) {
            producer.send(message(session, "m" + number).setDurable(false));
        }
        while (newestFirst.size() < 20_000) {
            newestFirst.push(next(consumer));
        }
        newestFirst.removeLast();
        for (ClientMessage each : newestFirst) {
            each.individualAcknowledge();
        }
        session.close();
        assertEquals(List.of("m0"), drain(session().createConsumer(name())));
    }

    @Test
    void aConsumerWithoutAWindowTakesOnlyWhatItAsksFor() throws Exception {
        ClientSession session = session("consumerWindowSize=0");
        ClientProducer producer = producer(session);
        ClientConsumer slow = session.createConsumer(name());
        assertNull(slow.receive(1));
        for (String content : numbered(4)) {
            producer.send(message(session, content));
        }
        next(slow).acknowledge();
        assertEquals(numbered(1, 4), drain(session().createConsumer(name())));
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 2000, 1 << 20})
    void creditNeverRunsDryOverManyWindows(int window) throws Exception {
        ClientSession session = session("consumerWindowSize=" + window, "producerWindowSize=" + window);
        ClientProducer producer = producer(session);
        ClientConsumer consumer = session.createConsumer(name());
        for (int number = 0; number < 2000; number++) {
            producer.send(message(session, padded(number, number)).setDurable(false).putIntProperty("n", number));
        }
        for (int number = 0; number < 2000; number++) {
            assertEquals(number, next(consumer).acknowledge().getIntProperty("n"));
        }
    }

    @Test
    void aTemporaryQueueCollectsBeforeItHasAConsumerAndGoesWithItsConnection() throws Exception {
        ClientSessionFactory owner = factory();
        ClientSession session = owner.createSession().start();
        session.createQueue(QueueConfiguration.of(name() + ".mine").setAddress(name())
            .setRoutingType(RoutingType.MULTICAST).setDurable(false).setTemporary(true));
        session.createProducer(name()).send(message(session, "early"));
        assertEquals(List.of("early"), drain(session.createConsumer(name() + ".mine")));
        owner.close();
        ClientSession other = session();
        Await.until("the queue has gone", () -> !other.queueQuery(SimpleString.of(name() + ".mine")).isExists());
    }

    @Test
    void aPrefixChoosesTheRoutingType() throws Exception {
        useSharedBroker("prefixes", () -> new XmlConfig()
            .connector("prefixed", "tcp", "anycastPrefix=jms.queue.", "multicastPrefix=jms.topic."));
        Client client = connectTo(broker().connector("prefixed").url());
        MessageConsumer subscriber = connect().consumer(topicNamed(name() + "-t"));
        send(client.session(), queueNamed("jms.queue." + name()), "queued");
        send(client.session(), topicNamed("jms.topic." + name() + "-t"), "published");
        assertEquals("queued", receiveText(client.consumer(queueNamed("jms.queue." + name()))));
        assertEquals("published", receiveText(subscriber));
    }
}
