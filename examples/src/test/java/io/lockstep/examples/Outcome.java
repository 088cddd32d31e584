package io.lockstep.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.examples.support.Launcher;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Arrays;

/** What a user sees of one run. */
public record Outcome(int status, String out, String err) {
    /** Runs the example in this JVM. */
    public static Outcome of(Runnable example, Object... args) {
        PrintStream realOut = System.out;
        PrintStream realErr = System.err;
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, true, UTF_8));
        System.setErr(new PrintStream(err, true, UTF_8));
        try {
            int status = Launcher.run(
                    example, Arrays.stream(args).map(String::valueOf).toArray(String[]::new));
            return new Outcome(status, out.toString(UTF_8), err.toString(UTF_8));
        } finally {
            System.setOut(realOut);
            System.setErr(realErr);
        }
    }

    public String value(String name) {
        assertThat(status).as(err).isZero();
        return out.lines()
                .filter(line -> line.startsWith(name + ": "))
                .map(line -> line.substring(name.length() + 2))
                .findFirst()
                .orElseThrow();
    }

    public double number(String name) {
        return Double.parseDouble(value(name));
    }

    public void assertRefused(String... parts) {
        assertThat(status).as(err).isEqualTo(2);
        assertThat(out).isEmpty();
        assertThat(err).hasLineCount(1).startsWith("error: ").contains(parts);
    }
}
