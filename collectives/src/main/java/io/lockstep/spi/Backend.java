package io.lockstep.spi;

import java.util.List;
import java.util.Map;

/**
 * One rank's end of a back end, for one group. Only moving bytes is required: each collective that the back end does
 * not support is built from {@link #transfer}, with Lockstep's own kernels for the reductions.
 *
 * <p>On an accelerator, sends and receives come to {@link #transfer} too, once both ends are ready.
 *
 * <p>The ranks' calls have been compared before they come here. One thread at a time transfers or runs, though not
 * always the same one. Whatever it throws fails the group on all ranks.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 */
public interface Backend extends AutoCloseable {
    /**
     * Carries out all the sends and receives at once, and returns when all are done. There is at most one of each for
     * a peer. None is empty or to this rank, and a receive overlaps nothing. The other end has the same type and count.
     */
    void transfer(List<Transfer> sends, List<Transfer> receives);

    /** Returns whether {@link #run} takes the call. All ranks must give the same answer. */
    default boolean supports(Call call) {
        return false;
    }

    /** Runs supported calls in order, and returns once their results are in place. */
    default void run(List<? extends Call> calls) {
        throw new UnsupportedOperationException(getClass().getName() + " supports a call, so it must override run");
    }

    /** Returns the bytes sent so far by each of its transports. Any thread may call this, even after closing. */
    default Map<String, Long> bytesSent() {
        return Map.of();
    }

    /**
     * Makes a transfer or run that is under way throw soon. It is called, from any thread and perhaps more than once,
     * when any rank has failed or the timeout has passed.
     */
    void abort(String reason);

    /** Releases everything, without waiting for other ranks. */
    @Override
    void close();
}
