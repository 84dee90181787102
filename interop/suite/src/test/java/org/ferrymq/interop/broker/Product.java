package org.ferrymq.interop.broker;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The brokers that the suite can drive. Each prints a line ending in "is ready" once it accepts connections. */
enum Product {
    FERRYMQ {
        @Override
        List<String> command(Path configFile, Path dataDirectory, int adminPort) {
            Path binary = Path.of(System.getProperty("interop.binary"));
            if (!Files.isExecutable(binary)) {
                throw new AssertionError("there is no broker at " + binary + "; build it, or set -Dferrymq.binary");
            }
            return List.of("env", "FERRYMQ_ADMIN_PASSWORD=" + WithJolokia.PASSWORD, binary.toString(), "run",
                "--config", configFile.toString(), "--data", dataDirectory.toString(),
                "--admin", adminPort == 0 ? "off" : "127.0.0.1:" + adminPort);
        }
    },
    CLASSIC {
        @Override
        List<String> command(Path configFile, Path dataDirectory, int adminPort) throws Exception {
            return java(ClassicMain.class, configFile, adminPort, "/api/jolokia");
        }
    },
    ARTEMIS {
        @Override
        List<String> command(Path configFile, Path dataDirectory, int adminPort) throws Exception {
            return java(ArtemisMain.class, configFile, adminPort, "/console/jolokia");
        }
    };

    static Product underTest() {
        return valueOf(System.getProperty("interop.broker").toUpperCase(Locale.ROOT));
    }

    abstract List<String> command(Path configFile, Path dataDirectory, int adminPort) throws Exception;

    List<String> java(Class<?> main, Path configFile, int adminPort, String base) throws Exception {
        Path module = Path.of(System.getProperty("interop.directory"), name().toLowerCase(Locale.ROOT) + "-broker");
        String jars = Files.readString(module.resolve("target/classpath.txt")).strip();
        Path launcher = Path.of(main.getProtectionDomain().getCodeSource().getLocation().toURI());
        List<String> command = new ArrayList<>(List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
            // Classic's HTTP connector writes exceptions by reflection.
            "--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.transaction.xa/javax.transaction.xa=ALL-UNNAMED",
            "-Djava.security.auth.login.config=" + configFile.resolveSibling("login.config"),
            "-cp", jars + File.pathSeparator + launcher, main.getName(), configFile.toString()));
        if (adminPort != 0) {
            String agent = Stream.of(jars.split(File.pathSeparator)).filter(jar -> jar.contains("jolokia-agent"))
                .findFirst().orElseThrow();
            command.add(1, "-javaagent:%s=host=127.0.0.1,port=%d,agentContext=%s,discoveryEnabled=false"
                .formatted(agent, adminPort, base));
        }
        return command;
    }
}
