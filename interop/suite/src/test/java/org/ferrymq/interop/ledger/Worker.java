package org.ferrymq.interop.ledger;

import jakarta.jms.JMSException;
import org.ferrymq.interop.client.Client;

/** A client that outlives its connections and writes all it does into the ledger. */
interface Worker {
    /** One transaction or blocking send. */
    interface Step {
        /** Returns whether the broker confirmed anything. */
        boolean run() throws JMSException;
    }

    Step attach(Client client) throws JMSException;
}
