package org.ferrymq.bench.classic;

import java.io.File;
import org.apache.activemq.broker.BrokerFactory;
import org.apache.activemq.broker.BrokerService;

/** Runs ActiveMQ Classic from the activemq.xml named by the only argument. */
public final class ClassicMain {
    private ClassicMain() {
    }

    public static void main(String[] arguments) throws Exception {
        BrokerService broker = BrokerFactory.createBroker("xbean:" + new File(arguments[0]).toURI(), true);
        broker.waitUntilStopped();
    }
}
