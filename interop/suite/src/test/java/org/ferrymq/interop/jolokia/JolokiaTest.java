package org.ferrymq.interop.jolokia;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.management.ObjectName;
import org.ferrymq.interop.broker.WithJolokia;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.Ports;
import org.jolokia.client.JolokiaClient;
import org.jolokia.client.JolokiaClientBuilder;
import org.jolokia.client.exception.JolokiaRemoteException;
import org.jolokia.client.request.HttpMethod;
import org.jolokia.client.request.JolokiaExecRequest;
import org.jolokia.client.request.JolokiaListRequest;
import org.jolokia.client.request.JolokiaReadRequest;
import org.jolokia.client.request.JolokiaRequest;
import org.jolokia.client.request.JolokiaSearchRequest;
import org.jolokia.client.response.JolokiaSearchResponse;
import org.jolokia.json.parser.JSONParser;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

/** The base of the tests that use Jolokia's Java client, and the requests of other tools. */
abstract class JolokiaTest extends JmsTest {
    protected static final String S = "java.lang.String";

    private static final int PORT = Ports.free();
    private static final String ORIGIN = "http://127.0.0.1:" + PORT;

    protected JolokiaClient jolokia;

    /** Where this ActiveMQ has Jolokia. */
    abstract String basePath();

    @BeforeEach
    void openClient() throws Exception {
        useSharedBroker("jolokia", () -> new WithJolokia(
            new XmlConfig().attribute("useJmx", "true").attribute("schedulerSupport", "true"), PORT));
        jolokia = new JolokiaClientBuilder().url(ORIGIN + basePath())
            .user(WithJolokia.USER).password(WithJolokia.PASSWORD).build();
        Await.until("the agent answers", () -> broker().process().output().contains("127.0.0.1:" + PORT));
    }

    @AfterEach
    void closeClient() throws Exception {
        jolokia.close();
    }

    /** A GET if there is no body. */
    protected static Object http(String path, String body) throws Exception {
        byte[] login = (WithJolokia.USER + ":" + WithJolokia.PASSWORD).getBytes(UTF_8);
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(ORIGIN + path)).header("Origin", ORIGIN)
            .header("Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
        if (body != null) {
            request.POST(HttpRequest.BodyPublishers.ofString(body));
        }
        HttpResponse<String> answer = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()
            .send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertEquals(200, answer.statusCode(), answer.body());
        return new JSONParser().parse(answer.body());
    }

    /** Follows keys and indexes into JSON. */
    protected static Object at(Object json, Object... steps) {
        Object found = json;
        for (Object step : steps) {
            assertNotNull(found, () -> "there is no " + List.of(steps) + " in " + json);
            found = step instanceof Integer index ? ((List<?>) found).get(index) : ((Map<?, ?>) found).get(step);
        }
        return found;
    }

    protected Object value(JolokiaRequest request, HttpMethod method) throws Exception {
        return jolokia.execute(request, method).getValue();
    }

    protected Object read(String bean, String attribute) throws Exception {
        return value(new JolokiaReadRequest(bean, attribute), HttpMethod.GET);
    }

    protected Object exec(String bean, String operation, Object... arguments) throws Exception {
        return value(new JolokiaExecRequest(bean, operation, arguments), HttpMethod.POST);
    }

    protected Set<ObjectName> search(String pattern) throws Exception {
        JolokiaSearchResponse found = jolokia.execute(new JolokiaSearchRequest(pattern));
        return Set.copyOf(found.getObjectNames());
    }

    /** Waits for the values, which are written as "Name=value Other=value". */
    protected void assertAttributes(String bean, String expected) throws Exception {
        Map<String, String> wanted = new TreeMap<>();
        for (String pair : expected.split(" ")) {
            wanted.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
        }
        Map<String, String> found = new HashMap<>();
        try {
            Await.until("the attributes are as expected", () -> {
                Object all = value(new JolokiaReadRequest(bean, wanted.keySet().toArray(String[]::new)), null);
                wanted.keySet().forEach(name -> found.put(name, String.valueOf(at(all, name))));
                return found.equals(wanted);
            });
        } catch (AssertionError late) {
            assertEquals(wanted, new TreeMap<>(found));
        }
    }

    /** Checks that the MBean lists these attributes and these operations, which have their signatures. */
    protected void assertLists(String bean, String attributes, String operations) throws Exception {
        ObjectName own = new ObjectName(bean);
        Object description = at(value(new JolokiaListRequest(own), HttpMethod.POST),
            own.getDomain(), own.getCanonicalKeyPropertyListString());
        for (String attribute : attributes.split(" ")) {
            assertNotNull(at(description, "attr", attribute, "type"), attribute);
        }
        for (String operation : operations.split(" ")) {
            String name = operation.substring(0, operation.indexOf('('));
            Object listed = at(description, "op", name);
            assertNotNull(listed, name);
            List<?> overloads = listed instanceof List<?> several ? several : List.of(listed);
            assertEquals(1, overloads.stream().filter(it -> operation.equals(name + signature(it))).count(), operation);
        }
    }

    private static String signature(Object overload) {
        return ((List<?>) at(overload, "args")).stream().map(it -> at(it, "type").toString().replace(S, "S"))
            .collect(Collectors.joining(",", "(", ")"));
    }

    protected static void assertFails(int status, String type, Executable request) {
        JolokiaRemoteException failure = assertThrows(JolokiaRemoteException.class, request);
        assertEquals(status + " " + type, failure.getStatus() + " " + failure.getErrorType());
    }
}
