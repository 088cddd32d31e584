package io.lockstep.spark.internal.task;

import io.lockstep.ProcessGroup;
import io.lockstep.internal.call.Activity;
import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.internal.group.Internals;
import io.lockstep.spark.internal.cluster.Attempt;
import io.lockstep.spark.internal.monitor.Counters;
import io.lockstep.spark.internal.monitor.GroupInfo;
import io.lockstep.spark.internal.monitor.RankReport;
import io.lockstep.spark.internal.monitor.Track;
import io.lockstep.spark.internal.rendezvous.Driver;
import io.lockstep.spark.internal.settings.Settings;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the driver what a rank is doing, now and then and at its end. It only reads what the history holds anyway. */
final class Reporter {
    private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
    private static final int LONGEST_DESCRIPTION = 200;
    private static final int LONGEST_FAILURE = 2000;
    private static final String MACHINE = new CpuOptions(Map.of()).host();

    private final GroupInfo info;
    private final int rank;
    private final SparkEnv env = SparkEnv.get();
    private final String host = Failures.host();
    private final long startNanos = System.nanoTime();
    private Optional<ProcessGroup> group = Optional.empty();
    private long openingNanos;
    private Optional<RankReport> latest = Optional.empty();

    Reporter(BarrierTaskContext task, Settings settings) {
        String description = Objects.requireNonNullElse(task.getLocalProperty("spark.job.description"), "");
        this.rank = task.partitionId();
        this.info = new GroupInfo(
                Attempt.of(task),
                task.numPartitions(),
                StringUtils.abbreviate(description, LONGEST_DESCRIPTION),
                settings.get(Settings.TIMEOUT),
                settings.get(Settings.TRACE_DIR));
    }

    synchronized void noteOpen(ProcessGroup opened) {
        openingNanos = age();
        group = Optional.of(opened);
        if (info.isTraced()) {
            Internals.historyOf(opened).keep(Track.capacity(info.size()));
        }
    }

    /** For a thread beside the task's. A failed group makes no more calls, and its task may be slow to end. */
    synchronized void reportIfDue() {
        long sinceLatest = age() - latest.map(RankReport::ageNanos).orElse(0L);
        if (group.flatMap(Internals::failureOf).isPresent()) {
            reportEnd();
        } else if (sinceLatest >= info.reportInterval().toNanos()) {
            report(false, null);
        }
    }

    synchronized void reportEnd() {
        report(
                true,
                group.flatMap(Internals::failureOf).map(Throwable::getMessage).orElse(null));
    }

    synchronized void reportNotOpened(Throwable error) {
        report(true, "Rank " + rank + " on " + host + " did not open the group: " + Failures.describe(error));
    }

    private void report(boolean isLast, @Nullable String failure) {
        if (latest.filter(RankReport::isLast).isPresent()) {
            return;
        }
        RankReport report = snapshot(isLast, StringUtils.abbreviate(failure, LONGEST_FAILURE));
        Counters.OF_THIS_EXECUTOR.advance(latest, report);
        latest = Optional.of(report);
        try {
            if (isLast && info.isTraced()) {
                Driver.reportAndWait(report, trackOf(report));
            } else {
                Driver.report(report);
            }
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            // Watching a job must not fail it.
            LOG.warn("Cannot report on stage {} to the driver: {}", info.attempt(), e.toString());
        }
    }

    private RankReport snapshot(boolean isLast, @Nullable String failure) {
        Activity activity = group.map(open -> Internals.historyOf(open).activity())
                .orElseGet(() -> new Activity(Map.of(), 0, true, age(), "opening the group"));
        long age = age();
        RankReport.Seat seat = new RankReport.Seat(
                rank,
                host,
                MACHINE,
                env.executorId(),
                group.map(open -> open.device().toString()).orElse(""),
                group.map(ProcessGroup::backend).orElse(""));
        List<String> transports =
                group.map(open -> List.copyOf(open.bytesSent().keySet())).orElse(List.of());
        return new RankReport(
                info, seat, transports, age, group.isPresent() ? openingNanos : age, activity, isLast, failure);
    }

    private byte[] trackOf(RankReport report) {
        Instant origin = Instant.ofEpochMilli(env.conf().getLong("spark.app.startTime", 0));
        var calls = group.map(open -> Internals.historyOf(open).allKept()).orElse(List.of());
        return Track.of(report, calls, origin, Instant.now());
    }

    private long age() {
        return System.nanoTime() - startNanos;
    }
}
