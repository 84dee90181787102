package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.BytesMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A topic keeps the last message that has the property ActiveMQ.Retain, for retroactive consumers. */
class RetainedMessageTest extends RecoveryTest {
    private static final String RETAIN = "ActiveMQ.Retain";
    private static final String RETAINED = "ActiveMQ.Retained";

    @ParameterizedTest
    @ValueSource(strings = {"default", "none"})
    void onlyTheNextRetainedMessageReplacesItWhateverThePolicy(String policy) throws Exception {
        apply(policy);
        Session session = connect().session();

        sendWith(session, topic, "replaced", RETAIN, true);
        sendWith(session, topic, "state", RETAIN, "true");
        sendWith(session, topic, "not retained", RETAIN, false);
        send(session, topic, "ordinary");

        assertRecovers(List.of("state"), connect().consumer(retroactive()));
    }

    @Test
    void onlyTheRecoveredCopyIsMarkedAndNeitherKeepsTheRequest() throws Exception {
        MessageConsumer early = connect().consumer(retroactive());

        sendWith(connect().session(), topic, "state", RETAIN, true);

        Message live = receive(early);
        Message recovered = receive(connect().consumer(retroactive()));
        assertEquals(live.getJMSMessageID(), recovered.getJMSMessageID());
        assertEquals(true, recovered.getObjectProperty(RETAINED));
        assertFalse(live.propertyExists(RETAINED));
        assertFalse(live.propertyExists(RETAIN));
        assertFalse(recovered.propertyExists(RETAIN));
    }

    @Test
    void anOrdinaryConsumerDoesNotGetIt() throws Exception {
        sendWith(connect().session(), topic, "state", RETAIN, true);

        assertRecovers(List.of(), connect().consumer(topic));
    }

    @Test
    void aBodyOfNoBytesClearsItAndIsStillPublished() throws Exception {
        Session session = connect().session();
        sendWith(session, topic, "state", RETAIN, true);
        MessageConsumer live = connect().consumer(topic);
        BytesMessage empty = session.createBytesMessage();
        empty.writeBytes(new byte[0]);
        empty.setBooleanProperty(RETAIN, true);

        session.createProducer(topic).send(empty);

        assertEquals(empty.getJMSMessageID(), receive(live).getJMSMessageID());
        assertRecovers(List.of(), connect().consumer(retroactive()));
    }

    @Test
    void anEmptyTextIsRetainedLikeAnyOther() throws Exception {
        Session session = connect().session();
        sendWith(session, topic, "state", RETAIN, true);

        sendWith(session, topic, "", RETAIN, true);

        assertRecovers(List.of(""), connect().consumer(retroactive()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"wrapped", "count"})
    void itComesBeforeWhatAnotherPolicyKept(String policy) throws Exception {
        apply(policy);
        Session session = connect().session();

        sendWith(session, topic, "state", RETAIN, true);
        sendAll(session, topic, numbered(5));

        assertRecovers(List.of("state", "m2", "m3", "m4"), connect().consumer(retroactive()));
    }

    @Test
    void itComesOnceWhenAnotherPolicyKeptItToo() throws Exception {
        apply("count");
        Session session = connect().session();

        send(session, topic, "older");
        sendWith(session, topic, "state", RETAIN, true);

        assertRecovers(List.of("state", "older"), connect().consumer(retroactive()));
    }

    @Test
    void aNewDurableSubscriptionGetsIt() throws Exception {
        sendWith(connect().session(), topic, "state", RETAIN, true);

        assertRecovers(List.of("state"), connectWithClientId().durableSubscriber(retroactive(), "news", null));
    }
}
