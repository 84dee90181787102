package org.ferrymq.interop.configuration;

import java.nio.file.Path;
import java.util.List;
import org.ferrymq.interop.broker.ChildProcess;

/** What `ferrymq check` says of a file. */
record Check(int status, String output) {
    /** Where the build has unpacked parts of Classic's releases. */
    static final Path CLASSIC_FILES = Path.of(System.getProperty("classic.files"));
    /** Where it has put Artemis's schema, and the classpath of its command line. */
    static final Path ARTEMIS_FILES = Path.of(System.getProperty("artemis.cli.directory"));

    static Check of(Path file, Path scratch) throws Exception {
        ChildProcess process = new ChildProcess(command("check", file), scratch.resolve("check.log"));
        return new Check(process.awaitExit(), process.output());
    }

    static List<String> command(String verb, Path file) {
        return List.of(System.getProperty("interop.binary"), verb, "--config", file.toString());
    }
}
