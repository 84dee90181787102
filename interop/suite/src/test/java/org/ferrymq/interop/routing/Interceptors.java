package org.ferrymq.interop.routing;

import org.ferrymq.interop.broker.XmlConfig;

/** Builds the destinationInterceptors element. */
final class Interceptors {
    private Interceptors() {}

    static XmlConfig with(String interceptors) {
        return new XmlConfig().element("<destinationInterceptors>" + interceptors + "</destinationInterceptors>");
    }

    static XmlConfig withVirtualDestinations(String... destinations) {
        return with("<virtualDestinationInterceptor><virtualDestinations>\n" + String.join("\n", destinations)
            + "\n</virtualDestinations></virtualDestinationInterceptor>");
    }

    /** The kind is "Queue" or "Topic"; the attributes and targets are XML. */
    static String composite(String kind, String name, String attributes, String... targets) {
        return "<composite%s name='%s' %s><forwardTo>%s</forwardTo></composite%1$s>"
            .formatted(kind, name, attributes, String.join("", targets));
    }

    static String toQueue(String name) {
        return "<queue physicalName='" + name + "'/>";
    }

    static String toTopic(String name) {
        return "<topic physicalName='" + name + "'/>";
    }

    /** The kind is "queue" or "topic". */
    static String filtered(String selector, String kind, String name) {
        return "<filteredDestination selector=\"%s\" %s='%s'/>".formatted(selector, kind, name);
    }
}
