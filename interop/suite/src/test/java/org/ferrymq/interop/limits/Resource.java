package org.ferrymq.interop.limits;

import jakarta.jms.DeliveryMode;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;

/** What a backlog can use up. */
enum Resource {
    MEMORY(DeliveryMode.NON_PERSISTENT, Resource.VM_CURSOR, "its full share of memory"),
    STORE(DeliveryMode.PERSISTENT, "", "the store has reached its limit of 8388608 bytes"),
    TEMP(DeliveryMode.NON_PERSISTENT, "", "the temporary store has reached its limit of 8388608 bytes");

    /** Keeps a queue's non-persistent backlog in memory. */
    static final String VM_CURSOR = "<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>";
    /** More than fits in any of them. */
    static final Backlog TOO_MUCH = Backlog.ofMebibytes(20);

    private final int deliveryMode;
    private final String cursor;
    private final String cause;

    Resource(int deliveryMode, String cursor, String cause) {
        this.deliveryMode = deliveryMode;
        this.cursor = cursor;
        this.cause = cause;
    }

    /** A broker on which any queue's backlog uses this up, with attributes for systemUsage and the policyEntry. */
    XmlConfig config(String brokerWide, String perEntry) {
        return new XmlConfig().quickCleanUp().systemUsage(brokerWide, "64mb", "8mb", "8mb")
            .policy("queue", ">", "memoryLimit='1mb' " + perEntry, cursor);
    }

    int deliveryMode() {
        return deliveryMode;
    }

    /** FerryMQ's words for it. */
    String cause() {
        return cause;
    }
}
