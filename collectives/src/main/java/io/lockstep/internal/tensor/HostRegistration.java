package io.lockstep.internal.tensor;

import io.lockstep.spi.DeviceMemory;
import org.jspecify.annotations.Nullable;

/**
 * Lets a device reach a host tensor where it lies. That costs more than one copy, so it waits until large copies have
 * moved as many bytes as the tensor has. Thread-safe.
 */
final class HostRegistration {
    private static final long LARGE_BYTES = 1 << 20;

    private final long address;
    private final long size;
    private final Runnable free;
    private long copiedBytes;
    private long bytesAtNextOffer;
    private volatile @Nullable DeviceMemory device;

    HostRegistration(long address, long size, Runnable free) {
        this.address = address;
        this.size = size;
        this.free = free;
        this.bytesAtNextOffer = size;
    }

    /** The memory is pinned. */
    void noteCopy(DeviceMemory memory, long bytes) {
        if (bytes < LARGE_BYTES || device != null) {
            return;
        }
        synchronized (this) {
            if (device == null && copiedBytes >= bytesAtNextOffer) {
                // A refusal may cost as much, so offers become ever rarer.
                bytesAtNextOffer = 2 * copiedBytes;
                device = memory.register(address, size) ? memory : null;
            }
            copiedBytes += bytes;
        }
    }

    void release() {
        DeviceMemory memory = device;
        if (memory == null) {
            free.run();
        } else {
            memory.unregister(address, free);
        }
    }
}
