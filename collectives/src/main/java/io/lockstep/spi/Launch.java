package io.lockstep.spi;

/**
 * Calls that a {@link Backend} has enqueued. One thread at a time polls and closes a back end's launches, oldest first.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 */
public interface Launch {
    /**
     * Returns whether this rank's results are in place, without waiting. It throws if the work has failed, which fails
     * the group on all ranks.
     */
    boolean isDone();

    /**
     * Makes another library's stream wait for this work, and returns true; or returns false, and Lockstep then waits
     * for the work itself. Any thread may call this, even after {@link #close}.
     */
    default boolean blockStream(long stream) {
        return false;
    }

    /**
     * Is called once, just before the calls' tensors go back to their owners. If the work is not done, the back end has
     * been aborted, and this should wait a moment for the device to let go of them.
     */
    default void close() {}
}
