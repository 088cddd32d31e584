package io.lockstep.spark.internal.move;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.Tensor;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * Sends each row to a rank of its own, and holds what arrives until it can be read in the order of the sources.
 *
 * <p>A batch is cut into one lane for each target, so no rank receives more than a batch, however skewed the rows are.
 * A rank joins a round when one of its lanes is full, or once it has no more rows. In a round the ranks swap the sizes
 * of their lanes, each with word of whether its sender has more, and then the lanes.
 */
public final class RowExchange {
    private final ProcessGroup group;
    private final RowFrame frame;
    private final HeldBytes arrived = new HeldBytes();
    private final int laneSize;
    private final byte[] lanes;
    private final long[] filled;
    private final Tensor headers;
    private final TransferPipeline<TensorPair> pipeline;

    public RowExchange(ProcessGroup group, StructType schema, int batchSize) {
        this.group = group;
        this.frame = new RowFrame(schema);
        // A lane has a byte at least.
        this.pipeline = new TransferPipeline<>(
                group, batchSize, bytes -> TensorPair.allocate(group, Math.max(bytes, group.size())));
        this.laneSize = Math.max(1, pipeline.capacity() / group.size());
        this.lanes = new byte[laneSize * group.size()];
        this.filled = new long[group.size()];
        this.headers = group.allocate(DType.INT64, group.size(), Device.CPU);
    }

    /** Sends the schema's fields, which come first in the row. */
    public void send(InternalRow row, int target) {
        frame.set(row);
        for (int done = 0; done < frame.length(); ) {
            if (filled[target] == laneSize) {
                round(true);
            }
            int used = (int) filled[target];
            int count = Math.min(frame.length() - done, laneSize - used);
            System.arraycopy(frame.bytes(), done, lanes, target * laneSize + used, count);
            filled[target] += count;
            done += count;
        }
    }

    /** Waits until all ranks have sent all their rows, and returns this rank's as a {@link RowWriter} would. */
    public ByteSource finish() {
        boolean anyoneSending = true;
        while (anyoneSending) {
            anyoneSending = round(false);
        }
        pipeline.drain();
        return arrived.bySource();
    }

    /** Returns whether any rank has more to send. */
    private boolean round(boolean more) {
        TensorPair tensors = pipeline.free();
        List<Tensor> out = packLanes(tensors.sent());

        // A header is the lane's size, over one bit that says whether more follows.
        headers.copyFrom(
                Arrays.stream(filled).map(size -> (size << 1) | (more ? 1 : 0)).toArray());
        group.allToAll(headers, headers);
        long[] incoming = headers.toLongArray();
        long[] sizes = Arrays.stream(incoming).map(header -> header >> 1).toArray();

        Tensor received = tensors.received().slice(0, Arrays.stream(sizes).sum());
        List<Tensor> in = received.split(sizes);
        pipeline.transfer(
                () -> group.allToAll(in, out), () -> group.async().allToAll(in, out), () -> hold(received, sizes));
        Arrays.fill(filled, 0);
        return Arrays.stream(incoming).anyMatch(header -> (header & 1) == 1);
    }

    private void hold(Tensor received, long[] sizes) {
        byte[] bytes = received.toByteArray();
        int offset = 0;
        for (int source = 0; source < sizes.length; source++) {
            arrived.append(source, bytes, offset, (int) sizes[source]);
            offset += (int) sizes[source];
        }
    }

    // One copy to a device costs less than one for each lane.
    private List<Tensor> packLanes(Tensor sent) {
        byte[] packed = new byte[(int) Arrays.stream(filled).sum()];
        int offset = 0;
        for (int target = 0; target < filled.length; target++) {
            System.arraycopy(lanes, target * laneSize, packed, offset, (int) filled[target]);
            offset += (int) filled[target];
        }
        return sent.slice(0, packed.length).copyFrom(packed).split(filled);
    }
}
