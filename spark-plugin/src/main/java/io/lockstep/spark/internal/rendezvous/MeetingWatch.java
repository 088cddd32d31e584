package io.lockstep.spark.internal.rendezvous;

import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends a meeting that a task has finished without coming to, and logs whom a long one waits for. */
record MeetingWatch(SparkContext spark, Meetings meetings, Message.Join first) {
    private static final Logger LOG = LoggerFactory.getLogger(MeetingWatch.class);
    private static final Duration POLL = Duration.ofMillis(200);
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    void start() {
        lookSoon(0, Math.min(LONGEST_SILENCE.toMillis(), first.timeout().toMillis() / 4));
    }

    private void lookSoon(long waitedMillis, long warnAtMillis) {
        CompletableFuture.delayedExecutor(POLL.toMillis(), TimeUnit.MILLISECONDS)
                .execute(() -> look(waitedMillis + POLL.toMillis(), warnAtMillis));
    }

    private void look(long waitedMillis, long warnAtMillis) {
        // A task that still runs counts as finished once an earlier attempt's report for it has come.
        OptionalInt finished = first.attempt().runningTasks(spark) < first.size()
                ? first.attempt().finishedTask(spark)
                : OptionalInt.empty();
        finished.ifPresent(rank -> meetings.fail(
                first.attempt(),
                "rank " + rank + " ended without opening it. Every task of the stage must open the group, even one"
                        + " with no rows"));
        meetings.missingFrom(first.attempt()).ifPresent(missing -> {
            boolean warns = waitedMillis >= warnAtMillis;
            if (warns) {
                LOG.warn(
                        "The group of stage {} has waited {} ms for {} to open it",
                        first.attempt(),
                        waitedMillis,
                        missing);
            }
            if (!spark.isStopped()) {
                lookSoon(waitedMillis, warns ? 2 * waitedMillis : warnAtMillis);
            }
        });
    }
}
