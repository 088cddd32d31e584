package io.lockstep.spark.internal.monitor;

import java.util.Collection;
import java.util.stream.Collectors;

/** Lists ranks for a reader, in groups of any size. */
public final class RankNumbers {
    private RankNumbers() {}

    /** As in "0, 1, 3 and 60 more". */
    public static String of(Collection<Integer> ranks, int most) {
        return ranks.stream().limit(most).map(String::valueOf).collect(Collectors.joining(", "))
                + (ranks.size() > most ? " and " + (ranks.size() - most) + " more" : "");
    }
}
