package io.lockstep.spi;

import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * What a back end is opened with.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface BackendContext {
    /**
     * Returns a cpu group of the same ranks for the back end alone, which gives the rank and size and can carry a
     * library's token. The back end may call on it while it opens and while it runs a call, and does not close it. A
     * call on it throws once the back end's own group has failed.
     */
    ProcessGroup hostGroup();

    /** Returns this rank's device. */
    Device device();

    /** Returns how long opening, and each call, may wait. */
    Duration timeout();

    /** Returns the options that the group was built with. */
    Map<String, String> options();

    /**
     * While the back end opens: runs the action once every rank has its device to itself, as each has in a call if the
     * provider {@linkplain BackendProvider#needsExclusiveDevice needs that}. All ranks call this together.
     */
    void runExclusively(Runnable action);

    /** Says why the group has failed, if it has. A back end that waits while it opens must poll this. */
    Optional<String> failure();

    /**
     * Fails the group on all ranks, unless it has failed already. A call that throws does so too, but the first failure
     * is the one that users read: call this before cleaning up in a way that peers can notice.
     */
    void fail(String reason);
}
