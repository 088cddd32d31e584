package io.lockstep.spark.internal.monitor;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import io.lockstep.CallKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** Running totals over ranks, for Spark's metrics system. Thread-safe. */
public final class Counters {
    /** Those of the ranks that run in this JVM. */
    public static final Counters OF_THIS_EXECUTOR = new Counters();

    private final List<Metric> metrics = new ArrayList<>();

    private record Metric(String name, ToLongFunction<RankReport> total, Counter counter) {}

    Counters() {
        declare("ranks.openingNanos", RankReport::openingNanos);
        declare("ranks.waitingNanos", report -> report.activity().nanosInCalls());
        declare("ranks.workingNanos", RankReport::workingNanos);
        for (CallKind kind : CallKind.values()) {
            declare(
                    "calls." + kind + ".count",
                    report -> report.activity().of(kind).calls());
            declare(
                    "calls." + kind + ".bytes",
                    report -> report.activity().of(kind).bytes());
            declare(
                    "calls." + kind + ".nanos",
                    report -> report.activity().of(kind).nanos());
        }
    }

    private void declare(String name, ToLongFunction<RankReport> total) {
        metrics.add(new Metric(name, total, new Counter()));
    }

    public void register(MetricRegistry registry) {
        metrics.forEach(metric -> registry.register(metric.name(), metric.counter()));
    }

    /** Adds what a rank has done between two of its reports. */
    public void advance(Optional<RankReport> before, RankReport now) {
        for (Metric metric : metrics) {
            long earlier = before.map(metric.total()::applyAsLong).orElse(0L);
            // A time is read from two clocks, and may seem to step back. Sinks would take that for a restart.
            metric.counter().inc(Math.max(0, metric.total().applyAsLong(now) - earlier));
        }
    }
}
