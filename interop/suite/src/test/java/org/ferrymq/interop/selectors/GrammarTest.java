package org.ferrymq.interop.selectors;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.Map;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which selectors match one fixed message. A selector that is unknown matches no more than its negation does. */
class GrammarTest extends JmsTest {
    private static final String ORDER = "<order id='17'><item colour='red'>rope</item></order>";

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {
        "TRUE", "flag", "flag = TRUE", "NOT (flag = FALSE)", "colour = 'red'", "colour <> 'RED'", "quote = 'it''s'",
        "seven = 7", "seven <> 8", "seven > 6", "seven >= 7", "seven < 8", "seven <= 7", "7 = seven",
        "seven = 7.0", "seven = 0x7", "seven + 1 = 010", "seven = 7L", "half = 5E-1", "half = .5", "tiny < seven",
        "large > 2147483647", "single = 1.5", "-seven = -7", "+seven = 7",
        "1 + seven * 2 = 15", "(1 + seven) * 2 = 16", "seven - 2 - 1 = 4", "seven / 2 = 3.5", "seven % 4 = 3",
        "colour + 'dish' = 'reddish'",
        "seven BETWEEN 7 AND 8", "seven NOT BETWEEN 8 AND 9", "colour IN ('blue', 'red')", "colour NOT IN ('blue')",
        "colour LIKE 'r%'", "colour LIKE 'r_d'", "colour LIKE 'red%'", "colour NOT LIKE 'r_'",
        "code LIKE 'a!_b!%' ESCAPE '!'", "absent IS NULL", "colour IS NOT NULL",
        "flag OR flag AND FALSE", "absent = 1 OR flag", "NOT (absent = 1 AND FALSE)",
        "colour like 'r%' and not (seven between 1 and 2)",
        "JMSPriority = 6", "JMSType = 'order'", "JMSCorrelationID = 'c17'", "JMSDeliveryMode = 'PERSISTENT'",
        "JMSMessageID LIKE 'ID:%'", "JMSTimestamp > 0", "JMSExpiration = 0", "JMSXGroupID = 'g'",
        "convert_string_expressions:digits = 42", "convert_string_expressions:digits > 5",
        "XPATH '/order/item'", "XPATH '//item[@colour=''red'']'", "XPATH '/order[@id=17]' AND flag"})
    void matches(String selector) throws Exception {
        assertNotNull(select(selector));
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {
        "JMSRedelivered = FALSE", "JMSXDeliveryCount = 1", "JMSDestination LIKE 'queue://%'",
        "JMSReplyTo = 'topic://replies'", "JMSXGroupSeq = 2",
        "REGEX('^r.d$', colour)", "REGEX('e', colour)", "INLIST(MAKELIST('blue', 'red'), colour)",
        "INLIST(SPLIT(list, ','), 'b')", "REPLACE(colour, 'e', 'o') = 'rod'"})
    @NotOnArtemis
    void anExtensionMatches(String selector) throws Exception {
        assertNotNull(select(selector));
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {
        "FALSE", "NOT flag", "colour = 'RED'", "Colour = 'red'", "seven = 8", "seven / 2 = 3",
        "seven BETWEEN 8 AND 6", "colour IN ('blue')", "colour NOT IN ('red')",
        "colour LIKE 'r'", "colour LIKE 'r.d'", "colour LIKE 'r!_d' ESCAPE '!'", "seven LIKE '7'",
        "colour IS NULL", "absent IS NOT NULL", "(flag OR flag) AND FALSE",
        "absent", "NOT absent", "absent = 1", "NOT (absent = 1)", "absent <> 1", "absent > 1", "NOT (absent > 1)",
        "absent + 1 = 1", "absent IN ('a')", "absent NOT IN ('a')", "absent LIKE '%'", "absent NOT LIKE 'a'",
        "absent BETWEEN 1 AND 2", "absent NOT BETWEEN 1 AND 2", "absent = 1 AND flag", "NOT (absent > 1 OR FALSE)",
        "digits = 42", "digits > 5", "seven = '7'", "JMSDeliveryMode = 2", "JMSPriority > 6",
        "convert_string_expressions:digits > 100", "XPATH '/order/invoice'", "XPATH '//item[@colour=''blue'']'"})
    void doesNotMatch(String selector) throws Exception {
        assertNull(select(selector));
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {
        "REGEX('^e', colour)", "REGEX('.*', absent)", "INLIST(SPLIT(list, ','), 'd')"})
    @NotOnArtemis
    void anExtensionDoesNotMatch(String selector) throws Exception {
        assertNull(select(selector));
    }

    /** Without prefetch the broker answers each request, so the lack of a match needs no waiting. */
    private Message select(String selector) throws Exception {
        Session session = connect(PROVIDER.prefetch(0)).session();
        Message message = session.createTextMessage(ORDER);
        Map<String, Object> properties = Map.of("flag", true, "tiny", (byte) 1, "seven", 7, "large", 1L << 40,
            "single", 1.5f, "half", 0.5, "colour", "red", "quote", "it's", "code", "a_b%", "digits", "42");
        for (Map.Entry<String, Object> property : properties.entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }
        message.setStringProperty("list", "a,b,c");
        message.setStringProperty("JMSXGroupID", "g");
        message.setIntProperty("JMSXGroupSeq", 2);
        message.setJMSType("order");
        message.setJMSCorrelationID("c17");
        message.setJMSReplyTo(topicNamed("replies"));
        session.createProducer(queue).send(message, DeliveryMode.PERSISTENT, 6, 0);
        return session.createConsumer(queue, selector).receiveNoWait();
    }
}
