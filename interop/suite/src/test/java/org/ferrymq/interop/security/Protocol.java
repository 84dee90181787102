package org.ferrymq.interop.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.EnumSet;
import java.util.Set;
import java.util.UUID;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.MqttConnectOptions;
import org.eclipse.paho.client.mqttv3.MqttException;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Messages;
import org.ferrymq.interop.client.Provider;
import org.ferrymq.interop.stomp.Frame;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.tls.Keys;

/** Each tells its own security error from success. Any other failure is thrown. */
enum Protocol {
    /** OpenWire, AMQP or Core, by the client under test. */
    JMS(EnumSet.allOf(Operation.class)) {
        @Override
        boolean isAllowed(Broker broker, Visitor visitor, Operation operation, String name) throws Exception {
            if (operation == Operation.DELETE) {
                assertTrue(isAllowed(broker, Visitor.MEMBER, Operation.SEND, name));
            }
            try (Connection connection = connect(broker, visitor)) {
                connection.setClientID(UUID.randomUUID().toString());
                connection.start();
                perform(connection, operation, name);
                return true;
            } catch (JMSSecurityException refused) {
                return false;
            } catch (JMSException other) {
                // Over AMQP, Artemis calls it an internal error that a consumer may not create its address.
                boolean isArtemis = System.getProperty("interop.broker").equals("artemis");
                if (isArtemis && other.getMessage().contains("permission='CREATE_ADDRESS'")) {
                    return false;
                }
                throw other;
            }
        }
    },
    STOMP(EnumSet.complementOf(EnumSet.range(Operation.SUBSCRIBE_DURABLY, Operation.DELETE))) {
        @Override
        boolean isAllowed(Broker broker, Visitor visitor, Operation operation, String name) throws Exception {
            Connector door = door(broker, visitor, "stomp");
            try (StompClient client = isSecure(door)
                    ? new StompClient(Keys.open(visitor.holder, door.port())) : new StompClient(door.port())) {
                Frame connected = logIn(client, visitor.beside(isSecure(door)));
                String queue = "destination:/queue/" + name;
                String topic = "destination:/topic/" + name;
                Frame answer = connected.command().equals("ERROR") ? connected : switch (operation) {
                    case SEND -> client.ask("SEND", new byte[1], queue, "content-length:1");
                    case PUBLISH -> client.ask("SEND", new byte[1], topic, "content-length:1");
                    case CONSUME -> client.ask("SUBSCRIBE", new byte[0], queue, "id:s");
                    case BROWSE -> client.ask("SUBSCRIBE", new byte[0], queue, "id:s", "browser:true");
                    case SUBSCRIBE -> client.ask("SUBSCRIBE", new byte[0], topic, "id:s");
                    case MANAGE -> client.ask("SEND", new byte[0], "destination:" + name,
                        "_AMQ_ResourceName:broker", "_AMQ_Attribute:version");
                    default -> connected;
                };
                boolean isError = answer.command().equals("ERROR");
                assertTrue(!isError || answer.header("message").matches(REFUSAL), answer::toString);
                return !isError;
            }
        }
    },
    MQTT(EnumSet.of(Operation.CONNECT, Operation.PUBLISH, Operation.SUBSCRIBE, Operation.SUBSCRIBE_DURABLY)) {
        @Override
        boolean isAllowed(Broker broker, Visitor visitor, Operation operation, String name) throws Exception {
            Connector door = door(broker, visitor, "mqtt");
            MqttConnectOptions options = mqttOptions(visitor.beside(isSecure(door)));
            if (isSecure(door)) {
                options.setSocketFactory(Keys.context(visitor.holder).getSocketFactory());
            }
            options.setCleanSession(operation != Operation.SUBSCRIBE_DURABLY);
            String topic = name.replace('.', '/').replace('>', '#');
            MqttClient client = mqttClient(door);
            try {
                client.connect(options);
                if (operation == Operation.PUBLISH) {
                    client.publish(topic, "x".getBytes(UTF_8), 1, false);
                } else if (operation != Operation.CONNECT) {
                    return client.subscribeWithResponse(topic, 1).getGrantedQos()[0] == 1;
                }
                return true;
            } catch (MqttException refused) {
                // MQTT 3.1.1 can say no to a PUBLISH only by closing the connection.
                int expected = operation == Operation.PUBLISH
                    ? MqttException.REASON_CODE_CONNECTION_LOST : MqttException.REASON_CODE_NOT_AUTHORIZED;
                if (refused.getReasonCode() != expected) {
                    throw refused;
                }
                return false;
            } finally {
                if (client.isConnected()) {
                    client.disconnectForcibly(0, 100);
                }
            }
        }
    };

    static final String ASKS_FOR_CERTIFICATE = "wantClientAuth=true";

    private static final String REFUSAL = ".*(is not authorized|password is invalid).*";

    final Set<Operation> operations;

    Protocol(Set<Operation> operations) {
        this.operations = operations;
    }

    abstract boolean isAllowed(Broker broker, Visitor visitor, Operation operation, String name) throws Exception;

    static Connection connect(Broker broker, Visitor visitor) throws Exception {
        Connector door = door(broker, visitor, Provider.underTest().connector().name());
        String url = isSecure(door) ? Keys.clientUrl(visitor.holder, door.port()) : door.url();
        Visitor named = visitor.beside(isSecure(door));
        return Provider.underTest().factory(url).createConnection(named.user, named.password);
    }

    /** A visitor with a certificate takes the connector NAME+ssl, if the broker has one. */
    private static Connector door(Broker broker, Visitor visitor, String name) {
        return broker.connectors().stream().filter(each -> each.name().equals(name + "+ssl"))
            .filter(each -> !visitor.holder.equals("nobody")).findFirst().orElse(broker.connector(name));
    }

    private static boolean isSecure(Connector door) {
        return door.options().contains(ASKS_FOR_CERTIFICATE);
    }

    static Frame logIn(StompClient client, Visitor visitor) throws Exception {
        String login = visitor.user == null ? "" : "\nlogin:" + visitor.user + "\npasscode:" + visitor.password;
        client.write("CONNECT", new byte[0], "accept-version:1.2" + login);
        return client.read();
    }

    static MqttClient mqttClient(Broker broker) throws MqttException {
        return mqttClient(broker.connector("mqtt"));
    }

    static MqttClient mqttClient(Connector door) throws MqttException {
        String url = (isSecure(door) ? "ssl" : "tcp") + "://127.0.0.1:" + door.port();
        MqttClient client = new MqttClient(url, UUID.randomUUID().toString(), new MemoryPersistence());
        client.setTimeToWait(Await.PATIENCE.toMillis());
        return client;
    }

    static MqttConnectOptions mqttOptions(Visitor visitor) {
        MqttConnectOptions options = new MqttConnectOptions();
        options.setMqttVersion(MqttConnectOptions.MQTT_VERSION_3_1_1);
        if (visitor.user != null) {
            options.setUserName(visitor.user);
            options.setPassword(visitor.password.toCharArray());
        }
        return options;
    }

    private static void perform(Connection connection, Operation operation, String name) throws JMSException {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        Queue queue = session.createQueue(name);
        Topic topic = session.createTopic(name);
        switch (operation) {
            case SEND -> Messages.send(session, queue, "x");
            case PUBLISH -> Messages.send(session, topic, "x");
            case CONSUME -> session.createConsumer(queue);
            case BROWSE -> Messages.browse(session, queue, null);
            case SUBSCRIBE -> session.createConsumer(topic);
            case SUBSCRIBE_DURABLY -> session.createDurableSubscriber(topic, "s");
            case CREATE_TEMPORARY -> session.createTemporaryQueue();
            case DELETE -> Provider.underTest().deleteQueue(connection, name);
            case MANAGE -> {
                Message request = session.createTextMessage("[]");
                request.setStringProperty("_AMQ_ResourceName", "broker");
                request.setStringProperty("_AMQ_Attribute", "version");
                session.createProducer(queue).send(request);
            }
            default -> session.close();
        }
    }
}
