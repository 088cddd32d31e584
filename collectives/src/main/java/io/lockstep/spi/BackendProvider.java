package io.lockstep.spi;

import io.lockstep.Device;
import io.lockstep.DeviceType;
import java.util.Optional;
import java.util.Set;

/**
 * Makes a back end known. Name the class in {@code META-INF/services/io.lockstep.spi.BackendProvider}, and give it a
 * public constructor that takes nothing and loads no library. It must be thread-safe.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 */
public interface BackendProvider {
    /** Returns the name that users choose it by, in lower case. */
    String name();

    /** Returns the family of devices that it runs on. */
    DeviceType deviceType();

    /** Says why it cannot run on this machine and what to change, or nothing if it can. */
    default Optional<String> whyUnavailable() {
        return Optional.empty();
    }

    /** Returns the options that it takes, beyond those of every group. */
    default Set<String> optionKeys() {
        return Set.of();
    }

    /** Returns whether the groups that share a device in a process must take turns to communicate on it. */
    default boolean needsExclusiveDevice() {
        return false;
    }

    /** Returns a device's memory. A back end on {@link DeviceType#CPU} is never asked. */
    default DeviceMemory memory(Device device) {
        throw new UnsupportedOperationException("Back end " + name() + " has no memory on " + device);
    }

    /** Opens one rank's end. All ranks call this together. */
    Backend open(BackendContext context);
}
