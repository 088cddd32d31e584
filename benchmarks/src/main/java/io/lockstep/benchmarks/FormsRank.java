package io.lockstep.benchmarks;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** One rank of {@link FormsBenchmark}. It checks that the two forms give the same bits, and then times both. */
public final class FormsRank {
    private static final int SMALL_CALLS = 100;
    private static final int SMALL_COUNT = 256;
    private static final int PART_COUNT = 1 << 18;

    private final ProcessGroup group;

    private FormsRank(ProcessGroup group) {
        this.group = group;
    }

    /** After those of {@link Sampler#builder}, takes {@code fusion} or {@code lists}. */
    public static void main(String[] args) {
        boolean isFusion = args[3].equals("fusion");
        try (ProcessGroup group = Sampler.builder(args)
                .option("transport", isFusion ? "tcp" : "auto")
                .open()) {
            if (isFusion) {
                new FormsRank(group).fusion();
            } else {
                new FormsRank(group).lists();
            }
        }
    }

    private void fusion() {
        List<Tensor> tensors = floats(SMALL_CALLS, SMALL_COUNT);
        compare(
                tensors,
                tensors,
                () -> tensors.forEach(tensor -> group.allReduce(tensor, ReduceOp.SUM)),
                () -> group.grouped(
                                () -> tensors.forEach(tensor -> group.async().allReduce(tensor, ReduceOp.SUM)))
                        .await());
    }

    private void lists() {
        Tensor out = floats(1, PART_COUNT).get(0);
        Tensor whole = floats(1, PART_COUNT * group.size()).get(0);
        List<Tensor> parts = floats(group.size(), PART_COUNT);
        compare(
                Stream.concat(Stream.of(whole), parts.stream()).toList(),
                List.of(out),
                () -> group.reduceScatter(out, whole, ReduceOp.SUM),
                () -> group.reduceScatter(out, parts, ReduceOp.SUM));
    }

    private List<Tensor> floats(int tensors, int count) {
        return Stream.generate(() -> group.allocate(DType.FLOAT32, count))
                .limit(tensors)
                .toList();
    }

    private void compare(List<Tensor> inputs, List<Tensor> outputs, Runnable plain, Runnable other) {
        if (!resultOf(plain, inputs, outputs).equals(resultOf(other, inputs, outputs))) {
            throw new IllegalStateException("The two forms give different bits");
        }
        inputs.forEach(input -> input.fill(0));
        Sampler sampler = new Sampler(group);
        sampler.warmUp(plain, Sampler.COMPILE_SECONDS);
        sampler.warmUp(other, Sampler.COMPILE_SECONDS);
        for (int round = 0; round < 5; round++) {
            sampler.measure("plain", plain);
            sampler.measure("other", other);
        }
    }

    private List<ByteBuffer> resultOf(Runnable call, List<Tensor> inputs, List<Tensor> outputs) {
        // The values repeat from part to part, so a whole tensor and a list of its parts hold the same.
        double[] values = new Random(group.rank()).doubles(SMALL_COUNT).toArray();
        for (Tensor input : inputs) {
            for (long from = 0; from < input.count(); from += SMALL_COUNT) {
                input.slice(from, SMALL_COUNT).copyFrom(values);
            }
        }
        call.run();
        return outputs.stream()
                .map(Tensor::bytes)
                .map(bytes -> ByteBuffer.allocate(bytes.limit()).put(bytes).flip())
                .toList();
    }
}
