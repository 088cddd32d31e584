package io.lockstep.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A child process, run to its end. */
public final class Command {
    private static final int LIMIT_MINUTES = 2;

    /** {@code output} has both streams. */
    public record Outcome(int status, String output) {}

    private final ProcessBuilder builder;

    public Command(List<String> words) {
        builder = new ProcessBuilder(words).redirectErrorStream(true);
    }

    public Command with(String variable, Object value) {
        builder.environment().put(variable, value.toString());
        return this;
    }

    public Command without(String... variables) {
        builder.environment().keySet().removeAll(List.of(variables));
        return this;
    }

    public Outcome run() throws IOException, InterruptedException {
        Path log = Files.createTempFile("lockstep-command", ".log");
        Process process = null;
        try {
            process = builder.redirectOutput(log.toFile()).start();
            boolean ended = process.waitFor(LIMIT_MINUTES, TimeUnit.MINUTES);
            String output = new String(Files.readAllBytes(log), UTF_8);
            assertThat(ended)
                    .as("%s ended, after:%n%s", builder.command(), output)
                    .isTrue();
            return new Outcome(process.exitValue(), output);
        } finally {
            if (process != null) {
                process.destroyForcibly();
            }
            Files.delete(log);
        }
    }

    /** Returns the output. */
    public String succeed() throws IOException, InterruptedException {
        Outcome outcome = run();
        assertThat(outcome.status())
                .as("The status after:%n%s", outcome.output())
                .isZero();
        return outcome.output();
    }
}
