package io.lockstep.spark.submit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Row;

/** A fault that strikes one rank of a stage's first attempt, while the others are in large calls. */
record Incident(Fault fault, String folder) implements Serializable {
    static final Duration TIMEOUT = Duration.ofSeconds(3);
    static final long PER_ATTEMPT = 1_000_000;

    enum Fault {
        THROWS,
        RETURNS_EARLY,
        IS_KILLED,
        IS_FROZEN,
        LOSES_ITS_LINK;

        boolean isSilent() {
            return this == IS_FROZEN || this == LOSES_ITS_LINK;
        }
    }

    record Release(Duration delay, String message) {}

    /** Returns the ids, each with the sum of all ranks' attempt numbers in its high digits. */
    Iterator<Long> numbered(ProcessGroup group, String host, Iterator<Row> rows) throws Exception {
        int attempt = TaskContext.get().stageAttemptNumber();
        if (attempt == 0) {
            suffer(group, host);
            // Rows that must not reach the result.
            return List.of(-1L).iterator();
        }
        long mark = group.allReduce(attempt * PER_ATTEMPT, ReduceOp.SUM);
        List<Long> ids = new ArrayList<>();
        rows.forEachRemaining(row -> ids.add(row.getLong(0) + mark));
        return ids.iterator();
    }

    List<Release> releases() throws IOException {
        long struck = Long.parseLong(Files.readString(Path.of(folder, "fault")).strip());
        List<Release> releases = new ArrayList<>();
        try (Stream<Path> files = Files.list(Path.of(folder))) {
            for (Path file : files.filter(each -> !each.endsWith("fault")).toList()) {
                String[] note = Files.readString(file).split(" ", 2);
                releases.add(new Release(Duration.ofMillis(Long.parseLong(note[0]) - struck), note[1]));
            }
        }
        return releases;
    }

    /**
     * A cut link must part one rank from all others. The other victims have peers both in shared memory and over TCP.
     */
    private void suffer(ProcessGroup group, String host) throws Exception {
        int victim =
                group.objects().allGather(host).lastIndexOf(fault == Fault.LOSES_ITS_LINK ? "10.77.0.3" : "10.77.0.1");
        Tensor data = group.allocate(DType.INT32, 1 << 20);
        try {
            for (int call = 0; ; call++) {
                if (call == 3 && group.rank() == victim && strike()) {
                    return;
                }
                group.allReduce(data, ReduceOp.SUM);
            }
        } catch (CollectiveException e) {
            if (group.rank() == victim && fault == Fault.LOSES_ITS_LINK) {
                shell("ip link set dev data0 up");
            }
            if (group.rank() != victim) {
                Files.writeString(
                        Path.of(folder, "rank-" + group.rank()), System.currentTimeMillis() + " " + e.getMessage());
            }
            throw e;
        }
    }

    /** Returns whether the rank is to make no more calls. Signals come from a shell, so that they meet it in a call. */
    private boolean strike() throws Exception {
        String note = "date +%s%3N >" + Path.of(folder, "fault") + "; ";
        String pause = "; sleep " + (TIMEOUT.toSeconds() + 2) + "; ";
        long pid = ProcessHandle.current().pid();
        switch (fault) {
            case IS_KILLED -> start(note + "kill -KILL " + pid);
            case IS_FROZEN -> start(note + "kill -STOP " + pid + pause + "kill -CONT " + pid);
            case LOSES_ITS_LINK -> start(note + "ip link set dev data0 down");
            default -> shell(note);
        }
        if (fault == Fault.THROWS) {
            throw new IllegalStateException("bad row 17");
        }
        return fault == Fault.RETURNS_EARLY;
    }

    private static Process start(String script) throws IOException {
        return new ProcessBuilder("sh", "-c", script).redirectErrorStream(true).start();
    }

    static String shell(String script) throws IOException, InterruptedException {
        Process process = start(script);
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
