package io.lockstep.internal.cpu;

import io.lockstep.ReduceOp;
import io.lockstep.internal.tensor.TensorView;
import java.nio.ByteBuffer;
import java.util.List;

/** The engine's reduce kernels, for back ends that only move bytes. For one thread at a time. */
public final class HostKernels {
    private final Descriptor addresses = new Descriptor();

    /** Folds pinned host tensors of one type and count in the order given. No inputs give the op's identity. */
    public void fold(TensorView out, List<TensorView> inputs, ReduceOp op) {
        ByteBuffer pointers = addresses.clear((inputs.size() + 1L) * Long.BYTES);
        inputs.forEach(input -> pointers.putLong(input.pinnedAddress()));
        Engine.check(Engine.lockstep_fold(
                Engine.code(out.dtype()),
                Engine.code(op),
                out.pinnedAddress(),
                addresses.address(),
                inputs.size(),
                out.count()));
    }
}
