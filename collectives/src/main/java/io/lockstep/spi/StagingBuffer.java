package io.lockstep.spi;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.ObjLongConsumer;

/** Each thread's buffer for the chunks of a {@link DeviceMemory} that has none of its own. */
final class StagingBuffer {
    private static final int BYTES = 4 << 20;
    private static final ThreadLocal<ByteBuffer> BUFFER =
            ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(BYTES));

    private StagingBuffer() {}

    static void forEachChunk(long bytes, ObjLongConsumer<ByteBuffer> action) {
        for (long offset = 0; offset < bytes; offset += BYTES) {
            int length = (int) Math.min(BYTES, bytes - offset);
            action.accept(BUFFER.get().slice(0, length).order(ByteOrder.nativeOrder()), offset);
        }
    }
}
