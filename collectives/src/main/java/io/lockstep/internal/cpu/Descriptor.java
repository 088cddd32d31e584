package io.lockstep.internal.cpu;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Native memory in which structs are laid out for the engine, field by field. It is used again for each call. */
final class Descriptor {
    private ByteBuffer buffer = ByteBuffer.allocateDirect(0);
    private long address;

    /** Returns room for {@code bytes}, from position 0. */
    ByteBuffer clear(long bytes) {
        if (bytes > buffer.capacity()) {
            buffer = ByteBuffer.allocateDirect(Math.toIntExact(2 * bytes)).order(ByteOrder.nativeOrder());
            address = Pointer.nativeValue(Native.getDirectBufferPointer(buffer));
        }
        return buffer.clear();
    }

    /** Is valid until the next {@link #clear}. */
    long address() {
        return address;
    }
}
