package org.ferrymq.interop.xa;

import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.util.List;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/** A started XA connection with one session, driven as a transaction manager would drive it. */
record XaClient(XAConnection connection, XASession session) {
    /** What an application does inside a branch. */
    interface Work {
        void run() throws Exception;
    }

    XAResource resource() {
        return session.getXAResource();
    }

    MessageConsumer consumer(Destination source) throws JMSException {
        return session.createConsumer(source);
    }

    /** Starts the branch, does the work and ends the branch. */
    void work(Xid xid, Work work) throws Exception {
        work(xid, XAResource.TMNOFLAGS, XAResource.TMSUCCESS, work);
    }

    void work(Xid xid, int startFlag, int endFlag, Work work) throws Exception {
        resource().start(xid, startFlag);
        work.run();
        resource().end(xid, endFlag);
    }

    /** Prepares a branch that has work to commit. */
    void prepare(Xid xid) throws XAException {
        assertEquals(XAResource.XA_OK, resource().prepare(xid));
    }

    /** Every prepared branch that the broker knows. */
    List<Xid> recover() throws XAException {
        return List.of(resource().recover(XAResource.TMSTARTRSCAN | XAResource.TMENDRSCAN));
    }

    void close() throws JMSException {
        connection.close();
    }

    /** Closes a connection that may be broken already, and tells whether it closed cleanly. */
    boolean discard() {
        try {
            close();
            return true;
        } catch (JMSException | RuntimeException broken) {
            return false;
        }
    }
}
