package org.ferrymq.interop.security;

import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.NotOnClassic;
import org.ferrymq.interop.tls.Keys;

/** The table over TLS, with Artemis's files for users who show a certificate. */
@NotOnClassic
class ArtemisCertificateAccessTest extends AccessTable {
    private static final String MODULE = """
        TextFileCertificateLoginModule sufficient
          org.apache.activemq.jaas.textfiledn.user="subjects.properties"
          org.apache.activemq.jaas.textfiledn.role="roles.properties\"""";

    private static String acceptorOptions() {
        return Keys.acceptorOptions("broker").replace('&', ';') + ";" + Protocol.ASKS_FOR_CERTIFICATE;
    }

    @Override
    Broker securedBroker() throws Exception {
        Keys.make();
        Map<String, String> files = Map.of("subjects.properties", Visitor.SUBJECTS, "roles.properties", Visitor.ROLES);
        return useSharedBroker("artemis-certificates",
            () -> ArtemisInstance.of(acceptorOptions(), MODULE, files, ArtemisInstance.RIGHTS));
    }
}
