package io.lockstep;

import io.lockstep.internal.backend.Registry;
import java.util.List;
import java.util.Optional;

/** The back ends that this JVM knows: {@code cpu}, and those that {@link java.util.ServiceLoader} finds. */
public final class Backends {
    private Backends() {}

    /** Returns their names, whether they can run here or not. */
    public static List<String> names() {
        return Registry.names();
    }

    /** Returns whether there is a back end of this name that can run on this machine. */
    public static boolean isAvailable(String name) {
        return whyUnavailable(name).isEmpty();
    }

    /** Says why the back end cannot run on this machine, or nothing if it can. */
    public static Optional<String> whyUnavailable(String name) {
        return Registry.whyUnavailable(name);
    }

    /**
     * Returns the name of the back end that a group on such a device gets unless it asks for another.
     *
     * @throws IllegalArgumentException if no back end serves that type
     */
    public static String defaultFor(DeviceType type) {
        return Registry.defaultFor(type);
    }
}
