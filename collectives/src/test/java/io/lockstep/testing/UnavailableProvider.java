package io.lockstep.testing;

import io.lockstep.DeviceType;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.BackendProvider;
import java.util.Optional;

/** A back end whose library is missing. It is listed before one for the same devices that can run. */
public final class UnavailableProvider implements BackendProvider {
    public static final String NAME = "unavailable";
    public static final String REASON = "libmadeup.so is not installed";

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public DeviceType deviceType() {
        return MadeUpDeviceProvider.TYPE;
    }

    @Override
    public Optional<String> whyUnavailable() {
        return Optional.of(REASON);
    }

    @Override
    public Backend open(BackendContext context) {
        throw new AssertionError("opened although unavailable");
    }
}
