package io.lockstep.spi;

import java.nio.ByteBuffer;
import java.util.function.ObjLongConsumer;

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

    /**
     * Shows a range of the device to {@code reader} in chunks, each with its offset in the range. An offset is a
     * multiple of 8, and a chunk is a whole buffer in native byte order, lent for that call. Chunks come in any order,
     * and perhaps on several threads at once. The reader uses no device.
     */
    default void read(long address, long bytes, ObjLongConsumer<ByteBuffer> reader) {
        StagingBuffer.forEachChunk(bytes, (chunk, offset) -> {
            read(address + offset, chunk);
            reader.accept(chunk.clear(), offset);
        });
    }

    /** Copies a direct buffer, from its position to its limit, to the device. */
    void write(long address, ByteBuffer from);

    /** Has {@code writer} fill a range of the device, in chunks such as a reader gets. */
    default void write(long address, long bytes, ObjLongConsumer<ByteBuffer> writer) {
        StagingBuffer.forEachChunk(bytes, (chunk, offset) -> {
            writer.accept(chunk, offset);
            write(address + offset, chunk.clear());
        });
    }

    /**
     * Offers host memory that is copied again and again, so that the device can reach it where it lies. If this returns
     * true, the memory stays until it is unregistered. If not, it may be offered again.
     */
    default boolean register(long hostAddress, long bytes) {
        return false;
    }

    /** Gives registered memory back, and runs {@code release}, now or later, once the device has let go of it. */
    default void unregister(long hostAddress, Runnable release) {
        release.run();
    }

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
