package org.ferrymq.interop.plugins;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** statisticsBrokerPlugin: the limits of systemUsage, and how much of them is in use. */
class UsageStatisticsTest extends InteropTest {
    private static final long LIMIT_BYTES = 64L << 20;
    private static final long PEBIBYTE = 1L << 50;

    @ParameterizedTest(name = "{0}")
    @CsvSource({"store, 2", "temp, 1"})
    void aBacklogShowsInTheUsageOfItsStore(String store, int deliveryMode) throws Exception {
        useSharedBroker("usage", () -> withLimits("32mb", "64mb").policy("queue", ">", "memoryLimit='1mb'", ""));
        Statistics statistics = new Statistics(connect().session());
        long before = (Long) statistics.broker().get(store + "Usage");

        Backlog.ofMebibytes(8).sendTo(connect().session(), queue, deliveryMode, new AtomicInteger());

        Await.until("the usage grows", () -> (Long) statistics.broker().get(store + "Usage") > before + (6 << 20));
        Map<String, Object> entries = statistics.broker();
        Statistics.assertHas(Map.of("memoryLimit", 32L << 20, store + "Limit", LIMIT_BYTES), entries);
        assertTrue((Long) entries.get(store + "Usage") < before + (12 << 20), entries::toString);
        int percent = (Integer) entries.get(store + "PercentUsage");
        assertTrue(percent >= 9 && percent <= 25, entries::toString);
    }

    @JournalOnly
    @Test
    void limitsLargerThanTheMachineAreLowered() throws Exception {
        useOversizedLimits();

        Map<String, Object> entries = new Statistics(connect().session()).broker();

        for (String name : List.of("memoryLimit", "storeLimit", "tempLimit")) {
            long limit = (Long) entries.get(name);
            assertTrue(limit > 0 && limit < PEBIBYTE, name + " is " + limit);
        }
    }

    @FerryMqOnly
    @JournalOnly
    @Test
    void eachLoweredLimitHasAWarning() throws Exception {
        String log = useOversizedLimits().process().output();

        assertEquals(3, log.lines().filter(line -> line.matches(".*WARN.*it is lowered to \\d.*")).count(), log);
    }

    private Broker useOversizedLimits() throws Exception {
        return useSharedBroker("oversized", () -> withLimits(String.valueOf(PEBIBYTE), String.valueOf(PEBIBYTE)));
    }

    private static XmlConfig withLimits(String memory, String disk) {
        return new XmlConfig().quickCleanUp().systemUsage("", memory, disk, disk)
            .element("<plugins><statisticsBrokerPlugin/></plugins>");
    }
}
