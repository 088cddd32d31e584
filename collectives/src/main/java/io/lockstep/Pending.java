package io.lockstep;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A {@link Work} that has a result, with the same rules for threads, borrowed tensors and failure.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 *
 * @param <T> the result, which the caller owns
 */
public interface Pending<T> {
    /** As {@link Work#await()}. */
    T await();

    /** As {@link Work#await(Duration)}. */
    T await(Duration timeout);

    /** As {@link Work#isCompleted()}. */
    boolean isCompleted();

    /** As {@link Work#future()}. */
    CompletableFuture<T> future();
}
