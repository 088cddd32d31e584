package io.lockstep.internal.tensor;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.lockstep.Device;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Memory that this process can address. */
public final class HostStorage extends Storage {
    private final long size;
    // Making a buffer is a native call, and slicing one is not. Null from 2 GiB on.
    private final @Nullable ByteBuffer whole;
    private final boolean wholeOwnsMemory;
    private WeakReference<@Nullable ByteBuffer> exposed = new WeakReference<>(null);

    private static final class Cleanup {
        static final Cleaner CLEANER = Cleaner.create();
    }

    public HostStorage(long address, long size, Runnable release) {
        super(Device.CPU, address, release);
        this.size = size;
        this.whole = size <= Integer.MAX_VALUE ? window(address, (int) size) : null;
        this.wholeOwnsMemory = false;
    }

    HostStorage(ByteBuffer direct) {
        super(Device.CPU, Pointer.nativeValue(Native.getDirectBufferPointer(direct)), () -> {});
        this.size = direct.capacity();
        this.whole = direct;
        this.wholeOwnsMemory = true;
    }

    private static ByteBuffer window(long address, int length) {
        return length == 0 ? ByteBuffer.allocateDirect(0) : new Pointer(address).getByteBuffer(0, length);
    }

    @Override
    Storage borrow() {
        return new HostStorage(address(), size, () -> {});
    }

    @Override
    ByteBuffer readChunk(long offset, int length) {
        ByteBuffer chunk = whole != null ? whole.slice((int) offset, length) : window(address() + offset, length);
        return chunk.order(ByteOrder.nativeOrder());
    }

    @Override
    synchronized ByteBuffer expose(long offset, int length) {
        if (wholeOwnsMemory) {
            return readChunk(offset, length);
        }
        if (whole == null) {
            return pinnedWindow(offset, length).order(ByteOrder.nativeOrder());
        }
        // Slices keep their root reachable, so one pin serves them all.
        ByteBuffer root = exposed.get();
        if (root == null) {
            root = pinnedWindow(0, (int) size);
            exposed = new WeakReference<>(root);
        }
        return root.slice((int) offset, length).order(ByteOrder.nativeOrder());
    }

    private ByteBuffer pinnedWindow(long offset, int length) {
        ByteBuffer window = window(address() + offset, length);
        if (!guard().tryPin()) {
            throw new IllegalStateException("The tensor is closed");
        }
        Cleanup.CLEANER.register(window, guard()::unpin);
        return window;
    }
}
