package io.lockstep.testing;

import io.lockstep.DeviceType;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.BackendProvider;
import java.util.Set;

/** A third party's back end on host memory, which only moves bytes. */
public final class TransferOnlyProvider implements BackendProvider {
    public static final String NAME = "transfer-only";
    public static final String TRANSPORT = "wire";

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public DeviceType deviceType() {
        return DeviceType.CPU;
    }

    @Override
    public Set<String> optionKeys() {
        return Set.of(Wires.FAULT);
    }

    @Override
    public Backend open(BackendContext context) {
        return new Wires(context);
    }
}
