package org.ferrymq.bench.artemis;

import java.io.File;
import java.nio.ByteBuffer;
import org.apache.activemq.artemis.core.io.SequentialFile;
import org.apache.activemq.artemis.core.io.SequentialFileFactory;
import org.apache.activemq.artemis.core.io.aio.AIOSequentialFileFactory;
import org.apache.activemq.artemis.core.io.nio.NIOSequentialFileFactory;
import org.apache.activemq.artemis.core.journal.impl.SimpleWaitIOCallback;
import org.apache.activemq.artemis.core.server.JournalType;

/**
 * Prints the journal-buffer-timeout that suits a disk: the nanoseconds per write in a burst of synced
 * blocks, which is what {@code artemis create} sets. Arguments: a directory and the journal type.
 */
public final class JournalCalibration {
    private static final int BLOCK_BYTES = 4096;
    private static final int BLOCKS = 250;
    private static final int BURSTS = 5;

    private JournalCalibration() {
    }

    public static void main(String[] arguments) throws Exception {
        SequentialFileFactory files = files(new File(arguments[0]), JournalType.valueOf(arguments[1]));
        files.start();
        SequentialFile file = files.createSequentialFile("calibration");
        file.open();
        file.fill(BLOCKS * BLOCK_BYTES);
        long fastestNanos = Long.MAX_VALUE;
        for (int burst = 0; burst < BURSTS; burst++) {
            fastestNanos = Math.min(fastestNanos, timeBurst(files, file));
        }
        file.close();
        files.stop();
        System.out.println(fastestNanos / BLOCKS);
    }

    private static SequentialFileFactory files(File directory, JournalType type) {
        if (type != JournalType.ASYNCIO) {
            return new NIOSequentialFileFactory(directory, 1);
        }
        if (!AIOSequentialFileFactory.isSupported()) {
            throw new IllegalStateException("Artemis cannot load its ASYNCIO journal: it needs libaio on x86-64 "
                    + "Linux; elsewhere measure --broker artemis-nio");
        }
        return new AIOSequentialFileFactory(directory, BLOCKS).setAlignment(BLOCK_BYTES);
    }

    private static long timeBurst(SequentialFileFactory files, SequentialFile file) throws Exception {
        ByteBuffer[] blocks = new ByteBuffer[BLOCKS];
        SimpleWaitIOCallback[] writes = new SimpleWaitIOCallback[BLOCKS];
        for (int index = 0; index < BLOCKS; index++) {
            blocks[index] = files.newBuffer(BLOCK_BYTES);
            writes[index] = new SimpleWaitIOCallback();
        }
        file.position(0);
        long startNanos = System.nanoTime();
        for (int index = 0; index < BLOCKS; index++) {
            file.writeDirect(blocks[index], true, writes[index]);
        }
        for (SimpleWaitIOCallback write : writes) {
            write.waitCompletion();
        }
        return System.nanoTime() - startNanos;
    }
}
