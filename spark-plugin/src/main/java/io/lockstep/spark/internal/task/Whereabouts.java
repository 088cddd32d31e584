package io.lockstep.spark.internal.task;

import io.lockstep.ProcessGroup;
import io.lockstep.internal.group.Internals;
import io.lockstep.spark.internal.monitor.RankNumbers;
import io.lockstep.spark.internal.rendezvous.Driver;
import io.lockstep.spark.internal.rendezvous.DriverRendezvous;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Where the other ranks were when the group failed. Each tells the driver once, as soon as it hears of the failure. */
final class Whereabouts {
    private static final int MOST_NAMED = 8;

    private final ProcessGroup group;
    private final DriverRendezvous driver;
    private @Nullable List<@Nullable String> told;

    Whereabouts(ProcessGroup group, DriverRendezvous driver) {
        this.group = group;
        this.driver = driver;
    }

    /** For a thread beside the task's, which may be busy. */
    void tellIfFailed() {
        if (Internals.failureOf(group).isPresent()) {
            var unused = places();
        }
    }

    /** Returns "" if nothing is known. */
    String ofOthers() {
        return describe(places(), group.rank());
    }

    boolean isHeardFrom(int rank) {
        return rank < places().size() && places().get(rank) != null;
    }

    private synchronized List<@Nullable String> places() {
        if (told == null) {
            told = group.size() == 1
                    ? List.of()
                    : driver.swapWhereabouts(Internals.historyOf(group).whereabouts());
            warnOfLostRanks(told);
        }
        return told;
    }

    /**
     * Spark hears of a lost executor first, and its error for that says nothing of the others. The lowest of them
     * tells.
     */
    private void warnOfLostRanks(List<@Nullable String> places) {
        boolean isLowest = places.stream().takeWhile(Objects::isNull).count() == group.rank();
        if (isLowest && places.stream().anyMatch(Objects::isNull)) {
            String failure =
                    Internals.failureOf(group).map(Throwable::getMessage).orElse("");
            Driver.warn("Group '" + group.name() + "' has failed: " + failure + " (" + describe(places, -1) + ")");
        }
    }

    static String describe(List<@Nullable String> places, int ownRank) {
        Map<String, List<Integer>> ranksAt = new LinkedHashMap<>();
        for (int rank = 0; rank < places.size(); rank++) {
            String place = places.get(rank);
            if (rank != ownRank) {
                ranksAt.computeIfAbsent(place == null ? "not heard from" : place, key -> new ArrayList<>())
                        .add(rank);
            }
        }
        return ranksAt.entrySet().stream()
                        .limit(MOST_NAMED)
                        .map(entry -> named(entry.getValue()) + " " + entry.getKey())
                        .collect(Collectors.joining("; "))
                + (ranksAt.size() > MOST_NAMED ? "; and so on" : "");
    }

    private static String named(List<Integer> ranks) {
        if (ranks.size() == 1) {
            return "rank " + ranks.get(0) + " was";
        }
        return "ranks " + RankNumbers.of(ranks, MOST_NAMED) + " were";
    }
}
