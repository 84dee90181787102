package org.ferrymq.interop.security;

import static org.ferrymq.interop.security.Visitor.MEMBER;
import static org.ferrymq.interop.security.Visitor.OUTSIDER;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;

/** The table, with Classic's LDAP module and its cached map. */
@NotOnArtemis
class ClassicLdapAccessTest extends AccessTable {
    /** Those that both brokers' modules have. The bases are relative to the URL's. */
    static final String OPTIONS = """
        initialContextFactory=com.sun.jndi.ldap.LdapCtxFactory connectionProtocol=s authentication=simple
        userBase="ou=people" userSearchMatching="(uid={0})" userSearchSubtree=false
        roleBase="ou=roles" roleName=cn roleSearchMatching="(member=uid={1},ou=people,o=shop)"
        expandRoles=true expandRolesMatching="(member={0})"
        """;

    private static XmlConfig config(Slapd slapd, String map, String attributes) {
        // Classic's own code encrypted this password.
        return new XmlConfig().connector("stomp", "stomp").connector("mqtt", "mqtt").neighbour("login.config", """
            activemq-domain {
              org.apache.activemq.jaas.EncryptableLDAPLoginModule sufficient
                connectionURL="%s/o=shop" connectionUsername="%s" encryptionPassword=activemq
                connectionPassword="ENC(AcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=)" %s;
              org.apache.activemq.jaas.GuestLoginModule sufficient credentialsInvalidate=true;
            };""".formatted(slapd.url, Slapd.ROOT, OPTIONS)).element("""
            <plugins>
              <jaasAuthenticationPlugin/>
              <authorizationPlugin><map>
                <%s connectionURL="%s" connectionUsername="uid=broker,o=shop" connectionPassword="secret" %s/>
              </map></authorizationPlugin>
            </plugins>""".formatted(map, slapd.url, attributes));
    }

    @Override
    Broker securedBroker() throws Exception {
        Slapd slapd = Slapd.shared();
        return useSharedBroker("classic-ldap", () -> config(slapd, "cachedLDAPAuthorizationMap", """
            queueSearchBase="ou=Queue,ou=rights,o=shop" topicSearchBase="ou=Topic,ou=rights,o=shop"
            tempSearchBase="cn=Temp,ou=rights,o=shop" refreshInterval="300000"
            legacyGroupMapping="false" userObjectClass="inetOrgPerson\""""));
    }

    @Test
    void aPermissionMayNameOneUser() throws Exception {
        assertTrue(Protocol.JMS.isAllowed(securedBroker(), OUTSIDER, Operation.SEND, "ottos.a"));
        assertFalse(Protocol.JMS.isAllowed(securedBroker(), MEMBER, Operation.SEND, "ottos.a"));
    }

    @Test
    void theOtherMapKnowsOnlyNames() throws Exception {
        Broker broker = startBroker(config(Slapd.shared(), "lDAPAuthorizationMap", """
            queueSearchMatchingFormat="cn={0},ou=names,o=shop" advisorySearchBase="cn=advisories,o=shop"
            tempSearchBase="cn=Temp,ou=rights,o=shop"
            readAttribute="member" writeAttribute="member" adminAttribute="member\""""));
        assertFalse(Protocol.JMS.isAllowed(broker, MEMBER, Operation.PUBLISH, "orders"));
        for (Operation operation : new Operation[] {Operation.SEND, Operation.CONSUME, Operation.CREATE_TEMPORARY}) {
            assertTrue(Protocol.JMS.isAllowed(broker, MEMBER, operation, "orders"), operation::name);
            assertFalse(Protocol.JMS.isAllowed(broker, OUTSIDER, operation, "orders"), operation::name);
        }
        assertFalse(Protocol.JMS.isAllowed(broker, MEMBER, Operation.SEND, "all.a"));
    }
}
