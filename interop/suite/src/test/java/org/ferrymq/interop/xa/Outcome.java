package org.ferrymq.interop.xa;

import javax.transaction.xa.XAException;
import javax.transaction.xa.Xid;

/** The ways in which a transaction manager finishes a branch that has ended. */
enum Outcome {
    ONE_PHASE_COMMIT,
    TWO_PHASE_COMMIT,
    ROLLBACK,
    ROLLBACK_AFTER_PREPARE;

    boolean commits() {
        return this == ONE_PHASE_COMMIT || this == TWO_PHASE_COMMIT;
    }

    void apply(XaClient client, Xid xid) throws XAException {
        if (this == TWO_PHASE_COMMIT || this == ROLLBACK_AFTER_PREPARE) {
            client.prepare(xid);
        }
        if (commits()) {
            client.resource().commit(xid, this == ONE_PHASE_COMMIT);
        } else {
            client.resource().rollback(xid);
        }
    }
}
