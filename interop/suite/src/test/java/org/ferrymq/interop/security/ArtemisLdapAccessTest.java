package org.ferrymq.interop.security;

import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.NotOnClassic;
import org.ferrymq.interop.tls.Keys;

/** The table, with Artemis's LDAP module over TLS, and its plugin. Artemis's own code masked the password. */
@NotOnClassic
class ArtemisLdapAccessTest extends AccessTable {
    @Override
    Broker securedBroker() throws Exception {
        String url = Slapd.shared().url;
        String module = """
            LDAPLoginModule sufficient connectionURL="%s/o=shop" connectionUsername="uid=broker,o=shop"
              connectionPassword="ENC(-41e444c3ed07d6dd)" readTimeout="20000" connectionTimeout="20000"
              java.naming.ldap.factory.socket=
                "org.apache.activemq.artemis.spi.core.security.jaas.LDAPLoginSSLSocketFactory"
              truststorePath="%s" truststorePassword="%s" %s
            """.formatted(Slapd.shared().secureUrl, Keys.path(Keys.TRUST), Keys.PASSWORD,
                ClassicLdapAccessTest.OPTIONS);
        String plugin = """
            <security-setting-plugin
                class-name="org.apache.activemq.artemis.core.server.impl.LegacyLDAPSecuritySettingPlugin">
              <setting name="connectionURL" value="%s"/>
              <setting name="connectionUsername" value="uid=broker,o=shop"/>
              <setting name="connectionPassword" value="ENC(-41e444c3ed07d6dd)"/>
              <setting name="connectionProtocol" value="s"/>
              <setting name="destinationBase" value="ou=rights,o=shop"/>
              <setting name="roleAttribute" value="member"/>
              <setting name="enableListener" value="false"/>
              <setting name="anyWordsWildcardConversion" value="&gt;"/>
            </security-setting-plugin>""".formatted(url);
        return useSharedBroker("artemis-ldap", () -> ArtemisInstance.of("", module, Map.of(), plugin));
    }
}
