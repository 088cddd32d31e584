package io.lockstep.internal.tensor;

import io.lockstep.Device;
import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** An accelerator's memory, which the host reaches by copying chunks. */
public final class DeviceStorage extends Storage {
    private static final int WINDOW_BYTES = 1 << 30;

    private final DeviceMemory memory;

    public DeviceStorage(Device device, DeviceMemory memory, long address, Runnable release) {
        super(device, address, release);
        this.memory = memory;
    }

    @Override
    Storage borrow(@Nullable DeviceMemory other) {
        return new DeviceStorage(device(), other == null ? memory : other, address(), () -> {});
    }

    @Override
    void read(long offset, long bytes, ObjLongConsumer<ByteBuffer> reader) {
        memory.read(address() + offset, bytes, reader);
    }

    @Override
    void write(long offset, long bytes, ObjLongConsumer<ByteBuffer> writer) {
        memory.write(address() + offset, bytes, writer);
    }

    /** Copies bytes with no buffer of ours in between, and returns false if neither end allows that. */
    static boolean copyDirectly(Storage to, long toOffset, Storage from, long fromOffset, long bytes) {
        if (to instanceof DeviceStorage target && from.device().equals(to.device())) {
            if (bytes > 0 && to.address() + toOffset != from.address() + fromOffset) {
                target.memory.copy(to.address() + toOffset, from.address() + fromOffset, bytes);
            }
        } else if (to instanceof DeviceStorage target && from instanceof HostStorage host) {
            target.forEachWindow(
                    host, fromOffset, bytes, (view, at) -> target.memory.write(to.address() + toOffset + at, view));
        } else if (from instanceof DeviceStorage source && to instanceof HostStorage host) {
            source.forEachWindow(
                    host, toOffset, bytes, (view, at) -> source.memory.read(from.address() + fromOffset + at, view));
        } else {
            return false;
        }
        return true;
    }

    private void forEachWindow(HostStorage host, long offset, long bytes, ObjLongConsumer<ByteBuffer> action) {
        host.noteCopy(memory, bytes);
        for (long at = 0; at < bytes; at += WINDOW_BYTES) {
            action.accept(host.view(offset + at, (int) Math.min(WINDOW_BYTES, bytes - at)), at);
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
