package io.lockstep.spi;

import java.nio.ByteBuffer;

/** An accelerator's memory. Any thread may call these methods, and each has taken effect when it returns. */
public interface DeviceMemory {
    /** Returns the address of {@code bytes} zeros. */
    long allocate(long bytes);

    void free(long address);

    /** Fills a direct buffer, from its position to its limit, from the device. */
    void read(long address, ByteBuffer into);

    /** Copies a direct buffer, from its position to its limit, to the device. */
    void write(long address, ByteBuffer from);
}
