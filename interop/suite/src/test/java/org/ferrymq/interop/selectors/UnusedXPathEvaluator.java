package org.ferrymq.interop.selectors;

import javax.xml.parsers.DocumentBuilder;
import org.apache.activemq.command.Message;
import org.apache.activemq.filter.XPathExpression;

/**
 * Lets the client parse an XPath selector. It needs an evaluator for that, although only the broker evaluates, and
 * Classic's own is in the broker's jar. The build names this class in a system property.
 */
public final class UnusedXPathEvaluator implements XPathExpression.XPathEvaluator {
    public UnusedXPathEvaluator(String xpath, DocumentBuilder builder) {}

    @Override
    public boolean evaluate(Message message) {
        throw new UnsupportedOperationException("only the broker evaluates selectors");
    }
}
