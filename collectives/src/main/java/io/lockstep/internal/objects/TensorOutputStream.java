package io.lockstep.internal.objects;

import io.lockstep.internal.tensor.TensorView;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.LongFunction;

/** Writes into a tensor of bytes, which it replaces with a larger one when it is full. */
final class TensorOutputStream extends OutputStream {
    private final LongFunction<TensorView> allocate;
    private TensorView tensor;
    private long length;

    TensorOutputStream(LongFunction<TensorView> allocate) {
        this.allocate = allocate;
        this.tensor = allocate.apply(0);
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) {
        if (count > tensor.count() - length) {
            TensorView larger = allocate.apply(2 * length + count);
            larger.slice(0, length).copyFrom(tensor.slice(0, length));
            tensor.close();
            tensor = larger;
        }
        tensor.slice(length, count).copyFrom(Arrays.copyOfRange(bytes, offset, offset + count));
        length += count;
    }

    /** The caller closes the tensor. */
    TensorView written() {
        return tensor.truncated(length);
    }
}
