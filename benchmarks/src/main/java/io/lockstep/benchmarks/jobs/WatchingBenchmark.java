package io.lockstep.benchmarks.jobs;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Rendezvous;
import io.lockstep.Tensor;
import io.lockstep.benchmarks.Percentile;
import io.lockstep.benchmarks.Sampler;
import io.lockstep.spark.Lockstep;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.SparkSession;

/** A task's group, which reports to the tab, beside one that the same tasks open themselves and nothing watches. */
final class WatchingBenchmark {
    private static final int STAGES = 5;
    // Long enough for a report to fall in each stage.
    private static final double STAGE_SECONDS = 1.2;
    private static final int PAGE_REFRESH_SECONDS = 2;
    private static final Path FOLDER = Path.of(System.getProperty("java.io.tmpdir"));

    private WatchingBenchmark() {}

    static void run(SparkSession spark) {
        URI tab = URI.create(spark.sparkContext().uiWebUrl().get() + "/lockstep/");
        ScheduledExecutorService reader = Executors.newSingleThreadScheduledExecutor();
        try {
            Future<?> reading = reader.scheduleAtFixedRate(() -> read(tab), 0, PAGE_REFRESH_SECONDS, TimeUnit.SECONDS);
            stages(spark, 2, 2000);
            Markdown.header("allReduce", "Not watched, us", "Watched, us", "Ratio");
            row("8 B", stages(spark, 2, 2000));
            row("1 KiB", stages(spark, 256, 2000));
            row("1 MiB", stages(spark, 1 << 18, 50));
            spark.conf()
                    .set("spark.lockstep.trace-dir", FOLDER.resolve("traces").toString());
            row("8 B, traced", stages(spark, 2, 2000));
            spark.conf().unset("spark.lockstep.trace-dir");
            if (reading.isDone()) {
                throw new IllegalStateException("Cannot read " + tab);
            }
        } finally {
            reader.shutdownNow();
        }
    }

    private static List<double[]> stages(SparkSession spark, int count, int callsInTurn) {
        String meetingPlace = FOLDER.resolve("unwatched").toString();
        List<double[]> stages = new ArrayList<>();
        for (int stage = 0; stage < STAGES; stage++) {
            stages.add(
                    Lockstep.run(spark, JobsBenchmark.RANKS, group -> compare(group, meetingPlace, count, callsInTurn))
                            .get(0));
        }
        return stages;
    }

    /** Returns the two mean times. A median would hide the rare turn in which a report falls. */
    private static double[] compare(ProcessGroup watched, String meetingPlace, int count, int callsInTurn) {
        try (ProcessGroup unwatched = ProcessGroup.builder()
                .rank(watched.rank())
                .size(watched.size())
                .rendezvous(Rendezvous.directory(Path.of(meetingPlace)))
                .option("address", "127.0.0.1")
                .open()) {
            Runnable first = checkedCall(unwatched, count);
            Runnable second = checkedCall(watched, count);
            double[] seconds = new double[2];
            int turns = 0;
            for (; (seconds[0] + seconds[1]) * callsInTurn < STAGE_SECONDS; turns++) {
                seconds[0] += Sampler.secondsForEach(unwatched, first, callsInTurn);
                seconds[1] += Sampler.secondsForEach(watched, second, callsInTurn);
            }
            return new double[] {seconds[0] / turns, seconds[1] / turns};
        }
    }

    private static Runnable checkedCall(ProcessGroup group, int count) {
        Tensor tensor = group.allocate(DType.FLOAT32, count).fill(1);
        group.allReduce(tensor, ReduceOp.SUM);
        if (Arrays.stream(tensor.toIntArray()).anyMatch(sum -> sum != group.size())) {
            throw new IllegalStateException("allReduce gave a wrong sum on " + group);
        }
        tensor.fill(0);
        return () -> group.allReduce(tensor, ReduceOp.SUM);
    }

    private static void row(String title, List<double[]> stages) {
        Markdown.row(
                title,
                median(stages.stream().map(times -> times[0] * 1e6).toList()),
                median(stages.stream().map(times -> times[1] * 1e6).toList()),
                median(stages.stream().map(times -> times[0] / times[1]).toList()) + "x");
    }

    private static String median(List<Double> values) {
        return String.format(Locale.ROOT, "%.2f", Percentile.of(values, 50));
    }

    private static void read(URI page) {
        try (InputStream in = page.toURL().openStream()) {
            in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
