package org.ferrymq.bench.backlog;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Counts the bodies in a running broker's files by their marks, whatever the format around them. */
final class StoredBodies {
    private static final int CHUNK_BYTES = 1 << 20;

    private StoredBodies() {
    }

    static long count(Path path) throws IOException {
        try {
            if (!Files.isDirectory(path)) {
                return Files.isRegularFile(path) ? countInFile(path) : 0;
            }
            long count = 0;
            try (Stream<Path> entries = Files.list(path)) {
                for (Path entry : entries.toList()) {
                    count += count(entry);
                }
            }
            return count;
        } catch (NoSuchFileException deletedMeanwhile) {
            return 0;
        }
    }

    private static long countInFile(Path file) throws IOException {
        long count = 0;
        try (InputStream input = Files.newInputStream(file)) {
            String text = "";
            for (byte[] chunk = input.readNBytes(CHUNK_BYTES); chunk.length > 0;
                    chunk = input.readNBytes(CHUNK_BYTES)) {
                // A mark may lie across two chunks.
                text = text.substring(Math.max(0, text.length() - Body.MARK.length() + 1))
                        + new String(chunk, StandardCharsets.ISO_8859_1);
                for (int at = text.indexOf(Body.MARK); at >= 0; at = text.indexOf(Body.MARK, at + 1)) {
                    count++;
                }
            }
        }
        return count;
    }
}
