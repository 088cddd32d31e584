package io.lockstep.internal.call;

import io.lockstep.spi.Launch;
import org.jspecify.annotations.Nullable;

/** Hears how collectives that were started together go. It does not block or throw. */
public interface CollectiveListener {
    /** Says that they are all on a device, and will be done when this launch is. Not all calls come this way. */
    default void enqueued(Launch last) {}

    /** Comes once. Without a failure, all ranks have finished them. */
    void finished(@Nullable Throwable failure);
}
