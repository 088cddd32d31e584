package io.lockstep.internal.group;

import io.lockstep.CollectiveException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The end of one call, or of all the calls of a group. It happens once. Thread-safe. */
final class Completion {
    private final List<Runnable> followers = new ArrayList<>();
    private volatile boolean done;
    private volatile @Nullable CollectiveException failure;

    boolean isDone() {
        return done;
    }

    void complete(@Nullable CollectiveException outcome) {
        boolean hasFollowers;
        synchronized (this) {
            failure = outcome;
            done = true;
            hasFollowers = !followers.isEmpty();
            notifyAll();
        }
        // Followers run users' code, which may block or call the group, so they stay off the group's own threads.
        if (hasFollowers) {
            var unused = CompletableFuture.runAsync(this::tellFollowers);
        }
    }

    /** The follower may be told more than once. */
    void follow(Consumer<@Nullable CollectiveException> follower) {
        synchronized (this) {
            if (!done) {
                followers.add(() -> follower.accept(failure));
                return;
            }
        }
        follower.accept(failure);
    }

    boolean await(long timeoutNanos) {
        return done || Monitors.await(this, () -> done, timeoutNanos);
    }

    /** Only once it is done. Afterwards every follower has heard, whichever thread told it. */
    void report() {
        tellFollowers();
        CollectiveException outcome = failure;
        if (outcome != null) {
            // The original has a background thread's stack, and may be reported many times.
            throw new CollectiveException(
                    String.valueOf(outcome.getMessage()), outcome.failedRank().orElse(-1), outcome);
        }
    }

    private void tellFollowers() {
        // The list no longer changes.
        followers.forEach(Runnable::run);
    }
}
