package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.Header;
import org.apache.qpid.protonj2.types.transport.DeliveryState;
import org.apache.qpid.protonj2.types.transport.ErrorCondition;
import org.apache.qpid.protonj2.types.transport.Open;
import org.ferrymq.interop.amqp.AmqpTest;
import org.ferrymq.interop.broker.Connector;
import org.junit.jupiter.api.AfterEach;

/** The base of the tests that write their own frames, because no client would send them or show the answers. */
abstract class WireTest extends AmqpTest {
    static final Header DURABLE = new Header().setDurable(true);

    private static final int PIECE_BYTES = 60_000;

    private final List<Wire> wires = new ArrayList<>();

    @AfterEach
    void closeSockets() throws IOException {
        for (Wire wire : wires) {
            wire.close();
        }
    }

    Wire wire(Connector connector) throws IOException {
        Wire wire = new Wire(connector.port());
        wires.add(wire);
        return wire;
    }

    Wire wire() throws Exception {
        return wire(broker().connector("amqp"));
    }

    Peer peer() throws Exception {
        return peer(broker().connector("amqp"));
    }

    Peer peer(Connector connector) throws IOException {
        return new Peer(wire(connector), newOpen(), Peer.WIDE_WINDOW);
    }

    static Open newOpen() {
        return new Open().setContainerId(UUID.randomUUID().toString());
    }

    static byte[] message(String text) {
        return Codec.encode(DURABLE, new AmqpValue<>(text));
    }

    /** Sends a message on a link of its own. */
    void put(Peer peer, Object... sections) throws Exception {
        DeliveryState state = peer.deliverInPieces(peer.sender(address()), Codec.encode(sections), PIECE_BYTES);
        assertInstanceOf(Accepted.class, state);
    }

    static void assertError(Symbol condition, ErrorCondition error) {
        assertNotNull(error, "there is no error");
        assertEquals(condition, error.getCondition(), error.getDescription());
        assertFalse(error.getDescription().isEmpty());
    }
}
