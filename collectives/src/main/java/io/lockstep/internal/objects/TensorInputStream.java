package io.lockstep.internal.objects;

import io.lockstep.Tensor;
import java.io.InputStream;

/** Reads a tensor of bytes. */
final class TensorInputStream extends InputStream {
    private final Tensor tensor;
    private long position;

    TensorInputStream(Tensor tensor) {
        this.tensor = tensor;
    }

    @Override
    public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] into, int offset, int wanted) {
        int count = (int) Math.min(wanted, tensor.count() - position);
        if (count == 0 && wanted > 0) {
            return -1;
        }
        System.arraycopy(tensor.slice(position, count).toByteArray(), 0, into, offset, count);
        position += count;
        return count;
    }
}
