package org.ferrymq.interop.addresses;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.BrokerConfig;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.api.AfterEach;

/** The base of the tests that start FerryMQ and Artemis from the same file. Each has its own addresses in it. */
@NotOnClassic
abstract class AddressTest extends JmsTest {
    private final List<Client> opened = new ArrayList<>();
    private Broker own;

    /** The Core client waits 30 s for a broker that is killed while it closes. */
    @AfterEach
    void closeBeforeTheBrokerGoes() {
        opened.forEach(Client::discard);
    }

    @Override
    protected Client connect(String... options) throws Exception {
        Client client = super.connect(options);
        opened.add(client);
        return client;
    }

    @Override
    protected Broker broker() throws Exception {
        return own != null ? own : useSharedBroker("addresses", AddressTest::config);
    }

    /** For a test that stops its broker. */
    Broker startOwnBroker() throws Exception {
        return startOwnBroker(UnaryOperator.identity());
    }

    /** The edit is made to the file at each start. */
    Broker startOwnBroker(UnaryOperator<String> edit) throws Exception {
        own = startBroker(new BrokerXml(List.of(PROVIDER.connector()), edit));
        return own;
    }

    /** For a multicast queue, by its full name. */
    MessageConsumer subscriber(String fullName) throws Exception {
        return connect().consumer(topicNamed(fullName));
    }

    List<String> browse(String queueName) throws Exception {
        return Messages.browse(connect().session(), queueNamed(queueName), null);
    }

    /** Sends each text with its first character as the property. */
    void sendKeyed(String queueName, String property, String... texts) throws Exception {
        Session session = connect().session();
        for (String text : texts) {
            Messages.sendWith(session, queueNamed(queueName), text, property, text.substring(0, 1));
        }
    }

    private static BrokerConfig config() {
        return new BrokerXml(List.of(PROVIDER.connector()), UnaryOperator.identity());
    }

    private record BrokerXml(List<Connector> connectors, UnaryOperator<String> edit) implements BrokerConfig {
        @Override
        public String fileName() {
            return "broker.xml";
        }

        @Override
        public String render(Path dataDirectory) {
            try (InputStream file = AddressTest.class.getResourceAsStream("/addresses/broker.xml")) {
                return edit.apply(new String(file.readAllBytes(), StandardCharsets.UTF_8))
                    .replace("@data@", dataDirectory.toString())
                    .replace("@port@", Integer.toString(connectors.get(0).port()));
            } catch (IOException unreadable) {
                throw new UncheckedIOException(unreadable);
            }
        }

        @Override
        public BrokerConfig forArtemis() {
            return this;
        }
    }
}
