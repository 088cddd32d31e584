package io.lockstep.spi;

import java.nio.ByteBuffer;

/**
 * An accelerator's memory. Any thread may call these methods, and each has taken effect when it returns.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 */
public interface DeviceMemory {
    /** Returns the address of {@code bytes} zeros. */
    long allocate(long bytes);

    /** Releases what {@link #allocate} returned. */
    void free(long address);

    /** Fills a direct buffer, from its position to its limit, from the device. */
    void read(long address, ByteBuffer into);

    /** Copies a direct buffer, from its position to its limit, to the device. */
    void write(long address, ByteBuffer from);

    /** Copies between two ranges of the device that do not overlap. By default that goes through the host. */
    default void copy(long to, long from, long bytes) {
        ByteBuffer buffer = ByteBuffer.allocateDirect((int) Math.min(bytes, 1 << 20));
        for (long done = 0; done < bytes; done += buffer.capacity()) {
            int length = (int) Math.min(buffer.capacity(), bytes - done);
            read(from + done, buffer.slice(0, length));
            write(to + done, buffer.slice(0, length));
        }
    }

    /** Makes all later copies and calls on the device wait for the work that another library's stream holds now. */
    default void waitForStream(long stream) {
        throw new UnsupportedOperationException(
                "This back end cannot wait for another library's stream: synchronize that stream first");
    }
}
