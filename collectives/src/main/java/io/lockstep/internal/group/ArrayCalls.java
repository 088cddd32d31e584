package io.lockstep.internal.group;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.tensor.TensorView;
import java.lang.reflect.Array;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** allReduce on Java arrays, by way of shared memory that grows to the longest array. */
final class ArrayCalls {
    static final Type<double[]> DOUBLES = new Type<>(DType.FLOAT64, Tensor::copyFrom, Tensor::copyTo);
    static final Type<float[]> FLOATS = new Type<>(DType.FLOAT32, Tensor::copyFrom, Tensor::copyTo);
    static final Type<long[]> LONGS = new Type<>(DType.INT64, Tensor::copyFrom, Tensor::copyTo);
    static final Type<int[]> INTS = new Type<>(DType.INT32, Tensor::copyFrom, Tensor::copyTo);

    private final Rank rank;
    private @Nullable TensorView memory;
    private @Nullable TensorView lastView;

    record Type<A>(DType dtype, BiConsumer<Tensor, A> copyIn, BiConsumer<Tensor, A> copyOut) {}

    ArrayCalls(Rank rank) {
        this.rank = rank;
    }

    <A> void allReduce(Type<A> type, A values, ReduceOp op) {
        Issuer issuer = rank.issuer();
        Operation call = issuer.begin(CallKind.ALL_REDUCE, true);
        try {
            issuer.requireCanBlock(call);
            TensorView staged = view(type.dtype(), Array.getLength(Objects.requireNonNull(values, "values")));
            type.copyIn().accept(staged, values);
            issuer.submit(call.inPlace(staged).op(op));
            if (staged.holdsData()) {
                type.copyOut().accept(staged, values);
            }
        } finally {
            issuer.end();
        }
    }

    private TensorView view(DType dtype, int count) {
        if (lastView != null && lastView.dtype() == dtype && lastView.count() == count) {
            return lastView;
        }
        long bytes = (long) count * dtype.byteSize();
        if (memory == null || memory.count() < bytes) {
            TensorView outgrown = memory;
            memory = rank.allocator().allocate(DType.UINT8, bytes, Device.CPU);
            if (outgrown != null) {
                outgrown.close();
            }
        }
        lastView = memory.as(dtype, count);
        return lastView;
    }
}
