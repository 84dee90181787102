package org.ferrymq.interop.plugins;

import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.Locale;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** loggingBrokerPlugin. The tests look for the names and ids that an operator would search the log for. */
class LoggingTest extends PluginTest {
    @Test
    void byDefaultConnectionsAreLoggedAndMessagesAreNot() throws Exception {
        use(Chain.SWEEPING);
        String messageId = sendOne(connect().session());

        awaitLogged(0, connect().connection().getClientID());

        assertFalse(log().contains(messageId));
    }

    @Test
    void eachKindOfEventHasItsOwnSetting() throws Exception {
        use(Chain.SELECTIVE);
        connect("jms.clientID=unlogged-client").roundTrip();

        awaitLogged(0, sendOne(connect().session()));

        assertFalse(log().contains("unlogged-client"));
    }

    @Test
    void logAllCoversConsumersMessagesAndTransactions() throws Exception {
        use(Chain.NO_FALLBACK);
        Session session = connect().transactedSession();

        session.createConsumer(topic);
        awaitLogged(0, topic.getPhysicalName());

        awaitLogged(0, sendOne(session));

        int beforeCommit = log().length();
        session.commit();
        awaitLogged(beforeCommit, "commit");

        awaitLogged(0, sendOne(session));
        int beforeRollback = log().length();
        session.rollback();
        awaitLogged(beforeRollback, "roll");
    }

    private String sendOne(Session session) throws JMSException {
        Message message = session.createTextMessage("logged");
        session.createProducer(queue).send(message);
        return message.getJMSMessageID();
    }

    private void awaitLogged(int from, String text) throws Exception {
        Await.until("the log has " + text,
            () -> log().substring(from).toLowerCase(Locale.ROOT).contains(text.toLowerCase(Locale.ROOT)));
    }

    private String log() throws Exception {
        return broker().process().output();
    }
}
