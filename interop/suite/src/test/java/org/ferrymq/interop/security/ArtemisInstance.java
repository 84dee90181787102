package org.ferrymq.interop.security;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Provider;

/** The files of an Artemis instance with one acceptor, which admits guests after its one other login module. */
record ArtemisInstance(List<Connector> connectors, Map<String, String> neighbours, String settings)
        implements BrokerConfig {
    private static final String EVERYONE = "members,outsiders,guests";

    static final String RIGHTS = setting(">", "members", "members") + setting("members.>", "members", EVERYONE)
        + setting("lobby.>", "members,guests", EVERYONE) + setting("fixed.>", EVERYONE, "members")
        + setting("ActiveMQ.Advisory.>", EVERYONE, EVERYONE)
        + "<security-setting match='activemq.management'>" + permissions(EVERYONE, "send")
        + permissions("members", "manage") + "</security-setting>";

    /** The module starts with its class's simple name. */
    static ArtemisInstance of(String acceptorOptions, String module, Map<String, String> files, String settings) {
        Map<String, String> neighbours = new HashMap<>(files);
        neighbours.put("bootstrap.xml", """
            <broker xmlns="http://activemq.apache.org/schema">
              <jaas-security domain="activemq"/>
              <server configuration="file:broker.xml"/>
            </broker>""");
        neighbours.put("login.config", """
            activemq {
              org.apache.activemq.artemis.spi.core.security.jaas.%s;
              org.apache.activemq.artemis.spi.core.security.jaas.GuestLoginModule sufficient
                credentialsInvalidate=true;
            };""".formatted(module));
        Connector jms = Provider.underTest().connector();
        return new ArtemisInstance(Stream.of(jms.name(), "stomp", "mqtt")
            .map(name -> new Connector(name, jms.scheme(), jms.port(), acceptorOptions)).toList(),
            neighbours, settings);
    }

    @Override
    public String fileName() {
        return "broker.xml";
    }

    @Override
    public BrokerConfig forArtemis() {
        return this;
    }

    @Override
    public String render(Path dataDirectory) {
        Connector acceptor = connectors.get(0);
        return """
            <configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
              <persistence-enabled>false</persistence-enabled>
              <jmx-management-enabled>false</jmx-management-enabled>
              <wildcard-addresses><any-words>&gt;</any-words></wildcard-addresses>
              <acceptors><acceptor name="all">tcp://127.0.0.1:%d%s</acceptor></acceptors>
              <security-settings>%s</security-settings>
            </core></configuration>""".formatted(acceptor.port(),
                acceptor.options().isEmpty() ? "" : "?" + acceptor.options(), settings);
    }

    private static String setting(String match, String users, String creators) {
        return "<security-setting match='" + match + "'>" + permissions(users, "send", "consume", "browse")
            + permissions(creators, "createAddress", "createDurableQueue", "createNonDurableQueue",
                "deleteAddress", "deleteDurableQueue", "deleteNonDurableQueue")
            + "</security-setting>\n";
    }

    private static String permissions(String roles, String... types) {
        return Stream.of(types).map(type -> "<permission type='" + type + "' roles='" + roles + "'/>\n")
            .collect(Collectors.joining());
    }
}
