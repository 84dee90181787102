package org.ferrymq.interop.selectors;

import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a selector is refused or selects nothing, and what the client is told. */
class SelectorLimitTest extends InteropTest {
    private static final int MAX_NESTING = 100;
    private static final int MAX_OPENWIRE_STRING_BYTES = 65_535;

    @Test
    @FerryMqOnly
    void aRefusalGivesThePositionOnAQueueAndOnATopic() throws Exception {
        Client client = connect();

        for (Destination source : List.of(queue, topic)) {
            assertRefused("at position 8", () -> client.requestConsumer(source, "colour != 'red'"));
        }
    }

    @Test
    @FerryMqOnly
    void nestingIsCapped() throws Exception {
        Client client = connect();

        client.requestConsumer(queue, nested(MAX_NESTING));

        assertRefused("nests", () -> client.requestConsumer(queue, nested(MAX_NESTING + 1)));
    }

    @Test
    void theLengthCapAdmitsTheLongestSelectorThatOpenWireCarries() throws Exception {
        // The tight encoding stops at half of this length.
        Session session = connect("wireFormat.tightEncodingEnabled=false").session();
        String colour = "x".repeat(MAX_OPENWIRE_STRING_BYTES - "colour = ''".length());
        MessageConsumer consumer = session.createConsumer(queue, "colour = '" + colour + "'");

        sendWith(session, queue, "left", "colour", "red");
        sendWith(session, queue, "taken", "colour", colour);

        assertEquals("taken", receiveText(consumer));
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"a(?=b)", "a(?!b)", "(?<=a)b", "(?<!a)b"})
    @FerryMqOnly
    void lookAroundIsRefusedByName(String pattern) throws Exception {
        Session session = connect().session();

        assertRefused("look-around", () -> session.createConsumer(queue, "REGEX('" + pattern + "', colour)"));
    }

    @Test
    void xpathDoesNotSelectABodyWithADtd() throws Exception {
        Session session = connect().session();
        MessageConsumer consumer = session.createConsumer(queue, "XPATH '/order'");
        String withDtd = "<!DOCTYPE order [<!ENTITY item 'rope'>]><order>&item;</order>";

        send(session, queue, withDtd, "<order>rope</order>");

        assertEquals("<order>rope</order>", receiveText(consumer));
        assertEquals(withDtd, receiveText(session.createConsumer(queue)));
    }

    private static String nested(int depth) {
        return "(".repeat(depth) + "a = 1" + ")".repeat(depth);
    }

    private static void assertRefused(String reason, Executable request) {
        String message = assertThrows(InvalidSelectorException.class, request).getMessage();
        assertTrue(message.contains(reason), message);
    }
}
