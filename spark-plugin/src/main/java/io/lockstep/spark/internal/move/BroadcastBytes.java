package io.lockstep.spark.internal.move;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.Tensor;
import java.util.Arrays;

/**
 * The bytes of a run of ranks, one root after another. Every rank must read to the end.
 *
 * <p>In each round the root broadcasts the size of its batch, and then the batch. One that is not full is its last.
 */
public final class BroadcastBytes extends ByteSource {
    private final ProcessGroup group;
    private final ByteSource outgoing;
    private final int lastRoot;
    private final Tensor size;
    private final Tensor shared;
    private final byte[] batch;
    private int root;

    /** Reads {@code outgoing} only if this rank is one of the roots. */
    public BroadcastBytes(ProcessGroup group, int firstRoot, int lastRoot, ByteSource outgoing, int batchSize) {
        this.group = group;
        this.outgoing = outgoing;
        this.root = firstRoot;
        this.lastRoot = lastRoot;
        this.size = group.allocate(DType.INT32, 1);
        this.shared = group.allocate(DType.INT8, batchSize);
        this.batch = new byte[batchSize];
    }

    @Override
    boolean advance() {
        if (root > lastRoot) {
            return false;
        }
        boolean sending = group.rank() == root;
        if (sending) {
            size.fill(outgoing.read(batch, batch.length));
        }
        group.broadcast(size, root);
        int length = size.toIntArray()[0];
        boolean full = length == batch.length;

        byte[] bytes = full ? batch : Arrays.copyOf(batch, length);
        Tensor part = shared.slice(0, length);
        if (sending) {
            group.broadcast(part.copyFrom(bytes), root);
        } else {
            group.broadcast(part, root);
            part.copyTo(bytes);
        }
        serve(bytes, length);
        if (!full) {
            root++;
        }
        return true;
    }
}
