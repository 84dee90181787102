package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.DatabaseServer;
import org.ferrymq.interop.broker.DatabaseServer.Engine;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** FerryMQ is started from the activemq.xml of a real Classic that is still running. */
@FerryMqOnly
@JournalOnly
class ClassicLockTest extends InteropTest {
    /** Its own, since Classic cannot always make its tables in PostgreSQL under a prefix. */
    private DatabaseServer database;

    @AfterEach
    void stopTheDatabase() throws Exception {
        database.crash();
    }

    static Stream<Arguments> locks() {
        return Stream.of(Engine.values())
            .flatMap(engine -> Stream.of("database-locker", "lease-database-locker")
                .map(locker -> Arguments.of(engine, locker)))
            .limit(Boolean.getBoolean("interop.full") ? 4 : 1);
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("locks")
    void itWaitsUntilClassicHasGone(Engine engine, String locker) throws Exception {
        database = new DatabaseServer(engine);
        Broker classic = newBroker(config(locker)).asClassic();
        classic.start();
        Broker own = newBroker(config(locker));

        own.standBy();
        assertTrue(own.process().output().lines().anyMatch(line -> line.matches(".*held by.*Classic.*")), own::logTail);
        send(connectTo(classic.url()).session(), queue, "Classic is not disturbed");
        assertFalse(canConnectTo(own.url()), own::logTail);

        classic.crash();
        Await.until("FerryMQ serves", () -> canConnectTo(own.url()));
    }

    private XmlConfig config(String locker) {
        return new XmlConfig().jdbc(database, "", "lockKeepAlivePeriod='500'",
            "<locker><" + locker + " lockAcquireSleepInterval='4000'/></locker>");
    }
}
