package io.lockstep.spark.internal.monitor;

import org.jspecify.annotations.Nullable;

/**
 * The failure of a group that a rank has closed too early. Often that rank is unwinding from an exception, which is the
 * better cause. Only a failure's text passes from rank to rank, so this goes by the engine's words.
 */
public final class Departure {
    private Departure() {}

    public static boolean isToldBy(@Nullable String failure) {
        return failure != null && failure.contains(" left the group while ");
    }

    /** Returns whether a failure that comes later explains the one that is known. */
    public static boolean isExplained(@Nullable String known, @Nullable String later) {
        return isToldBy(known) && later != null && !isToldBy(later);
    }
}
