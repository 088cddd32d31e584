package io.lockstep.spark.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What the doubles have written about their calls, in all processes, since this was made. */
public final class DeviceLog {
    private final Path file;
    private final int skipped;

    public DeviceLog(Path file) {
        this.file = file;
        this.skipped = read().size();
    }

    /** Returns "RANK on DEVICE in PID" for each place where a function was called. The device is the physical one. */
    public List<String> callers(String functionRegex) {
        return read().stream()
                .skip(skipped)
                .map(line -> line.split(" "))
                .filter(words -> words.length == 4 && words[1].matches(functionRegex))
                .map(words -> words[3] + " on " + words[2] + " in " + words[0])
                .distinct()
                .sorted()
                .toList();
    }

    public List<String> violations() {
        return read().stream()
                .skip(skipped)
                .filter(line -> line.contains(" violation "))
                .toList();
    }

    private List<String> read() {
        try {
            return Files.exists(file) ? Files.readAllLines(file) : List.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
