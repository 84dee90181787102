package org.ferrymq.interop.broker;

import org.ferrymq.interop.support.Ports;

/** A loopback port that the broker listens on; the options are a URI query, or empty. */
public record Connector(String name, String scheme, int port, String options) {
    public static Connector onFreePort(String name, String scheme, String... options) {
        return new Connector(name, scheme, Ports.free(), String.join("&", options));
    }

    /** Where a client connects. It carries none of the broker's options. */
    public String url() {
        return scheme + "://127.0.0.1:" + port;
    }

    String brokerUri() {
        return options.isEmpty() ? url() : url() + "?" + options;
    }
}
