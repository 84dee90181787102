package org.ferrymq.interop.addresses;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

class ReloadTest extends AddressTest {
    private static final String ADDRESS = """
        <addresses><address name="reloaded.out"><anycast><queue name="reloaded.out"/></anycast></address>""";
    private static final String DIVERT = """
        <diverts><divert name="reloaded"><address>reloaded.in</address>
          <forwarding-address>reloaded.out</forwarding-address><exclusive>true</exclusive></divert>""";

    @Test
    void anOpenProducerFollowsADivertThatIsAddedToTheFile() throws Exception {
        Broker broker = startOwnBroker();
        Session session = connect().session();
        MessageConsumer before = connect().consumer(queueNamed("reloaded.in"));
        MessageProducer producer = session.createProducer(queueNamed("reloaded.in"));
        List<String> sent = new ArrayList<>(numbered(3));
        for (String text : sent) {
            producer.send(session.createTextMessage(text));
        }

        Path file = broker.directory().resolve("broker.xml");
        String changed = Files.readString(file).replace("<addresses>", ADDRESS).replace("<diverts>", DIVERT);
        Files.move(Files.writeString(file.resolveSibling("draft"), changed), file, StandardCopyOption.ATOMIC_MOVE);
        MessageConsumer after = connect().consumer(queueNamed("reloaded.out"));
        List<String> received = new ArrayList<>(receiveTexts(before, sent.size()));
        Await.until("a message is diverted", () -> {
            sent.add("next " + sent.size());
            producer.send(session.createTextMessage(sent.get(sent.size() - 1)));
            send(session, queueNamed("reloaded.out"), "mark");
            String first = receiveTexts(after, 1).get(0);
            boolean isDiverted = !first.equals("mark");
            received.add(isDiverted ? first : receiveTexts(before, 1).get(0));
            return isDiverted;
        });
        assertEquals(sent, received);
    }
}
