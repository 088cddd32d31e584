package io.lockstep.internal.call;

import io.lockstep.Device;
import io.lockstep.spi.BackendProvider;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One rank of a group, as its builder settled it. The cpu and fake back ends have no provider. */
public record GroupSpec(
        String name,
        int rank,
        int size,
        String backend,
        Device device,
        @Nullable BackendProvider provider,
        Duration timeout,
        Map<String, String> options) {

    public static final String CPU = "cpu";
    public static final String FAKE = "fake";

    public boolean isFake() {
        return provider == null && backend.equals(FAKE);
    }

    public GroupSpec onHost() {
        return new GroupSpec(name + "/host", rank, size, CPU, Device.CPU, null, timeout, options);
    }

    public GroupSpec subgroup(String suffix, int newRank, int newSize) {
        return new GroupSpec(name + "/" + suffix, newRank, newSize, backend, device, provider, timeout, options);
    }

    @Override
    public String toString() {
        return "rank " + rank + " of group '" + name + "'";
    }
}
