package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Provider;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Both clients use one port. The Artemis of this suite has no OpenWire. */
@FerryMqOnly
class CoreAndOpenWireTest extends CoreTest {
    private static final Provider CLASSIC = new ClassicProvider();

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void bodiesAndHeadersCross(boolean fromCore) throws Exception {
        Provider from = fromCore ? PROVIDER : CLASSIC;
        Provider to = fromCore ? CLASSIC : PROVIDER;
        Session session = connectWith(from, broker().url()).session();
        MessageProducer producer = session.createProducer(from.queue(name()));
        MessageConsumer consumer = connectWith(to, broker().url()).session().createConsumer(to.queue(name()),
            "JMSType = 'order' AND count = 3 OR JMSType IS NULL");

        Message sent = session.createTextMessage("\0 é 🚢");
        sent.setJMSType("order");
        sent.setJMSCorrelationID("c1");
        sent.setJMSReplyTo(from.topic("back"));
        sent.setStringProperty("JMSXGroupID", "g");
        sent.setShortProperty("count", (short) 3);
        producer.send(sent, DeliveryMode.PERSISTENT, 7, 600_000);
        Message got = receive(consumer);
        assertEquals(List.of(text(sent), "c1", to.topic("back"), to.queue(name()), "g", (short) 3, 7),
            List.of(text(got), got.getJMSCorrelationID(), got.getJMSReplyTo(), got.getJMSDestination(),
                got.getStringProperty("JMSXGroupID"), got.getObjectProperty("count"), got.getJMSPriority()));
        assertEquals(sent.getJMSExpiration(), got.getJMSExpiration());
        assertEquals(sent.getJMSMessageID(),
            fromCore ? got.getJMSMessageID() : got.getStringProperty("NATIVE_MESSAGE_ID"));

        MapMessage map = session.createMapMessage();
        map.setDouble("price", 0.5);
        producer.send(map);
        assertEquals(Map.of("price", 0.5), receive(consumer).getBody(Map.class));
        StreamMessage stream = session.createStreamMessage();
        stream.writeString("longer than nine é");
        stream.writeLong(-1);
        producer.send(stream);
        StreamMessage items = (StreamMessage) receive(consumer);
        assertEquals(List.of("longer than nine é", -1L), List.of(items.readObject(), items.readObject()));
        producer.send(session.createObjectMessage(new ArrayList<>(numbered(2))));
        assertEquals(numbered(2), receive(consumer).getBody(ArrayList.class));

        byte[] large = new byte[3_000_000];
        new Random(1).nextBytes(large);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(large);
        producer.send(bytes);
        assertArrayEquals(large, receive(consumer).getBody(byte[].class));
    }

    @Test
    void aCompressedTextIsInflated() throws Exception {
        send(connect("compressLargeMessage=true").session(), queue, padded(1, 2_000_000));
        MessageConsumer consumer = connectWith(CLASSIC, broker().url()).consumer(CLASSIC.queue(name()));
        assertTrue(padded(1, 2_000_000).equals(receiveText(consumer)));
    }

    @ParameterizedTest
    @CsvSource({"true,true", "true,false", "false,true", "false,false"})
    void aReplyReachesATemporaryDestination(boolean fromCore, boolean isTopic) throws Exception {
        Provider asking = fromCore ? PROVIDER : CLASSIC;
        Provider answering = fromCore ? CLASSIC : PROVIDER;
        Session answerer = connectWith(answering, broker().url()).session();
        Session asker = connectWith(asking, broker().url()).session();
        Message request = asker.createMessage();
        request.setJMSReplyTo(isTopic ? asker.createTemporaryTopic() : asker.createTemporaryQueue());
        MessageConsumer replies = asker.createConsumer(request.getJMSReplyTo());
        asker.createProducer(asking.queue(name())).send(request);

        send(answerer, receive(answerer.createConsumer(answering.queue(name()))).getJMSReplyTo(), "reply");
        assertEquals("reply", receiveText(replies));
    }
}
