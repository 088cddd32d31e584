package io.lockstep.internal.dispatch;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.internal.tensor.TensorView;
import java.util.ArrayList;
import java.util.List;

/** Tensors for the length of one call. They are pinned, since the group may close while the call still runs. */
final class Scratch implements AutoCloseable {
    private final Allocator allocator;
    private final List<TensorView> tensors = new ArrayList<>();

    Scratch(Allocator allocator) {
        this.allocator = allocator;
    }

    TensorView allocate(DType dtype, long count, Device device) {
        TensorView tensor = allocator.allocate(dtype, count, device).pin();
        tensors.add(tensor);
        return tensor;
    }

    @Override
    public void close() {
        for (TensorView tensor : tensors) {
            tensor.close();
            tensor.unpin();
        }
    }
}
