package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.Data;
import org.apache.qpid.protonj2.types.messaging.Target;
import org.apache.qpid.protonj2.types.security.SaslCode;
import org.apache.qpid.protonj2.types.security.SaslInit;
import org.apache.qpid.protonj2.types.security.SaslOutcome;
import org.apache.qpid.protonj2.types.transport.AmqpError;
import org.apache.qpid.protonj2.types.transport.Attach;
import org.apache.qpid.protonj2.types.transport.Begin;
import org.apache.qpid.protonj2.types.transport.Close;
import org.apache.qpid.protonj2.types.transport.ConnectionError;
import org.apache.qpid.protonj2.types.transport.Detach;
import org.apache.qpid.protonj2.types.transport.End;
import org.apache.qpid.protonj2.types.transport.ErrorCondition;
import org.apache.qpid.protonj2.types.transport.Flow;
import org.apache.qpid.protonj2.types.transport.LinkError;
import org.apache.qpid.protonj2.types.transport.Open;
import org.apache.qpid.protonj2.types.transport.Role;
import org.apache.qpid.protonj2.types.transport.SessionError;
import org.apache.qpid.protonj2.types.transport.Transfer;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;

/** What is refused, with which condition, and that no more is closed than must be. */
class RefusalTest extends WireTest {
    private static final Symbol SOLE_CONNECTION = Symbol.valueOf("sole-connection-for-container");
    private static final int MAX_SESSIONS = 1024;
    private static final int MAX_LINKS = 10_000;

    @Test
    void aRefusedLinkIsAnsweredWithoutATerminusAndThenClosed() throws Exception {
        Peer peer = peer();

        // Without a source it asks for a durable subscription of the link's name, and there is none.
        Attach answer = peer.attach(peer.newAttach(Role.RECEIVER).setSource(null));

        assertNull(answer.getSource());
        Detach detach = peer.wire.expect(Detach.class);
        assertTrue(detach.getClosed());
        assertError(AmqpError.NOT_FOUND, detach.getError());
        put(peer, message("still connected"));
    }

    @Test
    void onlyAClientThatAsksIsItsContainersSoleConnection() throws Exception {
        Open shared = newOpen();
        new Peer(wire(), shared, 1);
        new Peer(wire(), shared, 1).roundTrip();
        Open sole = newOpen().setDesiredCapabilities(SOLE_CONNECTION);
        Peer holder = new Peer(wire(), sole, 1);
        assertTrue(List.of(holder.brokersOpen.getOfferedCapabilities()).contains(SOLE_CONNECTION));

        Wire second = wire();
        second.greet();
        second.send(0, sole);

        Map<Symbol, Object> properties = second.expect(Open.class).getProperties();
        assertEquals("true", String.valueOf(properties.get(Symbol.valueOf("amqp:connection-establishment-failed"))));
        ErrorCondition error = second.expect(Close.class).getError();
        assertEquals(AmqpError.INVALID_FIELD, error.getCondition());
        assertEquals(Symbol.valueOf("container-id"), error.getInfo().get(Symbol.valueOf("invalid-field")));
        holder.roundTrip();
    }

    @Test
    @NotOnArtemis
    void aMechanismThatWasNotOfferedFails() throws Exception {
        Wire wire = wire();
        wire.exchangeHeaders(Wire.SASL_HEADER);

        wire.send(0, new SaslInit().setMechanism(Symbol.valueOf("CRAM-MD5")));

        assertEquals(SaslCode.AUTH, wire.expect(SaslOutcome.class).getCode());
        wire.awaitEnd();
    }

    @Test
    void anotherVersionIsAnsweredWithTheOneThatIsSpoken() throws Exception {
        Wire wire = wire();

        byte[] answer = wire.exchangeHeaders(new byte[] {'A', 'M', 'Q', 'P', 0, 0, 9, 1});

        assertTrue(Arrays.equals(Wire.AMQP_HEADER, answer) || Arrays.equals(Wire.SASL_HEADER, answer));
        wire.awaitEnd();
    }

    @Test
    @NotOnArtemis
    void aClientThatNeverOpensIsDroppedAfterTheListenersTimeOut() throws Exception {
        Wire wire = wire(listener("impatient"));
        long startedAt = System.nanoTime();
        wire.exchangeHeaders(Wire.SASL_HEADER);

        wire.awaitEnd();

        assertTrue(Duration.ofNanos(System.nanoTime() - startedAt).toSeconds() < 5);
    }

    @Test
    @FerryMqOnly
    void aMessageAboveTheLimitClosesOnlyItsLink() throws Exception {
        Peer peer = peer(listener("classic-limits"));
        Attach answer = peer.attach(peer.newAttach(Role.SENDER).setTarget(new Target().setAddress(address())));
        assertEquals(MAX_MESSAGE_BYTES, answer.getMaxMessageSize().longValue());
        peer.wire.expect(Flow.class, Flow::hasHandle);
        Data part = new Data(new byte[MAX_FRAME_BYTES / 2]);

        peer.transfer(peer.newDelivery(0).setMore(true), DURABLE);
        for (int sent = 0; sent <= MAX_MESSAGE_BYTES; sent += part.getDataLength()) {
            peer.transfer(new Transfer().setHandle(0).setMore(true), part);
        }

        assertError(LinkError.MESSAGE_SIZE_EXCEEDED, peer.wire.expect(Detach.class).getError());
        put(peer, message("small"));
        assertQueueHolds(queue, List.of("small"));
    }

    @Test
    @FerryMqOnly
    void aTransferOnAnUnknownHandleEndsOnlyItsSession() throws Exception {
        Peer peer = peer();

        peer.transfer(peer.newDelivery(7), message("astray"));

        assertError(SessionError.UNATTACHED_HANDLE, peer.wire.expect(End.class).getError());
        peer.roundTrip();
    }

    @Test
    @FerryMqOnly
    void aHandleThatIsInUseIsRefusedAndItsMessagesComeBack() throws Exception {
        enqueue("held");
        Peer peer = peer();
        int link = peer.receiver(address(), 1);
        peer.next();

        peer.wire.send(0, peer.newAttach(Role.SENDER).setHandle(link));

        Object answer = peer.wire.expect(Object.class, each -> each instanceof End || each instanceof Close);
        assertError(SessionError.HANDLE_IN_USE,
            answer instanceof End end ? end.getError() : ((Close) answer).getError());
        assertQueueHolds(queue, List.of("held"));
    }

    @Test
    @FerryMqOnly
    void theSessionsOfAConnectionAreLimited() throws Exception {
        Peer peer = peer();
        assertEquals(MAX_SESSIONS - 1, peer.brokersOpen.getChannelMax());
        for (int channel = 1; channel < MAX_SESSIONS; channel++) {
            peer.wire.send(channel, Peer.begin(1));
            peer.wire.expect(Begin.class);
        }

        peer.wire.send(MAX_SESSIONS, Peer.begin(1));

        assertError(ConnectionError.FRAMING_ERROR, peer.wire.expect(Close.class).getError());
    }

    @Test
    @FerryMqOnly
    void theLinksOfAConnectionAreLimited() throws Exception {
        Peer peer = peer();
        for (int count = 1; count < MAX_LINKS; count++) {
            peer.sender(address());
        }
        peer.wire.send(1, Peer.begin(1));
        for (int handle = 0; handle < 2; handle++) {
            peer.wire.send(1, peer.newAttach(Role.SENDER).setHandle(handle));
        }

        assertNotNull(peer.wire.expect(Attach.class).getTarget());
        assertNull(peer.wire.expect(Attach.class).getTarget());
        assertError(AmqpError.RESOURCE_LIMIT_EXCEEDED, peer.wire.expect(Detach.class).getError());
        assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(0), message("the others still work")));
    }
}
