package org.ferrymq.interop.configuration;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Base64;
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

    /** The role that the admin port gives to "user:password", or else the status of its refusal. */
    static String roleOf(int adminPort, String login) throws Exception {
        String basic = "Basic " + Base64.getEncoder().encodeToString(login.getBytes(StandardCharsets.UTF_8));
        URI session = URI.create("http://127.0.0.1:" + adminPort + "/api/v1/session");
        HttpResponse<String> answer = HttpClient.newHttpClient()
            .send(HttpRequest.newBuilder(session).header("Authorization", basic).build(), BodyHandlers.ofString());
        return answer.statusCode() == 200
            ? answer.body().replaceAll(".*\"role\":\"(\\w+)\".*", "$1") : String.valueOf(answer.statusCode());
    }
}
