package io.lockstep.spark.submit;

import static org.awaitility.Awaitility.await;

import io.lockstep.spark.testing.Sessions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Starts Spark's programs on Spark's jars alone, as its scripts would, and ends them with their children. */
final class SparkProcesses implements AutoCloseable {
    private final Path folder;
    private final List<Process> started = new ArrayList<>();

    SparkProcesses(Path folder) {
        this.folder = folder;
    }

    Process start(String name, String mainClass, String... arguments) throws IOException {
        return startUnder(List.of(), name, mainClass, arguments);
    }

    /** The prefix is a command that runs the rest of its line. */
    Process startUnder(List<String> prefix, String name, String mainClass, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "@" + Path.of("src/test/jvm.options").toAbsolutePath(),
                "-Dspark.master.rest.enabled=false",
                "-cp",
                Path.of(System.getenv("SPARK_HOME"), "jars", "*").toString()));
        command.addAll(List.of(Sessions.QUICK_START.split(" ")));
        command.add(mainClass);
        command.addAll(List.of(arguments));
        Process process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectOutput(folder.resolve(name + ".out").toFile())
                .redirectError(folder.resolve(name + ".log").toFile())
                .start();
        started.add(process);
        return process;
    }

    String output(String name) throws IOException {
        return Files.readString(folder.resolve(name + ".out"));
    }

    String log(String name) throws IOException {
        return Files.readString(folder.resolve(name + ".log"));
    }

    /** Waits for the pattern to show in a program's log, and returns its first group. */
    String awaitLog(String name, String regex) {
        return await().atMost(Duration.ofMinutes(1))
                .until(
                        () -> {
                            Matcher match = Pattern.compile(regex).matcher(log(name));
                            return match.find() ? match.group(1) : null;
                        },
                        Objects::nonNull);
    }

    @Override
    public void close() {
        for (Process process : started) {
            List<ProcessHandle> children = process.descendants().toList();
            process.destroyForcibly().onExit().join();
            children.forEach(ProcessHandle::destroyForcibly);
        }
    }
}
