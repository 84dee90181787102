package org.ferrymq.interop.selectors;

import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.InvalidSelectorException;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Java client parses a selector before it sends it, so these tests go round it to hear the broker's answer. */
class InvalidSelectorTest extends InteropTest {
    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"colour =", "colour = 'red", "(a = 1", "a == 1", "a = 1 b", "1 + 1", "'red'", "a IN ()",
        "a LIKE 5", "a LIKE 'x' ESCAPE 'ab'", "a BETWEEN 1", "a > TRUE", "NO_SUCH_FUNCTION(a)", "REGEX('a')"})
    void aMalformedSelectorIsRefused(String selector) throws Exception {
        Client client = connect();

        assertThrows(InvalidSelectorException.class, () -> client.requestConsumer(queue, selector));
        // For a topic Classic wraps it in a plain JMSException.
        assertThrows(JMSException.class, () -> client.requestConsumer(topic, selector));

        assertNothingMore(client.consumer(queue), queue);
    }

    @Test
    @FerryMqOnly
    void aBackReferenceIsRefusedBecauseItCannotRunInLinearTime() throws Exception {
        Session session = connect().session();

        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue, "REGEX('(a)\\1', colour)"));
    }
}
