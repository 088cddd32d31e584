package io.lockstep.internal.tensor;

import io.lockstep.Device;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicLong;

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
    Storage borrow() {
        return this;
    }

    @Override
    boolean holdsData() {
        return false;
    }

    @Override
    ByteBuffer readChunk(long offset, int length) {
        return ByteBuffer.allocate(length).order(ByteOrder.nativeOrder());
    }

    @Override
    ByteBuffer expose(long offset, int length) {
        return ByteBuffer.allocateDirect(length).order(ByteOrder.nativeOrder());
    }
}
