package io.lockstep.internal.tensor;

import io.lockstep.Device;
import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Memory that is not there: it reads as zeros, and forgets what is written. */
public final class FakeStorage extends Storage {
    // Above any real address, and apart from each other, so that the overlap checks work as on real tensors.
    private static final long FIRST_ADDRESS = 1L << 60;
    private static final long ADDRESS_SPACE = 1L << 62;
    private static final AtomicLong USED = new AtomicLong();

    public FakeStorage(long size, Runnable release) {
        super(Device.CPU, FIRST_ADDRESS + (USED.getAndAdd(size) & (ADDRESS_SPACE - 1)), release);
    }

    @Override
    Storage borrow(@Nullable DeviceMemory memory) {
        return this;
    }

    @Override
    boolean holdsData() {
        return false;
    }

    @Override
    void read(long offset, long bytes, ObjLongConsumer<ByteBuffer> reader) {
        for (long at = 0; at < bytes; at += CHUNK_BYTES) {
            int length = (int) Math.min(CHUNK_BYTES, bytes - at);
            reader.accept(ByteBuffer.allocate(length).order(ByteOrder.nativeOrder()), at);
        }
    }

    @Override
    void write(long offset, long bytes, ObjLongConsumer<ByteBuffer> writer) {}

    @Override
    ByteBuffer expose(long offset, int length) {
        return ByteBuffer.allocateDirect(length).order(ByteOrder.nativeOrder());
    }
}
