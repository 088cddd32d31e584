package io.lockstep.spark.internal.monitor;

import io.lockstep.spark.internal.monitor.GroupView.Heard;
import io.lockstep.spark.internal.monitor.GroupView.State;
import java.time.Instant;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The driver's notes on one group, from its ranks' reports. Not thread-safe. */
final class WatchedGroup {
    private final GroupInfo info;
    private final Instant startedAt;
    private final SortedMap<Integer, Heard> ranks = new TreeMap<>();
    private final SortedMap<Integer, byte[]> tracks = new TreeMap<>();
    private int ranksEnded;
    private boolean hasEnded;
    private @Nullable String failure;
    private @Nullable String trace;

    WatchedGroup(RankReport first, Instant now) {
        this.info = first.group();
        this.startedAt = now.minusNanos(first.ageNanos());
    }

    GroupInfo info() {
        return info;
    }

    Optional<RankReport> latestOf(int rank) {
        return Optional.ofNullable(ranks.get(rank)).map(Heard::report);
    }

    /** Takes a rank's next report, with its track of the trace if that is not empty. */
    void note(RankReport report, byte[] track, Instant now) {
        ranksEnded += report.isLast() ? 1 : 0;
        failure = failure == null ? report.failure() : failure;
        ranks.put(report.rank(), new Heard(withoutCopiesOfText(report), now));
        if (track.length > 0 && !hasEnded) {
            tracks.put(report.rank(), track);
        }
    }

    private RankReport withoutCopiesOfText(RankReport report) {
        return new RankReport(
                info,
                report.seat(),
                report.transports(),
                report.ageNanos(),
                report.openingNanos(),
                report.activity(),
                report.isLast(),
                report.failure() == null ? null : failure);
    }

    boolean haveAllRanksEnded() {
        return ranksEnded == info.size();
    }

    boolean hasEnded() {
        return hasEnded;
    }

    /** Returns the tracks of the trace, and lets go of them. */
    SortedMap<Integer, byte[]> end() {
        hasEnded = true;
        if (failure == null && !haveAllRanksEnded()) {
            int silent = IntStream.range(0, info.size())
                    .filter(rank -> !latestOf(rank).map(RankReport::isLast).orElse(false))
                    .findFirst()
                    .orElseThrow();
            failure = "The task of rank " + silent + " ended without a word, as when its executor is lost. The stage's"
                    + " page has Spark's reason.";
        }
        SortedMap<Integer, byte[]> taken = new TreeMap<>(tracks);
        tracks.clear();
        return taken;
    }

    void noteTrace(String outcome) {
        trace = outcome;
    }

    State state() {
        if (failure != null) {
            return State.FAILED;
        }
        if (hasEnded) {
            return State.COMPLETED;
        }
        return ranks.values().stream().anyMatch(heard -> heard.report().isStalled()) ? State.STALLED : State.RUNNING;
    }

    GroupView view() {
        return new GroupView(
                info,
                state(),
                startedAt,
                Instant.now(),
                new TreeMap<>(ranks),
                Optional.ofNullable(failure),
                Optional.ofNullable(trace));
    }
}
