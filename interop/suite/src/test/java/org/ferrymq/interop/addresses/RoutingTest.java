package org.ferrymq.interop.addresses;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;

class RoutingTest extends AddressTest {
    @Test
    void anycastQueuesTakeTurnsAndAFullNameReachesOne() throws Exception {
        Session session = connect().session();
        sendAll(session, queueNamed("turns"), numbered(4));
        send(session, queueNamed("turns::turns.b"), "direct");
        assertEquals(2, browse("turns::turns").size());
        assertEquals("direct", browse("turns::turns.b").get(2));
    }

    @Test
    void eachQueueTakesWhatItsFilterMatches() throws Exception {
        sendKeyed("colours", "colour", "red", "green", "blue", "rose");
        assertEquals(List.of("red", "rose"), browse("colours"));
        assertEquals(List.of("green"), browse("colours::greens"));
    }

    @Test
    void theTwoTypesOfOneAddressStayApart() throws Exception {
        Session session = connect().session();
        send(session, queueNamed("both"), "to the queue");
        send(session, topicNamed("both"), "to the topic");
        assertEquals(List.of("to the topic"), receiveTexts(subscriber("both::both.one"), 1));
        assertEquals(List.of("to the topic"), receiveTexts(subscriber("both::both.two"), 1));
        assertEquals(List.of("to the queue"), browse("both"));
    }

    @Test
    void aWildcardStandsAnywhereInTheAddressOfAQueueOrASubscriber() throws Exception {
        MessageConsumer live = connect().consumer(topicNamed("news.#"));
        Session session = connect().session();
        for (String place : List.of("news.uk", "news.sport.de", "news.sport.tennis.uk")) {
            send(session, topicNamed(place), place);
        }
        assertEquals(List.of("news.uk", "news.sport.de", "news.sport.tennis.uk"), receiveTexts(live, 3));
        assertEquals(List.of("news.uk", "news.sport.tennis.uk"), receiveTexts(subscriber("news.#.uk::british"), 2));
    }

    @Test
    void anExclusiveDivertTakesAMessageAndAnotherCopiesIt() throws Exception {
        sendKeyed("inbox", "kind", "plain", "urgent");
        assertEquals(List.of("plain"), browse("inbox"));
        assertEquals(List.of("plain"), browse("copies"));
        assertEquals(List.of("urgent"), browse("urgent"));
    }

    @Test
    void divertsOfOneRoutingNameTakeTurnsAndEachReachesAllItsAddresses() throws Exception {
        sendAll(connect().session(), queueNamed("fork"), numbered(4));
        assertEquals(List.of(2, 2), List.of(browse("left").size(), browse("right").size()));
        assertEquals(numbered(4), browse("always"));
    }

    @Test
    void anAnycastQueueOnAWildcardGetsACopyOfWhatItMatches() throws Exception {
        Session session = connect().session();
        MessageConsumer own = connect().consumer(queueNamed("jobs.a::jobs.a"));
        send(session, queueNamed("jobs.a"), "a");
        send(session, queueNamed("jobs.a.b"), "too deep");
        send(session, queueNamed("jobs.b"), "b");
        assertEquals(List.of("a", "b"), browse("jobs.*::all.jobs"));
        assertEquals(List.of("a"), receiveTexts(own, 1));
    }

    @Test
    void aQueueMovesToAnotherAddressWithoutItsMessagesWhereThatIsForced() throws Exception {
        AtomicReference<String> address = new AtomicReference<>("forced.a");
        startOwnBroker(file -> file.replace("forced.a", address.get()));
        send(connect().session(), queueNamed("forced.a::moving"), "before");
        broker().crash();
        address.set("forced.b");
        broker().start();
        send(connect().session(), queueNamed("forced.b::moving"), "after");
        assertEquals(List.of("after"), browse("forced.b::moving"));
    }

    @Test
    @FerryMqOnly
    void aQueueThatIsStoredOnAnotherAddressStopsTheStart() throws Exception {
        AtomicReference<String> address = new AtomicReference<>("left");
        startOwnBroker(file -> file.replace("address name=\"left", "address name=\"" + address.get()));
        send(connect().session(), queueNamed("left"), "kept");
        broker().crash();
        address.set("elsewhere");
        String refusal = assertThrows(AssertionError.class, broker()::start).getMessage();
        assertTrue(refusal.contains("the configured queue 'left' exists already"), refusal);
        address.set("left");
        broker().start();
        assertEquals(List.of("kept"), browse("left"));
    }

    @Test
    void nothingIsCreatedWhereTheSettingsForbidIt() throws Exception {
        Session session = connect().session();
        assertThrows(JMSException.class, () -> send(session, queueNamed("closed.a"), "refused"));
        assertThrows(JMSException.class, () -> connect().consumer(topicNamed("closed.b")));
    }

    @Test
    void aMessageThatNoQueueTakesGoesToTheDeadLetterAddress() throws Exception {
        send(connect().session(), topicNamed("unheard"), "anybody?");
        assertEquals(List.of("anybody?"), receiveTexts(connect().consumer(queueNamed("unheard.dead")), 1));
    }

    @Test
    void aDuplicateIdIsKnownAfterACrash() throws Exception {
        startOwnBroker();
        sendKeyed("once", "_AMQ_DUPL_ID", "a1", "b1", "a2");
        broker().crash();
        broker().start();
        sendKeyed("once", "_AMQ_DUPL_ID", "b2", "c1");
        Session session = connect().transactedSession();
        send(session, queueNamed("once"), "with a repeat");
        assertThrows(JMSException.class, () -> {
            sendWith(session, queueNamed("once"), "a3", "_AMQ_DUPL_ID", "a");
            session.commit();
        });
        assertEquals(List.of("a1", "b1", "c1"), browse("once"));
    }

    @Test
    void aNewSubscriberOfARetroactiveAddressGetsItsLastMessagesAfterACrash() throws Exception {
        startOwnBroker();
        sendAll(connect().session(), topicNamed("retro"), numbered(5));
        broker().crash();
        broker().start();
        assertEquals(numbered(3, 5), receiveTexts(connect().consumer(topicNamed("retro")), 2));
    }

    @Test
    void aFurtherQueueOfARetroactiveAnycastAddressGetsItsLastMessages() throws Exception {
        sendAll(connect().session(), queueNamed("retro.work"), numbered(5));
        assertEquals(numbered(3, 5), receiveTexts(connect().consumer(queueNamed("retro.work::later")), 2));
    }
}
