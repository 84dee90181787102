package org.ferrymq.interop.broker;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** The brokers that the suite can drive. Each prints a line ending in "is ready" once it accepts connections. */
enum Product {
    FERRYMQ {
        @Override
        List<String> command(Path configFile, Path dataDirectory) {
            Path binary = Path.of(System.getProperty("interop.binary"));
            if (!Files.isExecutable(binary)) {
                throw new AssertionError("there is no broker at " + binary + "; build it, or set -Dferrymq.binary");
            }
            return List.of(binary.toString(), "run",
                "--config", configFile.toString(), "--data", dataDirectory.toString(), "--admin", "off");
        }
    },
    CLASSIC {
        @Override
        List<String> command(Path configFile, Path dataDirectory) throws Exception {
            return java(ClassicMain.class, configFile);
        }
    },
    ARTEMIS {
        @Override
        List<String> command(Path configFile, Path dataDirectory) throws Exception {
            return java(ArtemisMain.class, configFile);
        }
    };

    static Product underTest() {
        return valueOf(System.getProperty("interop.broker").toUpperCase(Locale.ROOT));
    }

    abstract List<String> command(Path configFile, Path dataDirectory) throws Exception;

    private static List<String> java(Class<?> main, Path configFile) throws Exception {
        String jars = Files.readString(Path.of(System.getProperty("broker.classpath.file"))).strip();
        Path launcher = Path.of(main.getProtectionDomain().getCodeSource().getLocation().toURI());
        return List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
            // Classic's HTTP connector writes exceptions by reflection.
            "--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.transaction.xa/javax.transaction.xa=ALL-UNNAMED",
            "-Djava.security.auth.login.config=" + configFile.resolveSibling("login.config"),
            "-cp", jars + File.pathSeparator + launcher, main.getName(), configFile.toString());
    }
}
