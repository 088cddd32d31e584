package io.lockstep.internal.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** The processes of one launch, and the folder in which they meet and leave word of a failure. */
final class RankProcesses implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(20);
    private static final Duration TIME_TO_SHOW_THREADS = Duration.ofMillis(500);
    private static final String FAILURE_FILE = "failure";
    private static final int STATUS_AFTER_SIGKILL = 128 + 9;

    private final Path folder;
    private final List<Member> members = new CopyOnWriteArrayList<>();
    // A frozen rank would not notice that we have gone.
    private final Thread killAtExit = new Thread(this::killAll);

    private record Member(String name, Process process, int expectedStatus) {}

    RankProcesses() throws IOException {
        this.folder = Files.createTempDirectory("lockstep-selftest");
        Runtime.getRuntime().addShutdownHook(killAtExit);
    }

    /** For a rank. The first to report has the cause, and a process may never exit if its device is stuck. */
    static void report(Path folder, String failure) throws IOException {
        Path draft = Files.writeString(Files.createTempFile(folder, FAILURE_FILE, ""), failure);
        if (Files.notExists(folder.resolve(FAILURE_FILE))) {
            Files.move(draft, folder.resolve(FAILURE_FILE), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    Path folder() {
        return folder;
    }

    /** A rank's input stays open, and its end tells the rank that we have gone. */
    void start(String name, ProcessBuilder builder, boolean willBeKilled) throws IOException {
        Process process = builder.redirectOutput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        members.add(new Member(name, process, willBeKilled ? STATUS_AFTER_SIGKILL : 0));
    }

    /** Returns the first failure, or nothing once all processes have ended as they should. */
    Optional<String> awaitFailure(Duration deadline) throws IOException {
        long start = System.nanoTime();
        while (true) {
            List<Member> ended =
                    members.stream().filter(each -> !each.process().isAlive()).toList();
            if (Files.exists(folder.resolve(FAILURE_FILE))) {
                return Optional.of(Files.readString(folder.resolve(FAILURE_FILE)));
            }
            Optional<String> death = ended.stream()
                    .filter(each -> each.process().exitValue() != each.expectedStatus())
                    .map(each ->
                            each.name() + " ended with status " + each.process().exitValue())
                    .findFirst();
            if (death.isPresent() || ended.size() == members.size()) {
                return death;
            }
            if (Duration.ofNanos(System.nanoTime() - start).compareTo(deadline) > 0) {
                showThreads();
                return Optional.of(
                        "it did not end in " + deadline.toSeconds() + " s; on a slow machine, raise --timeout");
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    private void showThreads() {
        for (Member member : members) {
            try {
                member.process().getOutputStream().write('\n');
                member.process().getOutputStream().flush();
            } catch (IOException e) {
                System.out.println(member.name() + " has ended");
            }
        }
        LockSupport.parkNanos(TIME_TO_SHOW_THREADS.toNanos());
    }

    private void killAll() {
        for (Member member : members) {
            List<ProcessHandle> descendants = member.process().descendants().toList();
            member.process().destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }

    @Override
    public void close() throws IOException {
        killAll();
        Runtime.getRuntime().removeShutdownHook(killAtExit);
        // One that is inside a driver may outlive even that.
        members.forEach(each -> each.process()
                .onExit()
                .completeOnTimeout(each.process(), 5, TimeUnit.SECONDS)
                .join());
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                Files.deleteIfExists(file);
            }
        }
        Files.delete(folder);
    }
}
