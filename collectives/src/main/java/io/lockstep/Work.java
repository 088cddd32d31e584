package io.lockstep;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A call that is under way. Its tensors are borrowed until it completes, whether it succeeds or fails. Any thread may
 * use it. An interrupt does not end a wait: abort the group.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface Work {
    /**
     * Returns once the result is in place.
     *
     * @throws CollectiveException if the call failed, which leaves its outputs unspecified
     * @throws IllegalStateException inside an open {@link ProcessGroup#groupStart() group}, where it would wait for
     *     ever
     */
    void await();

    /**
     * As {@link #await()}, but if that takes longer than {@code timeout} the group fails, as at its own timeout. To
     * look without that, use {@link #isCompleted()} or {@link #future()}.
     */
    void await(Duration timeout);

    /**
     * Makes another library's stream wait for the call, so that what is queued on it next sees the result. The stream
     * is of the kind that {@link Tensor#waitForStream} takes. This returns once the ranks have compared the call and it
     * is enqueued, without waiting for the device. For a host call, a send or a receive it is {@link #await()}.
     *
     * <p>If the group then fails, what the stream computed is unspecified, and the next call, {@code await} or the
     * group's {@link ProcessGroup#close() close} throws.
     *
     * @throws CollectiveException if the call has failed already
     * @throws IllegalStateException inside an open {@link ProcessGroup#groupStart() group}
     */
    void blockStream(long stream);

    /** Returns whether the call has succeeded or failed. */
    boolean isCompleted();

    /**
     * Returns a future that completes with this work. What is chained to it never holds up the group's calls.
     * Cancelling or completing it does nothing to the call.
     */
    CompletableFuture<Void> future();
}
