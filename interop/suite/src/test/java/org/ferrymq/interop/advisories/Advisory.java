package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.DataStructure;
import org.apache.activemq.command.DestinationInfo;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.RemoveInfo;

/** A message from an advisory topic, as an application reads it. */
record Advisory(ActiveMQMessage message) {
    static final String PREFIX = "ActiveMQ.Advisory.";

    /** The name of the topic that it was published to, without the prefix. */
    String topic() {
        return message.getDestination().getPhysicalName().replace(PREFIX, "");
    }

    <T extends DataStructure> T data(Class<T> type) {
        return assertInstanceOf(type, message.getDataStructure());
    }

    /** The id or the destination that its data structure is about, or null. */
    Object subject() {
        DataStructure data = message.getDataStructure();
        if (data instanceof ConnectionInfo connection) {
            return connection.getConnectionId();
        } else if (data instanceof ConsumerInfo consumer) {
            return consumer.getConsumerId();
        } else if (data instanceof ProducerInfo producer) {
            return producer.getProducerId();
        } else if (data instanceof DestinationInfo destination) {
            return destination.getDestination();
        } else if (data instanceof RemoveInfo removal) {
            return removal.getObjectId();
        }
        return data instanceof ActiveMQMessage original ? original.getJMSMessageID() : null;
    }

    /** Its properties with their types, except the three that name the broker. */
    Map<String, Object> details() throws IOException {
        Map<String, Object> details = new HashMap<>();
        for (String name : message.getProperties().keySet()) {
            details.put(name, message.getProperty(name));
        }
        details.keySet().removeAll(Set.of("originBrokerId", "originBrokerName", "originBrokerURL"));
        return details;
    }
}
