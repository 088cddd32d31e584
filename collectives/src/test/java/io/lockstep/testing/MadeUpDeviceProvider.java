package io.lockstep.testing;

import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.BackendProvider;
import io.lockstep.spi.DeviceMemory;
import java.util.Set;

/** A third party's back end on memory that the host cannot address. It runs a few calls itself. */
public final class MadeUpDeviceProvider implements BackendProvider {
    public static final String NAME = "made-up";
    public static final DeviceType TYPE = DeviceType.NPU;
    /** The key of {@code bytesSent()} that shows that it has run a call itself. */
    public static final String OWN_CALLS = "own-calls";

    private static final MadeUpMemory MEMORY = new MadeUpMemory();

    public static int liveAllocations() {
        return MEMORY.liveAllocations();
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public DeviceType deviceType() {
        return TYPE;
    }

    @Override
    public Set<String> optionKeys() {
        return Set.of(Wires.FAULT);
    }

    @Override
    public DeviceMemory memory(Device device) {
        return MEMORY;
    }

    @Override
    public Backend open(BackendContext context) {
        return new MadeUpBackend(context);
    }
}
