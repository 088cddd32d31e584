package io.lockstep.spark.internal.ui;

import io.lockstep.spark.internal.monitor.RankNumbers;
import java.util.Collection;
import java.util.Locale;
import org.apache.spark.ui.UIUtils;
import org.apache.spark.util.Utils;

/** Numbers as the rest of Spark's UI writes them, where it has a way. */
final class Formats {
    private static final int MOST_RANKS_NAMED = 12;

    private Formats() {}

    static String count(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    static String bytes(long bytes) {
        return Utils.bytesToString(bytes);
    }

    static String bandwidth(long bytes, long nanos) {
        return bytes == 0 || nanos == 0 ? "" : bytes(Math.round(bytes * 1e9 / nanos)) + "/s";
    }

    /** Spark's own has no unit below the millisecond, and drops the tenths of a second. */
    static String time(long nanos) {
        if (nanos < 1e6) {
            return Math.round(nanos / 1e3) + " µs";
        }
        if (nanos < 1e9) {
            return Math.round(nanos / 1e6) + " ms";
        }
        return nanos < 60e9
                ? String.format(Locale.ROOT, "%.1f s", nanos / 1e9)
                : UIUtils.formatDuration(nanos / 1_000_000);
    }

    static String percent(long part, long whole) {
        return Math.round(100.0 * part / Math.max(whole, 1)) + "%";
    }

    /** As in "Ranks 0, 1, 3". */
    static String ranks(Collection<Integer> ranks) {
        return (ranks.size() == 1 ? "Rank " : "Ranks ") + RankNumbers.of(ranks, MOST_RANKS_NAMED);
    }
}
