package org.ferrymq.interop.amqp.wire;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.qpid.protonj2.buffer.ProtonBuffer;
import org.apache.qpid.protonj2.buffer.ProtonBufferAllocator;
import org.apache.qpid.protonj2.codec.CodecFactory;
import org.apache.qpid.protonj2.codec.Decoder;
import org.apache.qpid.protonj2.codec.Encoder;
import org.apache.qpid.protonj2.types.security.SaslPerformative;

/** ProtonJ2's encoding of AMQP's types. */
final class Codec {
    private static final ProtonBufferAllocator ALLOCATOR = ProtonBufferAllocator.defaultAllocator();

    private Codec() {}

    /** The values one after another, as the sections of a message are. A byte array is already encoded. */
    static byte[] encode(Object... values) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (Object value : values) {
            bytes.writeBytes(value instanceof byte[] encoded ? encoded : encodeOne(value));
        }
        return bytes.toByteArray();
    }

    static List<Object> decodeAll(byte[] bytes) {
        List<Object> values = new ArrayList<>();
        for (ProtonBuffer buffer = buffer(bytes); buffer.isReadable();) {
            values.add(decode(buffer, false));
        }
        return values;
    }

    static Object decode(ProtonBuffer buffer, boolean sasl) {
        Decoder decoder = sasl ? CodecFactory.getSaslDecoder() : CodecFactory.getDecoder();
        return decoder.readObject(buffer, decoder.newDecoderState());
    }

    static ProtonBuffer buffer(byte[] bytes) {
        return ALLOCATOR.allocate(bytes.length).writeBytes(bytes);
    }

    static byte[] remaining(ProtonBuffer buffer) {
        byte[] bytes = new byte[buffer.getReadableBytes()];
        buffer.readBytes(bytes, 0, bytes.length);
        return bytes;
    }

    private static byte[] encodeOne(Object value) {
        Encoder encoder = value instanceof SaslPerformative ? CodecFactory.getSaslEncoder() : CodecFactory.getEncoder();
        ProtonBuffer buffer = ALLOCATOR.allocate();
        encoder.writeObject(buffer, encoder.newEncoderState(), value);
        return remaining(buffer);
    }
}
