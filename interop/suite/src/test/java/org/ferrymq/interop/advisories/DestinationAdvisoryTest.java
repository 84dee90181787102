package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.activemq.advisory.DestinationSource;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQTempDestination;
import org.apache.activemq.command.DestinationInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ActiveMQ.Advisory.Queue, Topic, TempQueue and TempTopic. */
class DestinationAdvisoryTest extends AdvisoryTest {
    @ParameterizedTest
    @EnumSource
    void aDestinationIsAnnouncedOnceWhenItAppearsAndWhenItGoes(Kind kind) throws Exception {
        Listener listener = listen(kind.word());
        Client client = connect();

        ActiveMQDestination destination = create(kind, client);
        client.consumer(destination).close();

        Advisory added = listener.nextAbout(destination);
        assertEquals(kind.word(), added.topic());
        assertTrue(added.data(DestinationInfo.class).isAddOperation());
        assertEquals(idOf(client), added.data(DestinationInfo.class).getConnectionId());
        assertEquals(Map.of(), added.details());

        remove(destination, client);

        assertTrue(listener.nextAbout(destination).data(DestinationInfo.class).isRemoveOperation());
        listener.assertNothingMoreAbout(destination);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aProducerOrASendCreatesADestinationToo(Kind kind) throws Exception {
        Listener listener = listen(kind.word());
        Client client = connect();
        Session session = client.session();
        ActiveMQDestination named = destination(kind, client);
        ActiveMQDestination sentTo = named.createDestination(named.getPhysicalName() + "-sent");

        session.createProducer(named);
        session.createProducer(null).send(sentTo, session.createMessage());

        assertTrue(listener.nextAbout(named).data(DestinationInfo.class).isAddOperation());
        assertTrue(listener.nextAbout(sentTo).data(DestinationInfo.class).isAddOperation());
    }

    @ParameterizedTest
    @EnumSource(names = {"TEMP_QUEUE", "TEMP_TOPIC"})
    void aTemporaryDestinationGoesWithItsSocket(Kind kind) throws Exception {
        Listener listener = listen(kind.word());
        Client owner = connect();
        ActiveMQDestination temporary = create(kind, owner);
        listener.nextAbout(temporary);

        breakSocket(owner);

        assertTrue(listener.nextAbout(temporary).data(DestinationInfo.class).isRemoveOperation());
    }

    @ParameterizedTest
    @EnumSource
    void aNewListenerAloneIsToldOfWhatExists(Kind kind) throws Exception {
        Listener earlier = listen(kind.word());
        Client client = connect();
        ActiveMQDestination destination = create(kind, client);
        earlier.nextAbout(destination);

        assertTrue(listen(kind.word()).nextAbout(destination).data(DestinationInfo.class).isAddOperation());
        earlier.assertNothingMoreAbout(destination);

        remove(destination, client);
        listen(kind.word()).assertNothingMoreAbout(destination);
    }

    @Test
    void aListenerHearsOnlyOfItsOwnKind() throws Exception {
        Client client = connect();
        ActiveMQDestination before = create(Kind.TOPIC, client);
        Listener listener = listen("Queue");

        ActiveMQDestination after = create(Kind.TEMP_QUEUE, client);

        listener.assertNothingMoreAbout(before, after);
    }

    @Test
    void theDestinationSourceFollowsAllFourKinds() throws Exception {
        Client owner = connect();
        List<ActiveMQDestination> all =
            new ArrayList<>(List.of(create(Kind.QUEUE, owner), create(Kind.TEMP_TOPIC, owner)));

        DestinationSource source = connect().connection().getDestinationSource();
        all.addAll(List.of(create(Kind.TOPIC, owner), create(Kind.TEMP_QUEUE, owner)));

        Await.until("all four are listed", () -> listed(source).containsAll(all));
        for (ActiveMQDestination each : all) {
            remove(each, owner);
        }
        Await.until("none is listed", () -> Collections.disjoint(listed(source), all));
    }

    private static List<Object> listed(DestinationSource source) {
        List<Object> listed = new ArrayList<>(source.getQueues());
        listed.addAll(source.getTopics());
        listed.addAll(source.getTemporaryQueues());
        listed.addAll(source.getTemporaryTopics());
        return listed;
    }

    private ActiveMQDestination create(Kind kind, Client client) throws JMSException {
        ActiveMQDestination destination = destination(kind, client);
        client.consumer(destination).close();
        return destination;
    }

    private static void remove(ActiveMQDestination destination, Client client) throws JMSException {
        if (destination instanceof ActiveMQTempDestination temporary) {
            temporary.delete();
        } else {
            client.connection().destroyDestination(destination);
        }
    }
}
