package org.ferrymq.interop.security;

import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.NotOnArtemis;

/** The table, with the users and rights in an activemq.xml. */
@NotOnArtemis
class ClassicAccessTest extends AccessTable {
    private static final String USERS = """
        <simpleAuthenticationPlugin anonymousAccessAllowed="true" anonymousGroup="guests"><users>
          <authenticationUser username="mia" password="secret" groups="members"/>
          <authenticationUser username="otto" password="pässwörd" groups="outsiders"/>
        </users></simpleAuthenticationPlugin>""";

    /** Further entries are XML, or empty. */
    static XmlConfig config(String authentication, String furtherEntries) {
        String entries = """
            <authorizationEntry %1$s="members.>" read="members" write="members" admin="*"/>
            <authorizationEntry %1$s="lobby.>" read="members,guests" write="members,guests" admin="*"/>
            <authorizationEntry %1$s="fixed.>" read="*" write="*" admin="members"/>
            """;
        return new XmlConfig().connector("stomp", "stomp").connector("mqtt", "mqtt").element("""
            <plugins>
              %s
              <authorizationPlugin><map><authorizationMap>
                <authorizationEntries>
                  <authorizationEntry topic="ActiveMQ.Advisory.>" read="*" write="*" admin="*"/>
                  %s
                </authorizationEntries>
                <tempDestinationAuthorizationEntry>
                  <tempDestinationAuthorizationEntry read="members" write="members" admin="members"/>
                </tempDestinationAuthorizationEntry>
              </authorizationMap></map></authorizationPlugin>
            </plugins>""".formatted(authentication,
                entries.formatted("queue") + entries.formatted("topic") + furtherEntries));
    }

    @Override
    Broker securedBroker() throws Exception {
        return useSharedBroker("classic-security", () -> config(USERS, ""));
    }
}
