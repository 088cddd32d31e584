package io.lockstep.spark.internal.cluster;

import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.settings.Settings;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fits a world size to the cluster's task slots. Left to itself, Spark retries for ten minutes when they are too few.
 */
public final class Slots {
    private static final Logger LOG = LoggerFactory.getLogger(Slots.class);
    private static final Duration POLL = Duration.ofMillis(50);

    // Executors that were started together register within this time of each other.
    private static final Duration SETTLING = Duration.ofSeconds(3);

    private final SparkContext spark;
    private final ResourceProfile profile;
    private final Duration wait;
    private final Optional<ConfiguredSlots> configured;

    public Slots(SparkContext spark, ResourceProfile profile, Settings settings) {
        this.spark = spark;
        this.profile = profile;
        this.wait = settings.get(Settings.SLOT_WAIT);
        // A profile of the stage's own may bring executors of its own.
        this.configured = profile.id() == ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID()
                ? ConfiguredSlots.of(spark, profile)
                : Optional.empty();
    }

    /** Returns the default world size: one rank for each partition, as far as the slots go. */
    public int fit(int partitions) {
        int wanted = Math.max(1, partitions);
        if (configured.isPresent() && ConfiguredSlots.isExact(spark, profile)) {
            return Math.max(1, Math.min(wanted, Math.max(configured.get().count(), present())));
        }
        await(() -> present() >= wanted || (present() > 0 && isSettled()), "the executors to register");
        return Math.max(1, Math.min(wanted, present()));
    }

    /** Fails at once if this many slots can never come. */
    public void requirePossible(int ranks) {
        if (!isPossible(ranks)) {
            ConfiguredSlots slots = configured.orElseThrow();
            throw new IllegalStateException("Cannot run " + ranks + " ranks on the " + slots.count() + " task slots of "
                    + slots.source() + ": all ranks run at once, so ask for fewer with ranks(n), or add slots");
        }
    }

    /** Waits until the cluster has this many slots, whether or not other jobs are using them. */
    public void require(int ranks) {
        requirePossible(ranks);
        if (!awaitSlots(ranks)) {
            throw new IllegalStateException("Cannot run " + ranks + " ranks on the " + present()
                    + " task slots that the cluster has after " + wait.toMillis() + " ms: all ranks run at once, so ask"
                    + " for fewer with ranks(n), add executors, or raise " + Settings.SLOT_WAIT.key());
        }
    }

    /** As {@link #require}, for a barrier stage of the user's own that feeds ours. */
    public void requireForInput(int tasks) {
        if (!isPossible(tasks) || !awaitSlots(tasks)) {
            throw new IllegalStateException("Cannot run the input's own barrier stage of " + tasks + " partitions on "
                    + present() + " task slots: repartition its input, or add slots");
        }
    }

    private boolean isPossible(int tasks) {
        return configured.isEmpty() || tasks <= Math.max(configured.get().count(), present());
    }

    private boolean awaitSlots(int tasks) {
        return await(() -> present() >= tasks, tasks + " task slots");
    }

    private int present() {
        return spark.maxNumConcurrentTasks(profile);
    }

    private boolean isSettled() {
        if (!(spark.schedulerBackend() instanceof CoarseGrainedSchedulerBackend backend)) {
            return true;
        }
        long settledBefore = System.currentTimeMillis() - SETTLING.toMillis();
        return ScalaBridge.toJava(backend.getExecutorsWithRegistrationTs()).values().stream()
                .allMatch(registered -> (Long) registered < settledBefore);
    }

    private boolean await(BooleanSupplier condition, String what) {
        long start = System.nanoTime();
        boolean announced = false;
        while (!condition.getAsBoolean()) {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (waited.compareTo(wait) >= 0 || spark.isStopped()) {
                return false;
            }
            if (!announced) {
                LOG.warn("Waiting up to {} ms for {}; there are {} slots so far", wait.toMillis(), what, present());
                announced = true;
            }
            try {
                Thread.sleep(POLL.toMillis());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("Interrupted while waiting for " + what, e);
            }
        }
        return true;
    }
}
