package io.lockstep.internal.device;

import java.util.List;

/**
 * A vendor's memory, streams and events. All that follows {@link #select} needs a thread that has selected the device.
 * Failures are {@link VendorException}s.
 */
public interface DeviceRuntime {
    enum Direction {
        TO_DEVICE,
        TO_HOST,
        ON_DEVICE
    }

    /** Returns its name, version and file. */
    String description();

    List<DeviceInfo> devices();

    /** Throws {@link IllegalArgumentException} for a handle that cannot stand for another library's stream. */
    default void checkForeignStream(long stream) {}

    void select(int index);

    /** Returns at least one byte, which holds anything. */
    long allocate(long bytes);

    void free(long address);

    /** Returns host memory that a stream can copy to and from. It lasts as long as the process. */
    long allocatePinned(long bytes);

    void copy(long to, long from, long bytes, Direction direction, long stream);

    void zero(long address, long bytes, long stream);

    /** Returns a stream that lasts as long as the process. */
    long createStream();

    /** Blocks until the stream is empty, and throws if any of its work has failed. */
    void synchronize(long stream);

    /** Holds the stream's later work back until the event is done. */
    void waitForEvent(long stream, long event);

    long createEvent();

    void destroyEvent(long event);

    void record(long event, long stream);

    boolean isDone(long event);
}
