package org.ferrymq.interop.amqp.proton;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.qpid.protonj2.client.Connection;
import org.apache.qpid.protonj2.client.DistributionMode;
import org.apache.qpid.protonj2.client.Receiver;
import org.apache.qpid.protonj2.client.ReceiverOptions;
import org.apache.qpid.protonj2.client.Sender;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.UnknownDescribedType;
import org.apache.qpid.protonj2.types.UnsignedLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The filters and the distribution mode of a source. */
class FilterTest extends ProtonTest {
    private static final Symbol SELECTOR = Symbol.valueOf("apache.org:selector-filter:string");
    private static final UnsignedLong SELECTOR_CODE = UnsignedLong.valueOf(0x0000_468C_0000_0004L);
    private static final Symbol NO_LOCAL = Symbol.valueOf("apache.org:no-local-filter:list");

    @ParameterizedTest(name = "by code: {0}")
    @ValueSource(booleans = {true, false})
    void aSelectorIsKnownByItsDescriptorWhateverItsKey(boolean byCode) throws Exception {
        Sender sender = sender(open(), address());
        for (String colour : List.of("blue", "red")) {
            put(sender, durable(colour).property("colour", colour));
        }

        Receiver receiver = filtered(open(), "queue", byCode ? SELECTOR_CODE : SELECTOR, "colour = 'red'");

        assertEquals("red", take(receiver));
        assertEquals(1, receiver.source().filters().size());
        assertQueueHolds(queue, List.of("blue"));
    }

    @Test
    void noLocalSparesItsOwnConnection() throws Exception {
        Connection connection = open();
        Receiver subscriber = filtered(connection, "topic", NO_LOCAL, List.of());

        put(sender(connection, address(), "topic"), durable("local"));
        send(connect().session(), topic, "remote");

        assertEquals("remote", take(subscriber));
    }

    @Test
    void aFilterThatTheBrokerDoesNotKnowIsLeftOutOfItsAnswer() throws Exception {
        Receiver receiver = filtered(open(), "queue", Symbol.valueOf("example:colour-filter"), "red");

        assertEquals(Map.of(), Objects.requireNonNullElse(receiver.source().filters(), Map.of()));
    }

    @Test
    void anInvalidSelectorRefusesTheLinkAndNothingElse() throws Exception {
        Connection connection = open();
        Receiver earlier = receiver(connection, address());

        assertRefused("amqp:invalid-field", () -> filtered(connection, "queue", SELECTOR, "colour ="));

        put(sender(connection, address()), durable("still connected"));
        assertEquals("still connected", take(earlier));
    }

    @Test
    void theCopyModeBrowses() throws Exception {
        fill(3);
        ReceiverOptions options = new ReceiverOptions().autoAccept(false);
        options.sourceOptions().distributionMode(DistributionMode.COPY);

        Receiver browser = open().openReceiver(address(), options);

        for (String text : numbered(3)) {
            assertEquals(text, take(browser));
        }
        browser.close();
        assertQueueHolds(queue, numbered(3));
    }

    private Receiver filtered(Connection connection, String capability, Object descriptor, Object value)
            throws Exception {
        ReceiverOptions options = new ReceiverOptions().autoAccept(false);
        options.sourceOptions().capabilities(capability)
            .filters(Map.of("mine", new UnknownDescribedType(descriptor, value)));
        return await(connection.openReceiver(address(), options).openFuture());
    }
}
