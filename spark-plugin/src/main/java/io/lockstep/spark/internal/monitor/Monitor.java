package io.lockstep.spark.internal.monitor;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import io.lockstep.spark.internal.cluster.Attempt;
import io.lockstep.spark.internal.monitor.GroupView.State;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.spark.SparkContext;

/** The driver's picture of an application's running groups, and of the latest that have ended. Thread-safe. */
public final class Monitor {
    private static final Duration POLL = Duration.ofSeconds(1);
    // About 20 MB.
    private static final int MOST_RANKS_RETAINED = 20_000;
    private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(true);

    private final int groupsRetained;
    private final Predicate<Attempt> hasTasks;
    private final TraceStore traces;
    private final Executor later;
    private final Counters counters = new Counters();
    private final Counter completed = new Counter();
    private final Counter failed = new Counter();
    private final Map<Attempt, WatchedGroup> groups = new HashMap<>();
    private final Deque<WatchedGroup> ended = new ArrayDeque<>();
    private int ranksRetained;

    /** Saves a trace, and says where or why not. */
    interface TraceStore {
        CompletableFuture<String> save(GroupView group, SortedMap<Integer, byte[]> tracks);
    }

    public static Monitor of(SparkContext spark, int groupsRetained) {
        return new Monitor(
                groupsRetained,
                attempt -> attempt.runningTasks(spark) > 0 && !spark.isStopped(),
                new TraceFiles(spark),
                CompletableFuture.delayedExecutor(POLL.toMillis(), TimeUnit.MILLISECONDS));
    }

    Monitor(int groupsRetained, Predicate<Attempt> hasTasks, TraceStore traces, Executor later) {
        this.groupsRetained = groupsRetained;
        this.hasTasks = hasTasks;
        this.traces = traces;
        this.later = later;
    }

    /** Returns what completes once the report is dealt with: for a group's last, that is when its trace is saved. */
    public synchronized CompletableFuture<?> note(RankReport report, byte[] track) {
        Instant now = Instant.now();
        WatchedGroup group = groups.computeIfAbsent(report.group().attempt(), attempt -> {
            later.execute(() -> look(attempt, true));
            return new WatchedGroup(report, now);
        });
        Optional<RankReport> before = group.latestOf(report.rank());
        if (before.isPresent() && (before.get().isLast() || before.get().ageNanos() > report.ageNanos())) {
            return DONE;
        }
        counters.advance(before, report);
        group.note(report, track, now);
        return group.haveAllRanksEnded() ? end(group) : DONE;
    }

    /** Ends a group whose tasks have gone. It takes two looks, since their last reports may still be on the way. */
    private void look(Attempt attempt, boolean hadTasks) {
        if (unended(attempt).isEmpty()) {
            return;
        }
        // This takes the scheduler's lock, so not under ours.
        boolean stillHasTasks = hasTasks.test(attempt);
        if (hadTasks || stillHasTasks) {
            later.execute(() -> look(attempt, stillHasTasks));
        } else {
            var unused = unended(attempt).map(this::end);
        }
    }

    private synchronized Optional<WatchedGroup> unended(Attempt attempt) {
        return Optional.ofNullable(groups.get(attempt)).filter(group -> !group.hasEnded());
    }

    /** For the application's end. Returns what completes once the traces are saved, as far as they have come. */
    public synchronized CompletableFuture<?> endAll() {
        return CompletableFuture.allOf(
                List.copyOf(groups.values()).stream().map(this::end).toArray(CompletableFuture<?>[]::new));
    }

    private synchronized CompletableFuture<?> end(WatchedGroup group) {
        if (group.hasEnded()) {
            return DONE;
        }
        SortedMap<Integer, byte[]> tracks = group.end();
        (group.state() == State.FAILED ? failed : completed).inc();
        retain(group);
        if (tracks.isEmpty()) {
            return DONE;
        }
        return traces.save(group.view(), tracks).thenAccept(outcome -> noteTrace(group, outcome));
    }

    private synchronized void noteTrace(WatchedGroup group, String outcome) {
        group.noteTrace(outcome);
    }

    private void retain(WatchedGroup group) {
        ended.addLast(group);
        ranksRetained += group.info().size();
        while (ended.size() > groupsRetained || ranksRetained > MOST_RANKS_RETAINED) {
            GroupInfo oldest = ended.removeFirst().info();
            ranksRetained -= oldest.size();
            groups.remove(oldest.attempt());
        }
    }

    /** Returns the newest first. */
    public synchronized List<GroupView> groups() {
        return groups.values().stream()
                .map(WatchedGroup::view)
                .sorted(Comparator.comparing(GroupView::startedAt).reversed())
                .toList();
    }

    public synchronized Optional<GroupView> group(Attempt attempt) {
        return Optional.ofNullable(groups.get(attempt)).map(WatchedGroup::view);
    }

    public void registerMetrics(MetricRegistry registry) {
        counters.register(registry);
        registry.register("groups.completed", completed);
        registry.register("groups.failed", failed);
        registry.register("groups.running", (Gauge<Long>) () -> count(state -> !state.hasEnded()));
        registry.register("groups.stalled", (Gauge<Long>) () -> count(state -> state == State.STALLED));
    }

    private synchronized long count(Predicate<State> wanted) {
        return groups.values().stream().map(WatchedGroup::state).filter(wanted).count();
    }
}
