package io.lockstep.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Doubles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** The test's handle on a {@link SoakRank}. */
final class RankProcess implements AutoCloseable {
    private static final String ENDED = "";
    private static final int SECONDS_TO_CALL_IT_A_HANG = 60;

    private final Process process;
    private final Path log;
    private final BlockingQueue<String> lines = new LinkedBlockingQueue<>();
    private boolean hasStarted;

    /** A vendor's back end runs on its double, which writes to {@code doublesLog}. */
    RankProcess(int rank, Path folder, String backend, Path doublesLog) throws IOException {
        this.log = Files.createTempFile(folder, "rank-" + rank, ".log");
        ProcessBuilder builder = ChildJvm.quick(SoakRank.class, String.valueOf(rank), folder.toString(), backend);
        builder.environment().put("LOCKSTEP_LIBRARY_PATH", Doubles.folder().toString());
        builder.environment().put(Doubles.VARIABLE, "log=" + doublesLog);
        this.process = builder.redirectError(log.toFile()).start();
        new Thread(() -> {
                    try {
                        process.inputReader(UTF_8).lines().forEach(lines::add);
                    } catch (UncheckedIOException killed) {
                        // Killing a process closes its streams.
                    }
                    lines.add(ENDED);
                })
                .start();
    }

    void awaitStart() throws IOException, InterruptedException {
        if (!hasStarted) {
            hasStarted = nextLine().equals("started");
        }
    }

    void begin(Round round) throws IOException {
        process.outputWriter(UTF_8).append(round.seed() + "\n").flush();
    }

    String nextLine() throws IOException, InterruptedException {
        String line = lines.poll(SECONDS_TO_CALL_IT_A_HANG, TimeUnit.SECONDS);
        if (line == null || line.equals(ENDED)) {
            throw new AssertionError(
                    (line == null ? "A rank hangs" : "A rank has ended") + ": " + Files.readString(log));
        }
        return line;
    }

    void signal(String name) throws IOException, InterruptedException {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor())
                .isZero();
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
