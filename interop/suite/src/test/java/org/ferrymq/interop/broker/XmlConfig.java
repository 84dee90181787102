package org.ferrymq.interop.broker;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.ferrymq.interop.client.Provider;

/** An activemq.xml that FerryMQ and Classic both accept. It starts with a connector for the client under test. */
public final class XmlConfig implements BrokerConfig {
    public static final String BROKER_NAME = "interop";

    private static final AtomicInteger TABLE_SETS = new AtomicInteger();

    private final Map<String, String> brokerAttributes = new LinkedHashMap<>();
    private final Map<String, String> kahaDbAttributes = new LinkedHashMap<>();
    private final List<Connector> connectors = new ArrayList<>();
    private final List<String> policyEntries = new ArrayList<>();
    private final List<String> destinations = new ArrayList<>();
    private final List<String> elements = new ArrayList<>();
    private final Map<String, String> filters = new LinkedHashMap<>();
    private final Map<String, String> neighbours = new LinkedHashMap<>();
    private boolean freesDiskQuickly;
    private DatabaseServer database;
    private String jdbcAdapter;

    public XmlConfig() {
        attribute("brokerName", BROKER_NAME);
        attribute("useJmx", "false");
        connectors.add(Provider.underTest().connector());
        DatabaseServer.underTest().ifPresent(server -> jdbc(server, newTablePrefix(), "", ""));
        if (System.getProperty("interop.store").equals("journals")) {
            filteredKahaDb("perDestination='true'", "kahadb");
        }
    }

    /** One that no other broker of this run has. */
    public static String newTablePrefix() {
        return "t" + TABLE_SETS.incrementAndGet() + "_";
    }

    /** Keeps messages in a database. The adapter's further attributes and children are XML, or empty. */
    public XmlConfig jdbc(DatabaseServer server, String tablePrefix, String attributes, String children) {
        database = server;
        jdbcAdapter = "<jdbcPersistenceAdapter dataSource='#database' " + attributes + ">" + children
            + "<statements><statements" + xml("tablePrefix", tablePrefix) + "/></statements></jdbcPersistenceAdapter>";
        return this;
    }

    /** Sets an attribute of the broker element. */
    public XmlConfig attribute(String name, String value) {
        brokerAttributes.put(name, value);
        return this;
    }

    /** Makes journal files so small that a short test fills and recycles them. */
    public XmlConfig smallSegments() {
        return kahaDb("journalMaxFileLength", "1mb");
    }

    /** Has small segments, and makes Classic free those of both its stores at once instead of every 30 s. */
    public XmlConfig quickCleanUp() {
        freesDiskQuickly = true;
        return smallSegments().kahaDb("checkpointInterval", "200").kahaDb("cleanupInterval", "200");
    }

    /** Sets an attribute of the kahaDB element. */
    public XmlConfig kahaDb(String name, String value) {
        kahaDbAttributes.put(name, value);
        return this;
    }

    /** Makes the store an mKahaDB. The filter's attributes are XML, and its directory is in the data directory. */
    public XmlConfig filteredKahaDb(String attributes, String directory) {
        filters.put(attributes, directory);
        return this;
    }

    /** Sets the limits, such as "8mb". The attributes of systemUsage are XML, or empty. */
    public XmlConfig systemUsage(String attributes, String memory, String store, String temp) {
        return element("<systemUsage><systemUsage " + attributes + ">" + usage("memoryUsage", memory)
            + usage("storeUsage", store) + usage("tempUsage", temp) + "</systemUsage></systemUsage>");
    }

    /** Adds a policyEntry. The kind is "queue" or "topic"; the attributes and children are XML, or empty. */
    public XmlConfig policy(String kind, String names, String attributes, String children) {
        policyEntries.add("<policyEntry" + xml(kind, names) + " " + attributes + ">" + children + "</policyEntry>");
        return this;
    }

    /** Declares a destination to create at start-up. The kind is "queue" or "topic". */
    public XmlConfig destination(String kind, String name) {
        destinations.add("<" + kind + xml("physicalName", name) + "/>");
        return this;
    }

    /** Adds any other child of the broker element, as XML. */
    public XmlConfig element(String xml) {
        elements.add(xml);
        return this;
    }

    public XmlConfig neighbour(String fileName, String text) {
        neighbours.put(fileName, text);
        return this;
    }

    @Override
    public Map<String, String> neighbours() {
        return neighbours;
    }

    public XmlConfig connector(String name, String scheme, String... options) {
        connectors.add(Connector.onFreePort(name, scheme, options));
        return this;
    }

    @Override
    public BrokerConfig forArtemis() {
        return new ArtemisConfig(connectors, isPersistent(), "");
    }

    @Override
    public String fileName() {
        return "activemq.xml";
    }

    @Override
    public List<Connector> connectors() {
        return connectors;
    }

    @Override
    public String render(Path dataDirectory) {
        String connectorElements = connectors.stream()
            .map(each -> "      <transportConnector" + xml("name", each.name()) + xml("uri", each.brokerUri()) + "/>\n")
            .collect(Collectors.joining());
        return """
            <beans xmlns="http://www.springframework.org/schema/beans"
                   xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
                   xsi:schemaLocation="
                     http://www.springframework.org/schema/beans
                     http://www.springframework.org/schema/beans/spring-beans.xsd
                     http://activemq.apache.org/schema/core
                     http://activemq.apache.org/schema/core/activemq-core.xsd">
              <broker xmlns="http://activemq.apache.org/schema/core"%s%s>
            %s    <transportConnectors>
            %s    </transportConnectors>
              </broker>
            %s</beans>
            """.formatted(xml(brokerAttributes), xml("dataDirectory", dataDirectory.toString()),
                destinationElements() + enclose("", elements, "") + persistenceAdapter(dataDirectory)
                    + tempDataStore(dataDirectory),
                connectorElements, database == null ? "" : database.dataSourceBean("database"));
    }

    private String destinationElements() {
        return enclose("<destinationPolicy><policyMap><policyEntries>", policyEntries,
                "</policyEntries></policyMap></destinationPolicy>")
            + enclose("<destinations>", destinations, "</destinations>");
    }

    private static String enclose(String open, List<String> elements, String close) {
        if (elements.isEmpty()) {
            return "";
        }
        return "    " + open + "\n      " + String.join("\n      ", elements) + "\n    " + close + "\n";
    }

    private boolean isPersistent() {
        return !"false".equals(brokerAttributes.get("persistent"));
    }

    private String persistenceAdapter(Path dataDirectory) {
        if (!isPersistent()) {
            return "";
        }
        if (database != null) {
            return "    <persistenceAdapter>" + jdbcAdapter + "</persistenceAdapter>\n";
        }
        if (filters.isEmpty()) {
            return kahaDbIn(dataDirectory.resolve("kahadb"));
        }
        List<String> filtered = filters.entrySet().stream().map(each -> "<filteredKahaDB " + each.getKey() + ">"
            + kahaDbIn(dataDirectory.resolve(each.getValue())) + "</filteredKahaDB>").toList();
        return enclose("<persistenceAdapter><mKahaDB" + xml("directory", dataDirectory.resolve("kahadb").toString())
            + "><filteredPersistenceAdapters>", filtered,
            "</filteredPersistenceAdapters></mKahaDB></persistenceAdapter>");
    }

    private String kahaDbIn(Path directory) {
        return "    <persistenceAdapter><kahaDB" + xml("directory", directory.toString())
            + xml(kahaDbAttributes) + "/></persistenceAdapter>\n";
    }

    private String tempDataStore(Path dataDirectory) {
        if (!freesDiskQuickly || Product.underTest() != Product.CLASSIC) {
            return "";
        }
        return "    <tempDataStore><pListStoreImpl" + xml("directory", dataDirectory.resolve("temp").toString())
            + " journalMaxFileLength='1048576' cleanupInterval='200'/></tempDataStore>\n";
    }

    private static String usage(String name, String limit) {
        return "<%s><%1$s limit='%s'/></%1$s>".formatted(name, limit);
    }

    private static String xml(Map<String, String> attributes) {
        return attributes.entrySet().stream()
            .map(each -> xml(each.getKey(), each.getValue()))
            .collect(Collectors.joining());
    }

    private static String xml(String name, String value) {
        return " " + name + "=\"" + value.replace("&", "&amp;").replace("<", "&lt;").replace("\"", "&quot;") + "\"";
    }
}
