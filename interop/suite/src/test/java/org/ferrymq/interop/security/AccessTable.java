package org.ferrymq.interop.security;

import static org.ferrymq.interop.security.Visitor.ANONYMOUS;
import static org.ferrymq.interop.security.Visitor.MEMBER;
import static org.ferrymq.interop.security.Visitor.OUTSIDER;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Protocol × operation × visitor. Everyone may create what is under "members" and "lobby"; members may use both, and
 * guests the lobby. Everyone may use what is under "fixed"; only members may create or delete it.
 */
abstract class AccessTable extends JmsTest {
    private static final String PRODUCT = System.getProperty("interop.broker");
    private static final Set<Visitor> MEMBERS = Set.of(MEMBER);

    /** A % in the name stands for a new word. */
    private record Row(Operation operation, String name, Set<Visitor> allowed) {}

    abstract Broker securedBroker() throws Exception;

    static Stream<Arguments> cases() {
        List<Row> rows = new ArrayList<>(List.of(
            new Row(Operation.CONNECT, "none", Set.of(MEMBER, OUTSIDER, ANONYMOUS)),
            new Row(Operation.CREATE_TEMPORARY, "none", MEMBERS),
            new Row(Operation.SEND, "fixed.%", MEMBERS),
            new Row(Operation.CONSUME, "fixed.%", MEMBERS),
            new Row(Operation.DELETE, "fixed.%", MEMBERS),
            new Row(Operation.SUBSCRIBE, "members.%.>", MEMBERS),
            new Row(Operation.SUBSCRIBE, "lobby.%.>", Set.of(MEMBER, ANONYMOUS))));
        for (Operation operation : List.of(Operation.SEND, Operation.PUBLISH, Operation.CONSUME, Operation.BROWSE,
                Operation.SUBSCRIBE, Operation.SUBSCRIBE_DURABLY)) {
            rows.add(new Row(operation, "members.%", MEMBERS));
            rows.add(new Row(operation, "lobby.%", Set.of(MEMBER, ANONYMOUS)));
        }
        return Stream.of(Protocol.values()).flatMap(protocol -> rows.stream()
            .filter(row -> canTell(protocol, row.operation()))
            .map(row -> Arguments.of(protocol, row.operation(), row.name(), row.allowed())));
    }

    // STOMP and MQTT are tried only in the runs with Classic's client. Classic acknowledges a denied PUBLISH.
    private static boolean canTell(Protocol protocol, Operation operation) {
        return protocol.operations.contains(operation)
            && !(operation == Operation.DELETE && PROVIDER.speaksAmqp())
            && (protocol == Protocol.JMS || PROVIDER.connector().name().equals("openwire"))
            && !(protocol == Protocol.MQTT && operation == Operation.PUBLISH && PRODUCT.equals("classic"));
    }

    @ParameterizedTest(name = "{0} {1} {2}")
    @MethodSource("cases")
    void onlyThoseWithTheRightSucceed(Protocol protocol, Operation operation, String name, Set<Visitor> allowed)
            throws Exception {
        Broker broker = securedBroker();
        boolean isLogin = operation == Operation.CONNECT;
        for (Visitor visitor : isLogin ? List.of(Visitor.values()) : List.of(MEMBER, OUTSIDER, ANONYMOUS)) {
            String fresh = name.replace("%", UUID.randomUUID().toString());
            assertEquals(allowed.contains(visitor), protocol.isAllowed(broker, visitor, operation, fresh),
                () -> protocol + " " + operation + " " + fresh + " by " + visitor);
        }
    }
}
