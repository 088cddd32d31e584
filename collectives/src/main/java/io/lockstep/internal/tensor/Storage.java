package io.lockstep.internal.tensor;

import io.lockstep.Device;
import io.lockstep.internal.Guard;
import java.nio.ByteBuffer;

/** The memory behind a tensor and its views. Chunks may be opened only while it is pinned. */
public abstract class Storage {
    /** The most bytes in a chunk. */
    static final int CHUNK_BYTES = 4 << 20;

    private final Device device;
    private final long address;
    private final Guard guard;

    Storage(Device device, long address, Runnable release) {
        this.device = device;
        this.address = address;
        this.guard = new Guard(release);
    }

    final Device device() {
        return device;
    }

    final long address() {
        return address;
    }

    final Guard guard() {
        return guard;
    }

    public final void close() {
        guard.close();
    }

    /** Returns the same memory under a guard of its own, for one who holds a pin on this one. */
    abstract Storage borrow();

    boolean holdsData() {
        return true;
    }

    /** Returns the bytes in a buffer of native order. */
    abstract ByteBuffer readChunk(long offset, int length);

    /** Returns a buffer of native order to fill whole, and then to pass to {@link #commitChunk}. */
    ByteBuffer newChunk(long offset, int length) {
        return readChunk(offset, length);
    }

    /** Has nothing to do unless chunks are copies of memory elsewhere. */
    void commitChunk(long offset, ByteBuffer chunk) {}

    void waitForStream(long stream) {
        throw new IllegalStateException("waitForStream is for tensors on an accelerator, and this one is on " + device);
    }

    /** Returns a view for the user, which stays valid for as long as it is reachable. */
    abstract ByteBuffer expose(long offset, int length);
}
