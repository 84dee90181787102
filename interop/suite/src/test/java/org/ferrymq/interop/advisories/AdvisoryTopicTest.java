package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What all advisories and their topics have in common. */
class AdvisoryTopicTest extends AdvisoryTest {
    @Test
    void everyAdvisoryIsABodilessNonPersistentMessageThatNamesItsBroker() throws Exception {
        Listener listener = listen(">");
        Client client = connect();
        List<Object> subjects = List.of(
            idOf(client), queue, idOf(client.consumer(queue)), idOf(client.session().createProducer(queue)));
        List<String> ids = new ArrayList<>();

        for (Object subject : subjects) {
            ActiveMQMessage message = listener.nextAbout(subject).message();

            assertEquals(ActiveMQMessage.class, message.getClass());
            assertEquals("Advisory", message.getJMSType());
            assertEquals(DeliveryMode.NON_PERSISTENT, message.getJMSDeliveryMode());
            assertEquals(0, message.getJMSExpiration());
            assertEquals(XmlConfig.BROKER_NAME, message.getObjectProperty("originBrokerName"));
            assertEquals(client.connection().getBrokerInfo().getBrokerId().getValue(),
                message.getObjectProperty("originBrokerId"));
            String url = message.getStringProperty("originBrokerURL");
            assertTrue(url.matches("tcp://[^:/]+:" + broker().connector("openwire").port()), url);
            ids.add(message.getJMSMessageID());
        }
        assertEquals(subjects.size(), Set.copyOf(ids).size(), ids::toString);
    }

    @Test
    void theOptionalAdvisoriesAreOffByDefault() throws Exception {
        Listener listener = listen("*.*." + queue.getPhysicalName());
        Client client = connectWithClientId();

        publish(client, topic, DeliveryMode.NON_PERSISTENT, "unwanted");
        publish(client, queue, DeliveryMode.NON_PERSISTENT, "waiting");
        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        publish(client, topic, DeliveryMode.PERSISTENT, "wanted");
        receive(subscriber);
        receive(client.consumer(queue));
        client.roundTrip();

        assertEquals(Set.of("Consumer", "Producer"),
            listener.drain().stream().map(each -> each.topic().split("\\.")[0]).collect(Collectors.toSet()));
    }

    @Test
    void advisoryTopicsAndTheirUsersAreNotAnnounced() throws Exception {
        Listener listener = listen(">");
        ActiveMQTopic advisories = advisoryTopic("Consumer.Queue." + queue.getPhysicalName());
        Client client = connect();

        MessageConsumer consumer = client.consumer(advisories);
        MessageProducer producer = client.session().createProducer(advisories);
        consumer.close();
        producer.close();
        client.roundTrip();

        listener.assertNothingMoreAbout(advisories, idOf(consumer), idOf(producer));
        listen("Topic").assertNothingMoreAbout(advisories);
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void aClientsMessageToAnAdvisoryTopicReachesItsListenersUnchanged(int deliveryMode) throws Exception {
        String name = "Consumer.Queue." + queue.getPhysicalName();
        Listener listener = listen(name);

        publish(connect(), advisoryTopic(name), deliveryMode, "body");

        ActiveMQMessage message = listener.next().message();
        assertEquals("body", text(message));
        assertNull(message.getJMSType());
        assertEquals(Set.of("colour"), message.getProperties().keySet());
    }

    @Test
    void aListenerOutlivesTheDestinationThatItWatches() throws Exception {
        Listener listener = listen("Consumer.Queue", queue);
        Client client = connect();
        client.consumer(queue).close();
        listener.next().data(ConsumerInfo.class);
        listener.next().data(RemoveInfo.class);

        client.connection().destroyDestination(queue);
        MessageConsumer later = client.consumer(queue);

        assertEquals(idOf(later), listener.next().subject());
    }

    @ParameterizedTest
    @ValueSource(strings = {"MasterBroker", ">"})
    void everyNewListenerIsToldThatTheBrokerIsTheMaster(String name) throws Exception {
        Listener listener = listen(name);

        Advisory advisory = listener.next();
        while (!advisory.topic().equals("MasterBroker")) {
            advisory = listener.next();
        }

        assertEquals("Advisory", advisory.message().getJMSType());
        assertEquals(XmlConfig.BROKER_NAME, advisory.message().getStringProperty("originBrokerName"));
        assertNull(advisory.message().getDataStructure());
        assertEquals(Map.of(), advisory.details());
    }
}
