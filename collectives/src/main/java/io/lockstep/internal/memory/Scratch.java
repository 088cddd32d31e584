package io.lockstep.internal.memory;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.DeviceMemory;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors for the length of one call. They are pinned, since the group may close while the call still runs. */
public final class Scratch implements AutoCloseable {
    private final Allocator allocator;
    private final @Nullable DeviceMemory memory;
    private final List<TensorView> tensors = new ArrayList<>();

    public Scratch(Allocator allocator) {
        this(allocator, null);
    }

    /** A device is reached through {@code memory}, unless that is null. */
    public Scratch(Allocator allocator, @Nullable DeviceMemory memory) {
        this.memory = memory;
        this.allocator = allocator;
    }

    public TensorView allocate(DType dtype, long count, Device device) {
        TensorView tensor = allocator.allocate(dtype, count, device, memory).pin();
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
