package org.ferrymq.interop.security;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The table, with the files of an Artemis instance. */
@NotOnClassic
class ArtemisAccessTest extends AccessTable {
    private static final String MODULE = """
        PropertiesLoginModule sufficient
          org.apache.activemq.jaas.properties.user="users.properties"
          org.apache.activemq.jaas.properties.role="roles.properties\"""";
    private static final Map<String, String> FILES = Map.of(
        // Artemis's own code made these hashes.
        "users.properties", """
            mia = ENC(1024:96127BFA84EF846935D68396FFD3E9F4765D690BCE416F8004364D262ACF4B13:13B228E0673CB469800DE8CD\
            3EE7B48346E34870BC54DA2811A5B666155BE78B39D6266DE606F5EC32176EE41B618BD5AE59A6E3F9E0D855CDE82D326E1AFC45)
            otto = ENC(1024:218B6947519A7FB6DA401CE595944EC0CC6E55A4C97718C8109DC181D79B908C:BF14B2AA050B0AB58732541B\
            A8DF70990C10972266238A5F122ACAF1094D2AB45A028F8F9D098D3FF5FB04812F116E666EF5E34B5816324DEBCD78937A9D9956)
            """,
        "roles.properties", Visitor.ROLES);

    @ParameterizedTest
    @FerryMqOnly
    @EnumSource(names = {"JMS", "STOMP"})
    void aManagementRequestTakesItsOwnRight(Protocol protocol) throws Exception {
        for (Visitor visitor : List.of(Visitor.MEMBER, Visitor.OUTSIDER, Visitor.ANONYMOUS)) {
            boolean isAllowed = protocol.isAllowed(securedBroker(), visitor, Operation.MANAGE, "activemq.management");
            assertEquals(visitor == Visitor.MEMBER, isAllowed, visitor::toString);
        }
    }

    @Override
    Broker securedBroker() throws Exception {
        return useSharedBroker("artemis-security", () -> ArtemisInstance.of("", MODULE, FILES, ArtemisInstance.RIGHTS));
    }
}
