package io.lockstep.internal.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** The self-test's ranks, and the folder in which they meet and leave word of a failure. */
final class RankProcesses implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(20);
    private static final String FAILURE_FILE = "failure";

    private final Path folder;
    private final List<Process> processes = new ArrayList<>();

    RankProcesses(Path folder) {
        this.folder = folder;
    }

    /** For a rank. The first to report has the cause, and a process may never exit if its device is stuck. */
    static void report(Path folder, String failure) throws IOException {
        Path draft = Files.writeString(Files.createTempFile(folder, FAILURE_FILE, ""), failure);
        if (Files.notExists(folder.resolve(FAILURE_FILE))) {
            Files.move(draft, folder.resolve(FAILURE_FILE), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** A rank's input stays open, and its end tells the rank that we have gone. */
    void start(ProcessBuilder builder) throws IOException {
        processes.add(builder.redirectOutput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
    }

    /** Returns the first failure, or nothing once all ranks have ended well. */
    Optional<String> awaitFailure() throws IOException {
        while (true) {
            List<Process> ended =
                    processes.stream().filter(each -> !each.isAlive()).toList();
            if (Files.exists(folder.resolve(FAILURE_FILE))) {
                return Optional.of(Files.readString(folder.resolve(FAILURE_FILE)));
            }
            Optional<String> death = ended.stream()
                    .filter(each -> each.exitValue() != 0)
                    .map(each -> "rank " + processes.indexOf(each) + " ended with status " + each.exitValue())
                    .findFirst();
            if (death.isPresent() || ended.size() == processes.size()) {
                return death;
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    @Override
    public void close() throws IOException {
        processes.forEach(Process::destroyForcibly);
        // One that is inside a driver may outlive even that.
        processes.forEach(each ->
                each.onExit().completeOnTimeout(each, 5, TimeUnit.SECONDS).join());
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                Files.deleteIfExists(file);
            }
        }
        Files.delete(folder);
    }
}
