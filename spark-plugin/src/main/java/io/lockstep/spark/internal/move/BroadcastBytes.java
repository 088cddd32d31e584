package io.lockstep.spark.internal.move;

import io.lockstep.DType;
import io.lockstep.Device;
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
    private final TransferPipeline<Buffers> pipeline;
    private int root;

    /** Reads {@code outgoing} only if this rank is one of the roots. */
    public BroadcastBytes(ProcessGroup group, int firstRoot, int lastRoot, ByteSource outgoing, int batchSize) {
        this.group = group;
        this.outgoing = outgoing;
        this.root = firstRoot;
        this.lastRoot = lastRoot;
        this.size = group.allocate(DType.INT32, 1, Device.CPU);
        this.pipeline = new TransferPipeline<>(group, batchSize, bytes -> new Buffers(group, bytes));
    }

    @Override
    boolean advance() {
        if (root > lastRoot) {
            return pipeline.drain();
        }
        Buffers buffers = pipeline.free();
        int length = group.rank() == root ? send(buffers) : receive(buffers);
        if (length < pipeline.capacity()) {
            root++;
        }
        return true;
    }

    private int send(Buffers buffers) {
        int length = outgoing.read(buffers.batch, pipeline.capacity());
        byte[] bytes = firstBytes(buffers.batch, length);
        Tensor part = buffers.shared.slice(0, length).copyFrom(bytes);
        group.broadcast(size.fill(length), root);
        broadcast(part, () -> serve(bytes, length));
        return length;
    }

    private int receive(Buffers buffers) {
        group.broadcast(size, root);
        int length = size.toIntArray()[0];
        Tensor part = buffers.shared.slice(0, length);
        broadcast(part, () -> {
            byte[] bytes = firstBytes(buffers.batch, length);
            part.copyTo(bytes);
            serve(bytes, length);
        });
        return length;
    }

    private void broadcast(Tensor part, Runnable onArrival) {
        pipeline.transfer(() -> group.broadcast(part, root), () -> group.async().broadcast(part, root), onArrival);
    }

    private static byte[] firstBytes(byte[] batch, int length) {
        return length == batch.length ? batch : Arrays.copyOf(batch, length);
    }

    private static final class Buffers {
        final Tensor shared;
        // Each set needs its own, since a root's batch waits here until the one before it has been served.
        final byte[] batch;

        Buffers(ProcessGroup group, int bytes) {
            this.shared = group.allocate(DType.INT8, bytes);
            this.batch = new byte[bytes];
        }
    }
}
