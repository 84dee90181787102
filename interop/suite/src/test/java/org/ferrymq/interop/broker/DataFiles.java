package org.ferrymq.interop.broker;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Looks at a broker's files from outside. */
public final class DataFiles {
    private DataFiles() {}

    /** For each file and directory, a text that changes when it is written. */
    public static Map<Path, String> fingerprints(Path directory) throws IOException {
        Map<Path, String> fingerprints = new TreeMap<>();
        try (Stream<Path> paths = Files.walk(directory)) {
            for (Path path : paths.toList()) {
                int content = Files.isDirectory(path) ? 0 : Arrays.hashCode(Files.readAllBytes(path));
                fingerprints.put(directory.relativize(path), Files.getLastModifiedTime(path) + " " + content);
            }
        }
        return fingerprints;
    }

    /** The files in a directory, by name; none if it does not exist. */
    public static List<Path> list(Path directory) {
        File[] children = directory.toFile().listFiles();
        return children == null ? List.of() : Stream.of(children).map(File::toPath).sorted().toList();
    }

    // Unlike Files.walk, java.io.File does not fail on a segment that is renamed meanwhile.
    public static long sizeBytes(Path path) {
        File file = path.toFile();
        return file.isDirectory() ? list(path).stream().mapToLong(DataFiles::sizeBytes).sum() : file.length();
    }

    /** Where a file first has this ASCII text, or -1. */
    public static int offsetOf(String wanted, Path file) throws IOException {
        return Files.readString(file, StandardCharsets.ISO_8859_1).indexOf(wanted);
    }
}
