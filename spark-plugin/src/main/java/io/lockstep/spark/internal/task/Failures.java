package io.lockstep.spark.internal.task;

import io.lockstep.CollectiveException;
import io.lockstep.spark.internal.monitor.Departure;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/** Makes sure that the first failure of a stage, and not its echo on another rank, is what the user reads. */
public final class Failures {
    private static final int MAX_CAUSES = 8;
    private static final Duration HEAD_START = Duration.ofMillis(400);
    // A rank that has left a subgroup but still runs may be unwinding from an exception.
    private static final Duration TIME_TO_UNWIND = Duration.ofSeconds(5);

    private Failures() {}

    /** Returns the text of an exception with that of its causes, which wrappers often leave out. */
    public static String describe(Throwable error) {
        StringBuilder text = new StringBuilder(error.toString());
        for (Throwable cause : chain(error)) {
            if (text.indexOf(cause.toString()) < 0) {
                text.append(", caused by ").append(cause);
            }
        }
        return text.toString();
    }

    /** Returns the exception that a task ends with, which always names the rank that is to blame. */
    public static RuntimeException blame(TaskContext task, Throwable error) {
        if (error instanceof PortableFailure blamed) {
            return blamed;
        }
        String others = TaskGroups.whereaboutsOfOthers(task);
        String aside = others.isEmpty() ? "" : " (" + others + ")";
        if (error instanceof CollectiveException failure && failure.failedRank().isPresent()) {
            var retold = new CollectiveException(
                    failure.getMessage() + aside, failure.failedRank().getAsInt(), failure.getCause());
            retold.setStackTrace(failure.getStackTrace());
            return new PortableFailure(retold);
        }
        int rank = task.partitionId();
        return new PortableFailure(new CollectiveException(
                "Failure in rank " + rank + " on " + host() + aside + ": " + describe(error), rank, error));
    }

    static String host() {
        return SparkEnv.get().blockManager().blockManagerId().host();
    }

    /**
     * Holds a survivor back until Spark kills it, or for a moment. Spark acts on the first failure that it hears of,
     * and only the culprit's has the user's stack trace, or tells it that a shuffle's output must be computed again.
     */
    static void letCulpritReportFirst(TaskContext task, Throwable error) {
        Duration hold = chain(error).stream()
                .map(cause -> cause instanceof CollectiveException failure ? headStart(task, failure) : Duration.ZERO)
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
        Hold.until(task, hold, () -> false);
    }

    private static Duration headStart(TaskContext task, CollectiveException failure) {
        int culprit = failure.failedRank().orElse(task.partitionId());
        if (culprit == task.partitionId()) {
            return Duration.ZERO;
        }
        boolean unwinds = Departure.isToldBy(failure.getMessage()) && TaskGroups.isHeardFrom(task, culprit);
        return unwinds ? TIME_TO_UNWIND : HEAD_START;
    }

    private static List<Throwable> chain(Throwable error) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .toList();
    }
}
