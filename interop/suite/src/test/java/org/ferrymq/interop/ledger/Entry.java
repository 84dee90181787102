package org.ferrymq.interop.ledger;

/** One message. A producer never uses a number twice, not even after a send whose answer was lost. */
record Entry(String producer, int number, String queue) {
    @Override
    public String toString() {
        return producer + "#" + number + " on " + queue;
    }
}
