package org.ferrymq.interop.security;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.tls.Keys;
import org.junit.jupiter.api.Test;

/** The table with Classic's files for users who show a certificate over TLS. Classic takes no others there. */
@NotOnArtemis
class ClassicCertificateAccessTest extends AccessTable {
    @Override
    Broker securedBroker() throws Exception {
        Keys.make();
        return useSharedBroker("classic-certificates", () -> {
            XmlConfig config = ClassicAccessTest.config("<jaasDualAuthenticationPlugin/>", "");
            for (String name : List.of(PROVIDER.connector().name(), "stomp", "mqtt")) {
                String scheme = Map.of("openwire", "ssl", "core", "auto+ssl").getOrDefault(name, name + "+ssl");
                config.connector(name + "+ssl", scheme, "transport." + Protocol.ASKS_FOR_CERTIFICATE);
            }
            return config.element(Keys.sslContext().replaceAll(" crlPath='.*'", ""))
                .neighbour("subjects.properties", Visitor.SUBJECTS).neighbour("roles.properties", Visitor.ROLES)
                .neighbour("login.config", """
                    activemq-domain {
                      org.apache.activemq.jaas.GuestLoginModule sufficient credentialsInvalidate=true;
                    };
                    activemq-ssl-domain {
                      org.apache.activemq.jaas.TextFileCertificateLoginModule required
                        org.apache.activemq.jaas.textfiledn.user="subjects.properties"
                        org.apache.activemq.jaas.textfiledn.group="roles.properties";
                    };""");
        });
    }

    @Test
    void theGuestsOfThePlainPortsAreNotLetInOverTls() throws Exception {
        int port = securedBroker().connector("stomp+ssl").port();
        String answer;
        try (StompClient client = new StompClient(Keys.open("nobody", port))) {
            client.write("CONNECT", new byte[0], "accept-version:1.2", "host:a");
            answer = client.read().command();
        } catch (IOException refusedHandshake) {
            answer = "ERROR";
        }
        assertEquals("ERROR", answer);
    }
}
