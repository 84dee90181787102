package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A broker with advisorySupport="false". */
class AdvisoriesOffTest extends AdvisoryTest {
    private static final String UNINFORMED = "jms.watchTopicAdvisories=false";

    @BeforeEach
    void useABrokerWithoutAdvisories() throws Exception {
        useSharedBroker("no-advisories", () -> new XmlConfig().attribute("advisorySupport", "false")
            .policy("queue", ">", "advisoryForDelivery='true' advisoryForConsumed='true'"
                + " sendAdvisoryIfNoConsumers='true'", ""));
    }

    @Test
    void nothingIsAnnouncedEvenIfAPolicyAsks() throws Exception {
        Listener listener = listen(">");
        Client client = connect();

        publish(client, queue, DeliveryMode.NON_PERSISTENT, "body");
        receive(client.consumer(queue));
        client.session().createTemporaryQueue().delete();
        client.close();

        listener.assertNothingMore();
    }

    @Test
    void nothingIsReplayed() throws Exception {
        Client client = connect();
        client.consumer(queue);
        client.session().createProducer(queue);
        client.session().createTemporaryQueue();

        listen("Connection", "Queue", "TempQueue", "Consumer.>", "Producer.>").assertNothingMore();
    }

    @ParameterizedTest
    @EnumSource(names = {"TEMP_QUEUE", "TEMP_TOPIC"})
    void aClientThatDoesNotWatchAdvisoriesCanSendToATemporaryDestination(Kind kind) throws Exception {
        Client owner = connect(UNINFORMED);
        Destination temporary = destination(kind, owner);
        MessageConsumer consumer = owner.consumer(temporary);

        send(connect(UNINFORMED).session(), temporary, "reply");

        assertEquals("reply", receiveText(consumer));
    }

    @Test
    void aClientThatWatchesAdvisoriesKnowsOnlyItsOwnTemporaryQueues() throws Exception {
        Client owner = connect();
        Session stranger = connect().session();
        Destination temporary = destination(Kind.TEMP_QUEUE, owner);

        assertThrows(InvalidDestinationException.class, () -> send(stranger, temporary, "refused"));
        send(owner.session(), temporary, "own");

        assertEquals("own", receiveText(owner.consumer(temporary)));
    }
}
