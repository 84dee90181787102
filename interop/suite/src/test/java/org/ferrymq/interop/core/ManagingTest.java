package org.ferrymq.interop.core;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.artemis.api.core.JsonUtil;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientRequestor;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.apache.activemq.artemis.json.JsonObject;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests that send requests to activemq.management with the Core API. */
abstract class ManagingTest extends CoreTest {
    protected static final String BROKER = "broker";

    protected ClientSession session;
    private ClientRequestor requestor;
    /** The resource of this test's queue. */
    protected String own;

    /** Call it again for another broker, or after a restart. */
    @BeforeEach
    void openRequestor() throws Exception {
        session = session();
        requestor = new ClientRequestor(session, "activemq.management");
        own = "queue." + name();
    }

    /** Returns the broker's ids of the messages. */
    protected List<Long> fill(int count) throws Exception {
        ClientProducer producer = producer(session);
        for (int number = 0; number < count; number++) {
            producer.send(message(session, "m" + number).putIntProperty("n", number));
        }
        return idsOf(name(), count);
    }

    protected List<Long> idsOf(String source, int count) throws Exception {
        List<Long> ids = new ArrayList<>();
        try (ClientConsumer browser = session.createConsumer(source, true)) {
            while (ids.size() < count) {
                ids.add(next(browser).getMessageID());
            }
        }
        return ids;
    }

    protected JsonObject list(String operation, String field, String value, int page, int size) throws Exception {
        String options = """
            {"field": "%s", "operation": "EQUALS", "value": "%s", "sortColumn": "%s", "sortOrder": "desc"}
            """.formatted(field, value, operation.equals("listQueues") ? "name" : field);
        return JsonUtil.readJsonObject((String) call(BROKER, operation, options, page, size));
    }

    protected String connectionOf(String clientId) throws Exception {
        return list("listConnections", "clientID", clientId, 1, 9).getJsonArray("data").getJsonObject(0)
            .getString("connectionID");
    }

    protected Object attribute(String resource, String attribute) throws Exception {
        ClientMessage request = session.createMessage(false);
        ManagementHelper.putAttribute(request, resource, attribute);
        return resultOf(requestor.request(request, PATIENCE));
    }

    protected Object call(String resource, String operation, Object... arguments) throws Exception {
        return resultOf(request(resource, operation, arguments));
    }

    protected ClientMessage request(String resource, String operation, Object... arguments) throws Exception {
        ClientMessage request = session.createMessage(false);
        ManagementHelper.putOperationInvocation(request, resource, operation, arguments);
        return requestor.request(request, PATIENCE);
    }

    protected static Object resultOf(ClientMessage reply) throws Exception {
        Object result = ManagementHelper.getResult(reply);
        assertTrue(ManagementHelper.hasOperationSucceeded(reply), () -> String.valueOf(result));
        return result;
    }

    protected static long number(Object result) {
        return assertInstanceOf(Number.class, result).longValue();
    }
}
