package io.lockstep.internal.tensor;

import io.lockstep.Device;
import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.ObjLongConsumer;

/** An accelerator's memory, which the host reaches by copying chunks. */
public final class DeviceStorage extends Storage {
    private static final int WINDOW_BYTES = 1 << 30;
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

    /** Copies bytes with no buffer of ours in between, and returns false if neither end allows that. */
    static boolean copyDirectly(Storage to, long toOffset, Storage from, long fromOffset, long bytes) {
        if (to instanceof DeviceStorage target && from.device().equals(to.device())) {
            if (bytes > 0 && to.address() + toOffset != from.address() + fromOffset) {
                target.memory.copy(to.address() + toOffset, from.address() + fromOffset, bytes);
            }
        } else if (to instanceof DeviceStorage target && from instanceof HostStorage) {
            forEachWindow(
                    from, fromOffset, bytes, (host, at) -> target.memory.write(to.address() + toOffset + at, host));
        } else if (from instanceof DeviceStorage source && to instanceof HostStorage) {
            forEachWindow(
                    to, toOffset, bytes, (host, at) -> source.memory.read(from.address() + fromOffset + at, host));
        } else {
            return false;
        }
        return true;
    }

    private static void forEachWindow(Storage host, long offset, long bytes, ObjLongConsumer<ByteBuffer> action) {
        for (long at = 0; at < bytes; at += WINDOW_BYTES) {
            action.accept(host.readChunk(offset + at, (int) Math.min(WINDOW_BYTES, bytes - at)), at);
        }
    }

    @Override
    void waitForStream(long stream) {
        memory.waitForStream(stream);
    }

    @Override
    ByteBuffer expose(long offset, int length) {
        throw new IllegalStateException(
                "bytes() is for host tensors, and this one is on " + device() + "; use copyTo or copyFrom");
    }
}
