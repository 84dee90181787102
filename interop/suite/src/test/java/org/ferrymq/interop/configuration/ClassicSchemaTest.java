package org.ferrymq.interop.configuration;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilderFactory;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Walks Classic's own schemas from the broker down, and asks FerryMQ about every name on the way. */
@FerryMqOnly
@ClassicClientOnly
class ClassicSchemaTest {
    /** An attribute that no schema has. Only in an element that FerryMQ reads is it reported. */
    private static final String PROBE = "zzProbe";
    private static final Pattern UNKNOWN = Pattern.compile("\\S+ (on|in) <[\\w-]+> is not known");
    /** The lists whose members the schemas leave open. */
    private static final Map<String, List<String>> MEMBERS = Map.of(
        "policyEntries", List.of("policyEntry"),
        "redeliveryPolicyEntries", List.of("redeliveryPolicy"),
        "filteredPersistenceAdapters", List.of("filteredKahaDB"),
        "forwardTo", List.of("queue", "topic", "filteredDestination"),
        "proxyConnectors", List.of("proxyConnector"));

    @TempDir
    Path scratch;

    private final Map<String, Element> types = new HashMap<>();
    private final Set<String> read = new TreeSet<>();
    private final Set<String> unknown = new TreeSet<>();

    @ParameterizedTest
    @ValueSource(strings = {"6", "5.19", "5.15", "5.7"})
    void everyNameHasAFate(String version) throws Exception {
        DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultNSInstance();
        Path file = Check.CLASSIC_FILES.resolve(version).resolve("activemq.xsd");
        Element schema = factory.newDocumentBuilder().parse(file.toFile()).getDocumentElement();
        within(schema, "element").stream().filter(each -> each.getParentNode() == schema)
            .forEach(each -> types.put(each.getAttribute("name"), each));

        visit("%s", "broker");

        assertEquals(Set.of(), unknown);
        List<String> landmarks = List.of("kahaDB", "policyEntry", "individualDeadLetterStrategy", "memoryUsage",
            "transportConnector", "filteredDestination", "redeliveryPolicy", "managementContext");
        assertTrue(read.containsAll(landmarks) && read.size() > 40, "only these were read: " + read);
    }

    /** The surroundings are a document with %s where the element goes. */
    private void visit(String surroundings, String name) throws Exception {
        Element type = types.get(name);
        List<String> attributes = values(type, "attribute", "name");
        String given = attributes.stream().map(each -> " " + each + "='1'").collect(Collectors.joining());
        String output = check(surroundings.formatted("<" + name + " " + PROBE + "='1'" + given + "/>"));
        if (!output.contains("`" + PROBE + "` on <" + name + "> is not known") || !read.add(name)) {
            return;
        }
        String inside = surroundings.formatted("<%s>%%s</%1$s>".formatted(name));
        Map<String, List<String>> members = new LinkedHashMap<>();
        StringBuilder children = new StringBuilder();
        for (Element child : within(type, "element").stream().filter(each -> each.hasAttribute("name")).toList()) {
            String property = child.getAttribute("name");
            members.put(property, MEMBERS.getOrDefault(property, values(child, "element", "ref")));
            boolean takesText = members.get(property).isEmpty() && attributes.contains(property);
            children.append("<%s>%s</%1$s>".formatted(property, takesText ? "1" : ""));
        }
        String fates = members.isEmpty() ? "" : check(inside.formatted(children));
        members.keySet().removeIf(property -> fates.contains("<" + property + "> in <" + name + "> is not needed"));
        for (Map.Entry<String, List<String>> property : members.entrySet()) {
            for (String member : property.getValue()) {
                visit(inside.formatted("<%s>%%s</%1$s>".formatted(property.getKey())), member.replace("tns:", ""));
            }
        }
    }

    /** Notes the names that are not known, and gives the whole output. */
    private String check(String document) throws Exception {
        String output = Check.of(Files.writeString(scratch.resolve("activemq.xml"), document), scratch).output();
        assertTrue(output.contains("FerryMQ cannot run") || output.contains("FerryMQ can run"), output);
        UNKNOWN.matcher(output).results().map(MatchResult::group).filter(each -> !each.contains(PROBE))
            .forEach(unknown::add);
        return output;
    }

    private static List<String> values(Element parent, String tag, String attribute) {
        return within(parent, tag).stream().map(each -> each.getAttribute(attribute))
            .filter(value -> !value.isEmpty()).distinct().toList();
    }

    private static List<Element> within(Element parent, String tag) {
        NodeList nodes = parent.getElementsByTagNameNS(XMLConstants.W3C_XML_SCHEMA_NS_URI, tag);
        return IntStream.range(0, nodes.getLength()).mapToObj(index -> (Element) nodes.item(index)).toList();
    }
}
