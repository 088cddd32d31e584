package io.lockstep.internal.group;

import io.lockstep.Device;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.spi.BackendProvider;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One rank of a group, as its builder settled it. The cpu back end has no provider. */
record GroupSpec(
        String name,
        int rank,
        int size,
        Device device,
        @Nullable BackendProvider provider,
        Duration timeout,
        Map<String, String> options) {

    String backend() {
        return provider == null ? CpuBackend.NAME : provider.name();
    }

    GroupSpec onHost() {
        return new GroupSpec(name, rank, size, Device.CPU, null, timeout, options);
    }

    @Override
    public String toString() {
        return "rank " + rank + " of group '" + name + "'";
    }
}
