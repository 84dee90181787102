package org.ferrymq.bench.load;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/**
 * The load generator. It connects, prints "ready", then runs one round for each line of standard input, which
 * gives the length in milliseconds. At the end of input it checks once more and prints "done".
 */
public final class LoadMain {
    private LoadMain() {
    }

    public static void main(String[] arguments) throws Exception {
        // The clients' own threads would keep a failed process alive.
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));

        Load load = new Load(Workload.parse(arguments), LoadMain::fail);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            System.out.println(load.run(Duration.ofMillis(Long.parseLong(line))).toLine());
        }
        load.finish();
        System.out.println("done");
        System.exit(0);
    }

    /** Ends the process, with a last line that says why. */
    public static synchronized void fail(Throwable failure) {
        failure.printStackTrace();
        System.err.println("FAILED: " + failure.getMessage());
        Runtime.getRuntime().halt(1);
    }
}
