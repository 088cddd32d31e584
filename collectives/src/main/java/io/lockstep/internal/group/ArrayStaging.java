package io.lockstep.internal.group;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.internal.tensor.TensorView;
import org.jspecify.annotations.Nullable;

/** The shared memory that Java arrays and scalars pass through. It grows to the longest array, for one thread. */
final class ArrayStaging {
    private final Allocator allocator;
    private @Nullable TensorView memory;
    private @Nullable TensorView lastView;

    ArrayStaging(Allocator allocator) {
        this.allocator = allocator;
    }

    /** The view is valid until the next call. */
    TensorView view(DType dtype, int count) {
        if (lastView != null && lastView.dtype() == dtype && lastView.count() == count) {
            return lastView;
        }
        long bytes = (long) count * dtype.byteSize();
        if (memory == null || memory.count() < bytes) {
            TensorView outgrown = memory;
            memory = allocator.allocate(DType.UINT8, bytes, Device.CPU);
            if (outgrown != null) {
                outgrown.close();
            }
        }
        lastView = memory.as(dtype, count);
        return lastView;
    }
}
