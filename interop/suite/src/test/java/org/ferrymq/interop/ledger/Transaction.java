package org.ferrymq.interop.ledger;

import java.util.List;

/** Messages sent or received as one, and what the client knows of their fate. A blocking send is a group of one. */
record Transaction(Outcome outcome, List<Entry> entries) {
    enum Outcome {
        /** The broker answered. */
        CONFIRMED,
        /** The answer was lost, so the broker may have gone either way. */
        IN_DOUBT,
        /** The client never asked to commit. */
        ABANDONED
    }
}
