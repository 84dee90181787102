package org.ferrymq.interop.security;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.stomp.Frame;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.api.Test;

/** The table, with the files of an Artemis instance. */
@NotOnClassic
class ArtemisAccessTest extends AccessTable {
    private static final String EVERYONE = "members,outsiders,guests";
    private static final Map<String, String> FILES = Map.of(
        "bootstrap.xml", """
            <broker xmlns="http://activemq.apache.org/schema">
              <jaas-security domain="activemq"/>
              <server configuration="file:broker.xml"/>
            </broker>""",
        "login.config", """
            activemq {
              org.apache.activemq.artemis.spi.core.security.jaas.PropertiesLoginModule sufficient
                org.apache.activemq.jaas.properties.user="users.properties"
                org.apache.activemq.jaas.properties.role="roles.properties";
              org.apache.activemq.artemis.spi.core.security.jaas.GuestLoginModule sufficient
                credentialsInvalidate=true;
            };""",
        // Artemis's own code made these hashes.
        "users.properties", """
            mia = ENC(1024:96127BFA84EF846935D68396FFD3E9F4765D690BCE416F8004364D262ACF4B13:13B228E0673CB469800DE8CD\
            3EE7B48346E34870BC54DA2811A5B666155BE78B39D6266DE606F5EC32176EE41B618BD5AE59A6E3F9E0D855CDE82D326E1AFC45)
            otto = ENC(1024:218B6947519A7FB6DA401CE595944EC0CC6E55A4C97718C8109DC181D79B908C:BF14B2AA050B0AB58732541B\
            A8DF70990C10972266238A5F122ACAF1094D2AB45A028F8F9D098D3FF5FB04812F116E666EF5E34B5816324DEBCD78937A9D9956)
            """,
        "roles.properties", "members = mia\noutsiders = otto\n");

    private record Instance(List<Connector> connectors) implements BrokerConfig {
        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public Map<String, String> neighbours() {
            return FILES;
        }

        @Override
        public BrokerConfig forArtemis() {
            return this;
        }

        @Override
        public String render(Path dataDirectory) {
            return """
                <configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
                  <persistence-enabled>false</persistence-enabled>
                  <jmx-management-enabled>false</jmx-management-enabled>
                  <wildcard-addresses><any-words>&gt;</any-words></wildcard-addresses>
                  <acceptors><acceptor name="all">tcp://127.0.0.1:%d</acceptor></acceptors>
                  <security-settings>%s</security-settings>
                </core></configuration>""".formatted(connectors.get(0).port(),
                    setting(">", "members", "members") + setting("members.>", "members", EVERYONE)
                        + setting("lobby.>", "members,guests", EVERYONE) + setting("fixed.>", EVERYONE, "members")
                        + setting("ActiveMQ.Advisory.>", EVERYONE, EVERYONE)
                        + "<security-setting match='activemq.management'>" + permissions(EVERYONE, "send")
                        + permissions("members", "manage") + "</security-setting>");
        }
    }

    private static String setting(String match, String users, String creators) {
        return "<security-setting match='" + match + "'>" + permissions(users, "send", "consume", "browse")
            + permissions(creators, "createAddress", "createDurableQueue", "createNonDurableQueue",
                "deleteNonDurableQueue")
            + "</security-setting>\n";
    }

    private static String permissions(String roles, String... types) {
        return Stream.of(types).map(type -> "<permission type='" + type + "' roles='" + roles + "'/>\n")
            .collect(Collectors.joining());
    }

    @Test
    @FerryMqOnly
    void aManagementRequestTakesItsOwnRight() throws Exception {
        for (Visitor visitor : List.of(Visitor.MEMBER, Visitor.OUTSIDER)) {
            try (StompClient client = new StompClient(securedBroker().connector("stomp").port())) {
                Protocol.logIn(client, visitor);
                Frame answer = client.ask("SEND", new byte[0], "destination:activemq.management",
                    "_AMQ_ResourceName:broker", "_AMQ_Attribute:version");
                assertEquals(visitor == Visitor.MEMBER ? "RECEIPT" : "ERROR", answer.command(), answer::toString);
            }
        }
    }

    @Override
    Broker securedBroker() throws Exception {
        return useSharedBroker("artemis-security", () -> {
            Connector jms = PROVIDER.connector();
            return new Instance(List.of(jms, new Connector("stomp", "tcp", jms.port(), ""),
                new Connector("mqtt", "tcp", jms.port(), "")));
        });
    }
}
