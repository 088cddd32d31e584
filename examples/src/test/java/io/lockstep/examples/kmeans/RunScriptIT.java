package io.lockstep.examples.kmeans;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lockstep.examples.Outcome;
import io.lockstep.examples.input.Blobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the real script on the jars of this build, from a folder outside the checkout. */
class RunScriptIT {
    private static final Path SCRIPT = Path.of("run").toAbsolutePath();

    @TempDir
    Path folder;

    private Path caller;
    private Path temporary;
    private Path tools;
    private ProcessBuilder builder;
    private Process process;

    @BeforeEach
    void prepare() throws IOException {
        caller = Files.createDirectory(folder.resolve("my data"));
        temporary = Files.createDirectory(folder.resolve("my tmp"));
        tools = Files.createDirectory(folder.resolve("bin"));
        tool("mvn", "echo 'Maven was called'; exit 1");
        builder = new ProcessBuilder()
                .directory(caller.toFile())
                .redirectOutput(folder.resolve("out").toFile())
                .redirectError(folder.resolve("err").toFile());
        builder.environment().put("PATH", tools + ":" + System.getenv("PATH"));
        builder.environment().put("TMPDIR", temporary.toString());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("LOCKSTEP_SPARK", "4");
    }

    @AfterEach
    void stop() {
        process.destroy();
    }

    @Test
    void clustersOnSeparateExecutorsAndLeavesNothingBehind() throws Exception {
        List<double[]> rows = Blobs.generate(20_000, 10).features().subList(0, 900);
        Path input = Files.writeString(
                caller.resolve("my points.csv"),
                rows.stream().map(row -> row[0] + "," + row[1] + "\n").collect(Collectors.joining("", "x,y\n", "")));
        start(SCRIPT, "kmeans", "--input", "my points.csv", "-k", "4");
        List<ProcessHandle> executors = awaitExecutors(2);
        new PlainKMeans(rows.stream().map(row -> new double[] {row[0], row[1]}).toList(), 4).assertPrinted(finish());
        assertGone(executors);
        try (Stream<Path> files = Files.list(caller)) {
            assertThat(files).containsExactly(input);
        }
    }

    @Test
    void endsItsExecutorsWhenItIsStopped() throws Exception {
        builder.environment().remove("LOCKSTEP_SPARK");
        start(SCRIPT, "kmeans", "--ranks", "1");
        List<ProcessHandle> executors = awaitExecutors(1);
        process.destroy();
        assertThat(finish().status()).isEqualTo(143);
        assertGone(executors);
    }

    @Test
    void listsTheExamples() throws Exception {
        start(SCRIPT);
        assertThat(finish().out()).contains("kmeans");
        start(SCRIPT, "kmaens");
        Outcome unknown = finish();
        assertThat(unknown.status()).isEqualTo(2);
        assertThat(unknown.err()).contains("no example named 'kmaens'", "kmeans");
    }

    @Test
    void saysWhichJavaToInstall() throws Exception {
        builder.environment().put("JAVA_HOME", folder.toString());
        assertFailsInOneLine(SCRIPT, "cannot find", "install JDK 17");
        tool("java", "echo 'openjdk version \"1.8.0_402\"' >&2");
        assertFailsInOneLine(SCRIPT, "is Java 8", "install JDK 17");
        tool("java", "echo 'openjdk version \"17.0.1\"' >&2");
        assertFailsInOneLine(unbuiltCheckout(), "only a runtime", "openjdk-17-jdk-headless");
    }

    @Test
    void saysToInstallACompiler() throws Exception {
        builder.environment().put("CXX", folder.resolve("absent-c++").toString());
        assertFailsInOneLine(unbuiltCheckout(), "a C++ compiler", "apt install g++");
    }

    @Test
    void showsTheLogOfAFailedBuild() throws Exception {
        start(unbuiltCheckout(), "kmeans");
        Outcome outcome = finish();
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.err()).containsSubsequence("Building", "Maven was called", "the build failed");
    }

    private Path unbuiltCheckout() throws IOException {
        Path examples = Files.createDirectories(folder.resolve("a clone/examples"));
        Files.createFile(examples.resolveSibling("pom.xml"));
        return Files.copy(SCRIPT, examples.resolve("run"));
    }

    private void tool(String name, String body) throws IOException {
        Path file = Files.writeString(tools.resolve(name), "#!/bin/sh\n" + body + "\n");
        assertThat(file.toFile().setExecutable(true)).isTrue();
    }

    private void start(Path script, String... args) throws IOException {
        List<String> command = new ArrayList<>(List.of(script.toString()));
        command.addAll(List.of(args));
        process = builder.command(command).start();
    }

    private Outcome finish() throws Exception {
        assertThat(process.waitFor(3, MINUTES)).isTrue();
        return new Outcome(
                process.exitValue(), Files.readString(folder.resolve("out")), Files.readString(folder.resolve("err")));
    }

    private List<ProcessHandle> awaitExecutors(int count) throws IOException {
        List<ProcessHandle> executors = await().atMost(3, MINUTES)
                .until(
                        () -> process.descendants()
                                .filter(child ->
                                        child.info().commandLine().orElse("").contains("ExecutorBackend"))
                                .toList(),
                        found -> found.size() == count || !process.isAlive());
        assertThat(executors).as(Files.readString(folder.resolve("err"))).hasSize(count);
        return executors;
    }

    private void assertGone(List<ProcessHandle> executors) {
        // A process that has ended has no command line, even while nobody has collected its status.
        await().untilAsserted(() -> assertThat(executors)
                .allMatch(executor -> executor.info().commandLine().isEmpty()));
        assertThat(temporary).isEmptyDirectory();
    }

    private void assertFailsInOneLine(Path script, String... parts) throws Exception {
        start(script, "kmeans");
        Outcome outcome = finish();
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.err()).hasLineCount(1).contains(parts);
    }
}
