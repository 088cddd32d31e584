package io.lockstep.spark.testing;

import io.lockstep.DeviceType;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.BackendProvider;

/** Goes just far enough to tell which device it was given. */
public final class ThirdPartyBackend implements BackendProvider {
    @Override
    public String name() {
        return "third-party";
    }

    @Override
    public DeviceType deviceType() {
        return DeviceType.XPU;
    }

    @Override
    public Backend open(BackendContext context) {
        throw new IllegalStateException("The third party was given " + context.device());
    }
}
