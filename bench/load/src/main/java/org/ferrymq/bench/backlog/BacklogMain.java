package org.ferrymq.bench.backlog;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.ferrymq.bench.load.Arguments;
import org.ferrymq.bench.load.LoadMain;

/**
 * The client of the backlog cases. It takes one step for each line of standard input, and answers "done" with the
 * step's figures. A failed check ends it.
 */
public final class BacklogMain {
    private final Client client;
    private final Map<String, Backlog> backlogs = new HashMap<>();

    private BacklogMain(Client client) {
        this.client = client;
    }

    public static void main(String[] words) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> LoadMain.fail(failure));

        Arguments arguments = new Arguments(words);
        BacklogMain main = new BacklogMain(new Client(arguments.text("client"), arguments.text("url")));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] step = line.split(" ");
            System.out.println("done " + main.take(step[0], new Arguments(step)));
        }
        System.exit(0);
    }

    private Figures take(String step, Arguments with) throws Exception {
        Figures figures = new Figures();
        switch (step) {
            case "warm" -> Lookups.warm(client);
            case "fill" -> backlog(with).fill(with.number("count"), Backlog.PLAIN);
            case "bury" -> Lookups.bury(backlog(with), with.number("count"));
            case "subscribe" -> backlog(with).subscribe();
            case "first" -> backlog(with).receiveFirst();
            case "drain" -> backlog(with).drain();
            case "reject" -> backlog(with).reject(with.number("count"));
            case "expect" -> backlog(with).expectFlood(with.number("count"));
            case "flood" -> Isolation.flood(client, backlog(with), with.number("count"), figures);
            case "probe" -> Isolation.probe(client, with.number("count"), figures);
            case "select" -> Lookups.select(client, backlog(with), figures);
            case "overtake" -> Lookups.overtake(client, backlog(with), figures);
            case "abandon" -> Lookups.abandon(backlog(with), with.number("count"));
            case "correlate" -> Lookups.correlate(client, backlog(with), with.number("count"), figures);
            case "postpone" -> Schedules.postpone(client, backlog(with), with.number("count"));
            case "fire" -> Schedules.fire(client, backlog(with), with.number("count"), figures);
            case "fill-queues" -> ManyQueues.fill(client, with.number("count"));
            case "drain-queues" -> ManyQueues.drain(client, with.number("count"));
            case "register" -> Durables.register(client, backlog(with), with.number("count"));
            case "drain-durables" -> Durables.drain(client, backlog(with), with.number("count"));
            case "count-bodies" -> figures.put("bodies", StoredBodies.count(Path.of("data")));
            default -> throw new IllegalArgumentException("step '" + step + "' is unknown");
        }
        return figures;
    }

    private Backlog backlog(Arguments with) {
        return backlogs.computeIfAbsent(with.text("name"),
                name -> new Backlog(client, name, Boolean.parseBoolean(with.text("topic")), with.number("bytes")));
    }
}
