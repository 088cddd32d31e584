package io.lockstep.internal.tensor;

import io.lockstep.Device;
import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** An accelerator's memory, which the host reaches by copying chunks. */
public final class DeviceStorage extends Storage {
    // A copy between two devices has one of each open.
    private static final ThreadLocal<ByteBuffer> READ_BUFFER = chunkBuffer();
    private static final ThreadLocal<ByteBuffer> WRITE_BUFFER = chunkBuffer();

    private final DeviceMemory memory;

    public DeviceStorage(Device device, DeviceMemory memory, long address, Runnable release) {
        super(device, address, release);
        this.memory = memory;
    }

    private static ThreadLocal<ByteBuffer> chunkBuffer() {
        return ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(CHUNK_BYTES));
    }

    @Override
    Storage borrow() {
        return new DeviceStorage(device(), memory, address(), () -> {});
    }

    @Override
    ByteBuffer readChunk(long offset, int length) {
        ByteBuffer chunk = READ_BUFFER.get().slice(0, length).order(ByteOrder.nativeOrder());
        memory.read(address() + offset, chunk);
        return chunk.clear();
    }

    @Override
    ByteBuffer newChunk(long offset, int length) {
        return WRITE_BUFFER.get().slice(0, length).order(ByteOrder.nativeOrder());
    }

    @Override
    void commitChunk(long offset, ByteBuffer chunk) {
        memory.write(address() + offset, chunk.clear());
    }

    @Override
    ByteBuffer expose(long offset, int length) {
        throw new IllegalStateException(
                "bytes() is for host tensors, and this one is on " + device() + "; use copyTo or copyFrom");
    }
}
