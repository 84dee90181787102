package org.ferrymq.interop.configuration;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Walks the schema in Artemis's jar. Beside each element's names stands a made-up one, which must be noticed. */
@FerryMqOnly
@ClassicClientOnly
class ArtemisSchemaTest {
    private static final String MADE_UP = "zzqqxxjj";
    /** Their fate covers all that is in them. */
    private static final String WHOLES = """
        amqp-connection bridge broadcast-group cluster-connection cluster-connection-uri connection-router
        connector-service connectors discovery-group discovery-group-ref federation grouping-handler
        lock-coordinator replication shared-store transformer""";

    private final List<String> unknown = new ArrayList<>();
    private final Set<String> wholes = new TreeSet<>();
    private int checkedNames;
    private Element schema;

    @TempDir
    private Path directory;

    @Test
    void everyNameHasAFate() throws Exception {
        schema = DocumentBuilderFactory.newDefaultNSInstance().newDocumentBuilder()
            .parse(Check.ARTEMIS_FILES.resolve("schema/artemis-configuration.xsd").toFile()).getDocumentElement();
        walk(global("element", "core"), "<configuration>%s</configuration>");
        assertEquals(List.of(), unknown);
        assertEquals(new TreeSet<>(List.of(WHOLES.split("\\s+"))), wholes);
        assertTrue(checkedNames > 300, checkedNames + " names were checked");
    }

    /** The surroundings have a %s where the element goes. */
    private void walk(Element element, String surroundings) throws Exception {
        String name = element.getAttribute("name");
        List<Element> members = members(element).toList();
        if (members.isEmpty()) {
            return;
        }
        List<String> names = members.stream().map(ArtemisSchemaTest::marked).toList();
        String report = check(surroundings, name, names);
        if (!isUnknown(report, "@" + MADE_UP, name)) {
            wholes.add(name);
            return;
        }
        assertTrue(isUnknown(report, MADE_UP, name) || names.stream().allMatch(each -> each.startsWith("@")), report);
        checkedNames += names.size();
        names.stream().filter(each -> isUnknown(report, each, name)).forEach(each -> unknown.add(name + "/" + each));
        for (Element member : members) {
            walk(member, surroundings.formatted("<" + name + ">%s</" + name + ">"));
        }
    }

    private String check(String surroundings, String parent, List<String> names) throws Exception {
        StringBuilder attributes = new StringBuilder();
        StringBuilder children = new StringBuilder();
        // The made-up names come last, so that a report that is cut short lacks them.
        for (String name : Stream.concat(names.stream(), Stream.of("@" + MADE_UP, MADE_UP)).toList()) {
            if (name.startsWith("@")) {
                attributes.append("\n").append(name.substring(1)).append("='1'");
            } else {
                children.append("\n<").append(name).append("/>");
            }
        }
        String element = "<" + parent + attributes + ">" + children + "</" + parent + ">";
        Path file = Files.writeString(directory.resolve("broker.xml"), surroundings.formatted(element));
        Check check = Check.of(file, directory);
        assertEquals(1, check.status(), check::output);
        return check.output();
    }

    private static boolean isUnknown(String report, String name, String parent) {
        String thing = name.startsWith("@") ? "`" + name.substring(1) + "` on" : "<" + name + "> in";
        return report.contains(thing + " <" + parent + "> is not known");
    }

    private static String marked(Element member) {
        return ("attribute".equals(member.getLocalName()) ? "@" : "") + member.getAttribute("name");
    }

    /** The declarations of the elements and attributes directly in this one. */
    private Stream<Element> members(Element declaration) {
        String type = declaration.getAttribute("type") + declaration.getAttribute("base");
        Stream<Element> inherited = Stream.ofNullable(global("complexType", type)).flatMap(this::members);
        return Stream.concat(inherited, children(declaration).flatMap(child -> switch (child.getLocalName()) {
            case "element", "attribute" ->
                Stream.of(child.hasAttribute("ref") ? global("element", child.getAttribute("ref")) : child);
            default -> members(child);
        }));
    }

    private Element global(String kind, String name) {
        return children(schema)
            .filter(each -> kind.equals(each.getLocalName()) && name.equals(each.getAttribute("name")))
            .findFirst().orElse(null);
    }

    private static Stream<Element> children(Element parent) {
        NodeList nodes = parent.getChildNodes();
        return IntStream.range(0, nodes.getLength()).mapToObj(nodes::item)
            .filter(Element.class::isInstance).map(Element.class::cast);
    }
}
